# Jupiter's elements are from Standish's "Keplerian Elements for Approximate Positions of the Major
# Planets", table 1. The asteroids are made up: they share its orbit, near 60 degrees ahead and
# behind, and swing about those points every 148 years.
name: Jupiter's Trojans
description: Asteroids that swing about the Lagrange points ahead of Jupiter and behind it.
units: solar
bodies:
  - {name: Sun, mass: 1}
  - name: Jupiter
    mass: 1 M_jup
    orbit: &jupiter {a: 5.202887, e: 0.04838624, i: 1.30439695, node: 100.47390909,
                     peri_longitude: 14.72847983, mean_longitude: 34.39644051}
  - name: [Ahead 60, Ahead 70, Ahead 85]
    mass: 0
    orbit: {<<: *jupiter, peri_longitude: 74.73, mean_longitude: [94.4, 104.4, 119.4]}
  - name: [Behind 60, Behind 70, Behind 85]
    mass: 0
    orbit: {<<: *jupiter, peri_longitude: -45.27, mean_longitude: [-25.6, -35.6, -50.6]}
center: true
time: {end: 450}
view: {rotate_with: [Sun, Jupiter]}
