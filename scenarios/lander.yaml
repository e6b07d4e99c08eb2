# `nbody play lander` gives you the controls: set it down on the pad at under 2 m/s.
# `nbody run lander` shows what happens to a pilot who does nothing.
name: Lunar lander
description: For `nbody play`. Set it down gently on the pad.
mode: uniform
gravity: 1.62
ground: 0
walls:
  - {name: Ridge, min: [-25, 0], max: [-10, 30]}
  - {name: Pad, min: [20, 0], max: [40, 4]}
  - {name: Cliff, min: [55, 0], max: [65, 55]}
bodies:
  - name: Lander
    mass: 7000
    size: [4, 5]
    position: [-50, 90]
    velocity: [5.5, 0]
    restitution: 0.2
    friction: 0.8
controls: {body: Lander, force: 25 kN}
time: {end: 20}
