# A circular binary of equal masses, and a third like them that comes in on a parabola: the slow
# limit of Hut and Bahcall (1983). The sweep's `event_bodies` says which star leaves.
name: Binary-single scattering
description: A star meets a binary. Map it with `nbody sweep scattering --value event_bodies`.
bodies:
  - {name: A, mass: 1}
  - {name: B, mass: 1, orbit: {a: 1, i: 40, mean_anomaly: 138}}
  - {name: C, mass: 1, orbit: {around: [A, B], q: 0.7, e: 1, pericenter_time: 20}}
center: true
integrator: {method: regularized}
events:
  - {kind: escape, distance: 25, action: stop}
time: {end: 1000}
output: {every: 0.05}
view: {end: 40}
sweep:
  grid:
    bodies.C.orbit.q: {from: 0.1, to: 3, count: 30}
    bodies.B.orbit.mean_anomaly: {from: 0, to: 354, count: 60}
    output.every: [10]  # the map needs no tracks, and frames cost time
