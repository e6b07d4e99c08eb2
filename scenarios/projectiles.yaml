name: Projectiles under each law of drag
description: One throw at 40 m/s and 45 degrees, in a vacuum and with a terminal velocity of 20 m/s.
mode: uniform
gravity: 9.81
ground: 0
bodies:
  - &throw {name: Vacuum, velocity: [28.28, 28.28], restitution: 0, friction: 10}
  - {<<: *throw, name: Linear, terminal_velocity: 20, drag: linear}
  - {<<: *throw, name: Quadratic, terminal_velocity: 20, drag: quadratic}
  # A clamp holds the rise to the terminal velocity too, so this one is thrown no faster than that.
  - {<<: *throw, name: Clamp, terminal_velocity: 20, drag: clamp, velocity: [28.28, 20]}
time: {end: 6}
