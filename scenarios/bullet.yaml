name: A bullet and a thin wall
description: At 1,000 m/s it covers 33 m in a frame, and still meets a wall 1 cm thick.
mode: uniform
walls:
  - {name: Wall, min: [5, -3], max: [5.01, 3]}
bodies:
  - {name: Bullet, mass: 0.01, radius: 0.01, velocity: [1000, 200], restitution: 0.2}
time: {end: 0.0333}
