name: A patrol
description: A guard walks a closed path at constant speed, and kicks a ball that lies on it.
mode: uniform
walls:
  - {name: Hut, min: [10, 10], max: [50, 30]}
  - {name: West, min: [-11, -11], max: [-10, 51]}
  - {name: East, min: [70, -11], max: [71, 51]}
  - {name: South, min: [-11, -11], max: [71, -10]}
  - {name: North, min: [-11, 50], max: [71, 51]}
bodies:
  - name: Guard
    radius: 2
    path: {through: [[60, 0], [60, 40], [0, 40]], speed: 10, loop: true}
  - {name: Ball, radius: 1, position: [25, 1.5], restitution: 0.5}
time: {end: 20}
