# Encounters carry heat out of the core, which therefore shrinks, until binaries form and stop it.
# That takes some 15 to 20 half-mass relaxation times: about 80 of Hénon's time units here.
name: Core collapse
description: The core of a cluster of 256 stars shrinks until hard binaries form and heat it.
bodies:
  - {model: plummer, n: 256, seed: 1}
integrator: {eta: 0.05}
time: {end: 120}
output: {every: 0.5}
view: {kind: lagrangian_radii}
