# At pericentre of an orbit with a = 1 and e = 0.5, the speed is sqrt(G (M + m) (1 + e) / (1 - e)).
name: A star and a planet
description: An ellipse of eccentricity 0.5, ten times round. A good file to start from.
bodies:
  - {name: Star, mass: 0.999}
  - {name: Planet, mass: 0.001, position: [0.5, 0], velocity: [0, 1.7320508075688772]}
center: true
time: {end: 62.83185307179586}
