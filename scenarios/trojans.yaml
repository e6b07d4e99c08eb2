# Jupiter's orbit is made circular, since its eccentricity would blur the tadpoles with loops. The
# asteroids are made up: they start on that orbit, so many degrees ahead or behind, and swing about
# the points at 60 degrees. A small swing takes 148 years.
name: Jupiter's Trojans
description: Asteroids that swing about the Lagrange points ahead of Jupiter and behind it.
units: solar
bodies:
  - {name: Sun, mass: 1}
  - {name: Jupiter, mass: 1 M_jup, orbit: {a: 5.2029}}
  - name: [Ahead 70, Ahead 95, Ahead 130, Behind 80, Behind 110, Behind 150]
    mass: 0
    orbit: {a: 5.2029, true_anomaly: [70, 95, 130, -80, -110, -150]}
center: true
time: {end: 450}
view: {rotate_with: [Sun, Jupiter], stretch: 3}
