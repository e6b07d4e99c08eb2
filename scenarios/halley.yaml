# The comet's heliocentric ecliptic elements are JPL's solution 73 at its epoch, 2 January 1968,
# from Horizons; the planets are from DE440. The push of the comet's jets is left out.
name: Halley's comet
description: Among the planets from 1968, through its returns of 1986 and 2061.
units: solar
bodies:
  - model: solar_system
    date: JD 2439857.5
    include: [Sun, Venus, Earth, Mars, Jupiter, Saturn, Uranus, Neptune]
  - name: Halley
    mass: 0
    radius: 5.5 km
    orbit:
      around: Sun
      q: 0.5747157977675837
      e: 0.9679427911271
      i: 162.1878711908339
      node: 59.11448293673941
      peri: 112.257792004868
      pericenter_time: JD 2446470.1488983454
events:
  - {kind: pericenter, bodies: Halley, around: Sun}
time: {start: 1968, end: 2065-01-01}
output: {every: 10 day}
