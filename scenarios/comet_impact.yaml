# A made-up comet on a long polar orbit about Jupiter, like that of Shoemaker-Levy 9. Alone with
# Jupiter it would never come within 170 radii; the Sun's tide stretches its orbit until it hits.
name: A comet hits Jupiter
description: The Sun stretches a captured comet's orbit, until it falls in at 59 km/s.
units: solar
bodies:
  - {name: Sun, mass: 1, radius: 1 R_sun}
  - {name: Jupiter, mass: 1 M_jup, radius: 1 R_jup, orbit: {a: 5.203, e: 0.048, mean_anomaly: 117.221}}
  - name: Comet
    mass: 0
    orbit: {around: Jupiter, a: 0.139489, e: 0.410397, i: 78.693, node: 34.583, peri: 58.960,
            mean_anomaly: 174.052}
collisions: stop
time: {end: 12}
output: {every: 1 day}
view: {bodies: Comet, around: Jupiter, plane: xz}
