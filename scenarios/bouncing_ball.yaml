name: A bouncing ball
description: It bounces off the ground and a wall, comes to rest and slides to a halt.
mode: uniform
gravity: 9.81
ground: 0
walls:
  - {name: Wall, min: [5, 0], max: [5.2, 2.5]}
bodies:
  - {name: Ball, radius: 0.1, position: [0, 2], velocity: [3.5, 0], restitution: 0.8, friction: 0.03}
time: {end: 11}
