# A made-up ring of two Earth masses. The radii are about 100 times those of rock, as is usual in
# such experiments, so that growth which would take a million years shows in fifty.
name: Planetesimals that accrete
description: A ring of 100 rocks around the Sun, which merge as they touch.
units: solar
bodies:
  - {name: Sun, mass: 1}
  - {model: disk, name: rock, n: 100, a: [0.95, 1.05], e_rms: 0.01, i_rms: 0.3, mass: 2 M_earth, body_radius: 0.001}
collisions: merge
time: {end: 50}
view: {around: Sun}
