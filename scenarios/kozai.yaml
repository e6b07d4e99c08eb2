# A made-up triple. Kozai (1962) and Lidov (1962): from a circular orbit inclined by i to a distant
# companion's, the eccentricity rises to sqrt(1 - 5/3 cos^2 i), which is 0.838 for 65 degrees.
name: Kozai-Lidov cycles
description: A distant companion makes an inclined planet trade its inclination for eccentricity.
units: solar
bodies:
  - {name: Star, mass: 1}
  - {name: Planet, mass: 0, orbit: {around: Star, a: 1, e: 0.01, i: 65}}
  - {name: Companion, mass: 1, orbit: {around: Star, a: 20}}
center: true
integrator: {method: hermite8}  # the default would lose the phase in so many orbits
time: {end: 18500}
view: {kind: elements, bodies: Planet, around: Star}
