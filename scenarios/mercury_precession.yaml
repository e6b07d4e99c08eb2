# Mercury at perihelion, with a = 0.387098 au and e = 0.205630 (NASA's planetary fact sheet). No
# other planet is here to turn the orbit, so all of its turning is relativity's: 42.98″ a century.
name: Mercury's precession
description: Relativity turns Mercury's perihelion. Each passage for ten years is an event.
units: solar
bodies:
  - {name: Sun, mass: 1}
  - {name: Mercury, mass: 0, position: [0.307499038, 0], velocity: [0, 12.44104, 0]}
forces:
  - {kind: relativity, source: Sun}
events:
  - {kind: pericenter}
integrator: {eta: 0.004}  # the advance is only 5e-7 of a radian an orbit
time: {end: 10}
view: {kind: precession}
