# Two planets of Jupiter's mass. MEGNO stays near 2 where their orbits are regular, and grows where
# resonances overlap. Gladman (1993): circular orbits closer than a = 1.30 can cross.
name: Where two planets are stable
description: A map of chaos, with `nbody sweep stability_map --plot`.
bodies:
  - {name: Star, mass: 1}
  # The radii add up to a Hill radius, so a run stops at its first close encounter.
  - {name: Inner, mass: 1e-3, radius: 0.045, orbit: {a: 1, e: 0}}
  - {name: Outer, mass: 1e-3, radius: 0.045, orbit: {a: 1.7, e: 0.1, mean_anomaly: 180}}
megno: true
time: {end: 2000}
view: {kind: megno}
sweep:
  grid:
    bodies.Outer.orbit.a: {from: 1.2, to: 2.2, count: 41}
    bodies.Outer.orbit.e: {from: 0, to: 0.4, count: 17}
