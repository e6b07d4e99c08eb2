# `nbody check FILE` shows what this file says, and `nbody run FILE --plot` runs it.
description: A star, two planets and a comet.

# Bare numbers and all results are in these units: solar is au, solar masses and years.
# The others are si, cluster (pc, solar masses, Myr) and nbody (G = 1).
units: solar

bodies:
  # Position and velocity are zero unless given. Any value may have a unit of its own.
  - {name: Star, mass: 1}
  - {name: Inner, mass: 1 M_earth, position: [1, 0], velocity: [0, 29.8 km/s]}

  # Or give an orbit. Its size is a, q or period, and its angles are in degrees.
  - {name: Giant, mass: 1 M_jup, orbit: {around: Star, a: 5.2, e: 0.05, mean_anomaly: 90}}

  # A body of mass 0 feels gravity and exerts none.
  - {name: Comet, mass: 0, orbit: {around: Star, q: 0.6, e: 0.85, i: 25, peri: 120}}

  # Other kinds of entry, to add or to use instead:
  # - {model: disk, around: Star, n: 100, a: [2.1, 3.3]}
  # - {model: solar_system, date: 2026-01-01}
  # - {model: plummer, n: 256, seed: 1}
  # - {file: bodies.csv}

# The largest error that will do; nbody picks the method and the step, and checks the result.
# For a star cluster, ask for {energy: 1e-6} instead.
accuracy: {position: 10 km}

center: true  # report from the barycentre
time: {end: 24 yr}
output: {every: 10 day}

# integrator: {method: hermite4}  # to choose the method yourself
# forces: [{kind: relativity, source: Star}]
# events: [{kind: approach, bodies: [Comet, Giant], distance: 1 au}]
# collisions: merge  # for bodies with a `radius`; by default the run stops
