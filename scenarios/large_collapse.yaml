# The numbers are from theory, with G = M = R = 1: a uniform sphere at rest falls in on itself in
# the free-fall time pi/2 sqrt(R^3/(2GM)), which is 1.11. The step is set by that brief moment.
name: A large cold collapse
description: A uniform sphere of 100,000 bodies falls from rest, and rebounds into a core and a halo.
bodies:
  - {model: uniform_sphere, n: 100000, seed: 1, scale_radius: 1}
gravity: {solver: tree, softening: 0.06}
integrator: {dt: 0.00125}
time: {end: 1.6}
output: {every: 0.05}
