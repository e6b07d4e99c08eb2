name: A skydiver under three laws of drag
description: Three falls from 1,000 m with the same terminal velocity.
mode: uniform
gravity: {mass: 1 M_earth, radius: 1 R_earth}
ground: 0
bodies:
  - {name: Clamp, position: [0, 1000], terminal_velocity: 55, drag: clamp}
  - {name: Quadratic, position: [10, 1000], terminal_velocity: 55, drag: quadratic}
  - {name: Linear, position: [20, 1000], terminal_velocity: 55, drag: linear}
collisions: {restitution: 0}
time: {end: 25}
