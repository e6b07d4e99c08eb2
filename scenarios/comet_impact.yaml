# A made-up comet on a long polar orbit about Jupiter, like the last of Shoemaker-Levy 9. Alone with
# Jupiter it would miss by 46 radii; the Sun's tide steers it in.
name: A comet hits Jupiter
description: A captured comet falls in at 59 km/s.
units: solar
bodies:
  - {name: Sun, mass: 1, radius: 1 R_sun}
  - {name: Jupiter, mass: 1 M_jup, radius: 1 R_jup, orbit: {a: 5.203, e: 0.048}}
  - name: Comet
    mass: 0
    orbit: {around: Jupiter, a: 0.15, e: 0.85, i: 80, node: 20, peri: 44, mean_anomaly: 90}
collisions: stop
time: {end: 3}
view: {bodies: Comet, around: Jupiter, plane: xz}
