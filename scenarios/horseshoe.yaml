# The masses are from the GM values of JPL's Horizons (2021). The orbits are made circular, and start
# 50 km apart, which gives a swap about every four years (O'Neill et al., arXiv:2312.13442).
name: Janus and Epimetheus
description: Two moons of Saturn on horseshoe orbits, which trade places every four years.
units: {length: km, mass: kg, time: yr}
bodies:
  - {name: Saturn, mass: 5.68317e26}
  - {name: Janus, mass: 1.8965e18, orbit: {a: 151460}}
  - {name: Epimetheus, mass: 5.2625e17, orbit: {a: 151410, true_anomaly: 180}}
center: true
integrator: {eta: 0.01}
time: {end: 8}
view: {rotate_with: [Saturn, Janus], stretch: 500}
