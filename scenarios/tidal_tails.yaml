# A made-up cluster on a circular orbit 2 kpc from the centre of a galaxy with a flat rotation
# curve. Its Jacobi radius, (GM/2Ω²)^(1/3), is 12 pc. Stars beyond it drift ahead and behind.
name: Tidal tails
description: A galaxy's tide draws a star cluster out along its orbit.
units: cluster
bodies:
  - {model: plummer, n: 2000, mass: 1e4, half_mass_radius: 6, position: [2000, 0], velocity: [0, 220 km/s]}
forces:
  - {kind: logarithmic, speed: 220 km/s}
gravity: {softening: 0.5}
integrator: {eta: 0.1}
time: {end: 100}
view: {around: "*"}
