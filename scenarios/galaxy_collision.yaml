# Two made-up galaxies, each like a small Milky Way, on a parabolic orbit. A disc that turns the
# way the other galaxy passes stays in step with its tide, and throws a long tail (Toomre and
# Toomre 1972). Half of the bodies are in the dark halos, which take up the orbit's energy.
name: A collision of galaxies
description: Two disc galaxies of 40,000 bodies pass close, and throw tidal tails.
units: {length: kpc, mass: Msun, time: Myr}
bodies:
  - {model: galaxy, name: A, n: 40000, seed: 1, mass: 2.5e11, scale_radius: 3}
  - model: galaxy
    name: B
    n: 40000
    seed: 2
    mass: 2.5e11
    scale_radius: 3
    i: 30
    orbit: {around: A*, q: 12, e: 1, true_anomaly: -135}
center: true
gravity: {solver: tree, softening: 0.3}
integrator: {dt: 2}
time: {end: 480}
output: {every: 8}
view: {bodies: [Adisk*, Bdisk*]}
