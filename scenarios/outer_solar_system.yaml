# The state on 5 September 1994 from Hairer, Lubich and Wanner, Geometric Numerical Integration.
# The Sun includes the inner planets, and G is the book's.
name: The outer solar system
description: The Sun, the four giants and Pluto for 550 years.
units: {length: au, mass: Msun, time: day}
gravity: {G: 2.95912208286e-4}
bodies:
  - name: Sun
    mass: 1.00000597682
    position: [0.0, 0.0, 0.0]
    velocity: [0.0, 0.0, 0.0]
  - name: Jupiter
    mass: 0.000954786104043
    position: [-3.5023653, -3.8169847, -1.5507963]
    velocity: [0.00565429, -0.00412490, -0.00190589]
  - name: Saturn
    mass: 0.000285583733151
    position: [9.0755314, -3.0458353, -1.6483708]
    velocity: [0.00168318, 0.00483525, 0.00192462]
  - name: Uranus
    mass: 0.0000437273164546
    position: [8.3101420, -16.2901086, -7.2521278]
    velocity: [0.00354178, 0.00137102, 0.00055029]
  - name: Neptune
    mass: 0.0000517759138449
    position: [11.4707666, -25.7294829, -10.8169456]
    velocity: [0.00288930, 0.00114527, 0.00039677]
  - name: Pluto
    mass: 7.692307692307693e-09
    position: [-15.5387357, -25.2225594, -3.1902382]
    velocity: [0.00276725, -0.00170702, -0.00136504]
center: true
time: {end: 200000}
view: {plane: 3d}
