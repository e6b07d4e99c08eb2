# The orbit of Moore (1993) and Chenciner and Montgomery (2000). The velocities and the period are
# those of orbit I.A-1 in Li and Liao (2017), with further digits from Ne0nk3k/dreikoerper.
name: The figure-eight
description: Three equal masses chase each other round one curve.
bodies:
  - {name: A, mass: 1, position: [-1, 0], velocity: [0.34711688811892694, 0.53272494538803023]}
  - {name: B, mass: 1, position: [1, 0], velocity: [0.34711688811892694, 0.53272494538803023]}
  - {name: C, mass: 1, position: [0, 0], velocity: [-0.69423377623785388, -1.06544989077606046]}
time: {end: 6.3259139829262117}  # one period
