# Arenstorf's orbit as given by Hairer, Norsett and Wanner, moved from the rotating frame to an
# inertial one. After one period it is back at its start, turned as far as the Moon has turned.
name: Arenstorf's orbit
description: A spacecraft on a periodic path between the Earth and the Moon.
bodies:
  - {name: Earth, mass: 0.987722529, position: [-0.012277471, 0], velocity: [0, -0.012277471]}
  - {name: Moon, mass: 0.012277471, position: [0.987722529, 0], velocity: [0, 0.987722529]}
  - {name: Spacecraft, mass: 0, position: [0.994, 0], velocity: [0, -1.00758510637908252]}
integrator: {eta: 0.005}
time: {end: 17.065216560157963}
view: {rotate_with: [Earth, Moon]}
