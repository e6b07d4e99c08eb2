# Problem PLEI of the Test Set for IVP Solvers (University of Bari).
name: The Pleiades problem
description: Seven stars in a plane, with several close encounters. A standard test of integrators.
bodies:
  - {name: star1, mass: 1, position: [3, 3]}
  - {name: star2, mass: 2, position: [3, -3]}
  - {name: star3, mass: 3, position: [-1, 2]}
  - {name: star4, mass: 4, position: [-3, 0], velocity: [0, -1.25]}
  - {name: star5, mass: 5, position: [2, 0], velocity: [0, 1]}
  - {name: star6, mass: 6, position: [-2, -4], velocity: [1.75, 0]}
  - {name: star7, mass: 7, position: [2, 4], velocity: [-1.5, 0]}
integrator: {eta: 0.005}
time: {end: 3}
