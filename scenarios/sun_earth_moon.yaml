# The start is JPL's ephemeris DE440 (Park et al. 2021). See the Moon's orbit change with
# --kind elements.
name: The Sun, the Earth and the Moon
description: A year of the Moon's orbit, which the Sun stretches and turns.
units: {length: km, mass: kg, time: day}
bodies:
  - {model: solar_system, date: J2000, include: [Sun, Earth, Moon]}
center: true
time: {end: 2001-01-01T12:00}
output: {every: 6 h}
view: {bodies: Moon, around: Earth}
