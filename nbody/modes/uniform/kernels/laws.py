"""Where a segment takes its body, τ after the segment's start."""

import math
from typing import NamedTuple

from nbody.core.jit import helper, inline
from nbody.core.simd import Pack, Table, dot, maximum, minimum, norm, vector
from nbody.modes.uniform.kernels.scene import (
    CRACKLE,
    DRAG_RATE,
    DRIVE,
    JERK,
    JERK_BOUND,
    LAW,
    POSITION,
    SNAP,
    START,
    VELOCITY,
    VELOCITY_LAG,
    Scene,
)
from nbody.modes.uniform.kernels.vectors import direction, sizes, zero

# The laws, and what each keeps in the row DRIVE.
PARABOLA = 0  # the acceleration
LEG = 1  # the waypoint
LINEAR_DRAG = 2  # the acceleration at the start, drag included
QUADRATIC_DRAG = 3  # the acceleration without drag, which is parallel to the velocity
POLYNOMIAL = 4  # the acceleration at the start


class Motion(NamedTuple):
    position: Pack
    velocity: Pack
    acceleration: Pack
    jerk_bound: Pack  # on each component's size, for the rest of the segment


@inline
def _parabola(x: Pack, v: Pack, a: Pack, tau: float) -> Motion:
    return Motion(x + tau * (v + (0.5 * tau) * a), v + tau * a, a, zero())


@inline
def _leg(x: Pack, v: Pack, goal: Pack, tau: float) -> Motion:
    # Not even round-off takes it past the waypoint.
    position = minimum(maximum(x + tau * v, minimum(x, goal)), maximum(x, goal))
    return Motion(position, v, zero(), zero())


@inline
def _linear_drag(x: Pack, v: Pack, a: Pack, rate: float, tau: float) -> Motion:
    """The acceleration decays as exp(−rate τ); `once` and `twice` are that decay's integrals."""
    z = rate * tau
    once = -math.expm1(-z) / rate
    twice = (tau - once) / rate
    if z < 1e-3:
        twice = tau * tau / 2 * (1 - z / 3 * (1 - z / 4 * (1 - z / 5 * (1 - z / 6))))
    now = a * math.exp(-z)
    return Motion(x + (tau * v + twice * a), v + once * a, now, rate * sizes(now))


@inline
def _quadratic_drag(x: Pack, v: Pack, drive: Pack, rate: float, tau: float) -> Motion:
    """dv/dt = drive − rate |v| v, along one line. A segment against the drive ends at the apex."""
    terminal = math.sqrt(norm(drive) / rate)
    if terminal == 0.0:
        unit, slowing = direction(v), rate * norm(v) * tau
        distance, speed = math.log1p(slowing) / rate, norm(v) / (1 + slowing)
    else:
        unit, angle = direction(drive), rate * terminal * tau
        u = dot(v, unit) / terminal
        if u < 0:
            distance = -math.log1p(-2 * math.sin(angle / 2) ** 2 - u * math.sin(angle)) / rate
            speed = terminal * (u + math.tan(angle)) / (1 - u * math.tan(angle))
        else:
            # ln(cosh θ + u sinh θ), in forms that neither cancel nor overflow.
            if angle < 1:
                distance = math.log1p(2 * math.sinh(angle / 2) ** 2 + u * math.sinh(angle)) / rate
            else:
                distance = (angle + math.log1p((1 - u) / 2 * math.expm1(-2 * angle))) / rate
            speed = terminal * (u + math.tanh(angle)) / (1 + u * math.tanh(angle))
    a = drive - (rate * abs(speed) * speed) * unit
    return Motion(
        x + distance * unit, speed * unit, a, 2 * rate * max(abs(speed), terminal) * sizes(a)
    )


@inline
def _polynomial(x: Pack, v: Pack, a: Pack, pieces: Table, i: int, tau: float) -> Motion:
    j, s, c = vector(pieces, JERK, i), vector(pieces, SNAP, i), vector(pieces, CRACKLE, i)
    return Motion(
        x + tau * (v + tau / 2 * (a + tau / 3 * (j + tau / 4 * (s + tau / 5 * c)))),
        v + tau * (a + tau / 2 * (j + tau / 3 * (s + tau / 4 * c))),
        a + tau * (j + tau / 2 * (s + tau / 3 * c)),
        vector(pieces, JERK_BOUND, i),
    )


@helper
def _by_another_law(segments: Table, pieces: Table, i: int, tau: float) -> Motion:
    x, v = vector(segments, POSITION, i), vector(segments, VELOCITY, i)
    law, drive, rate = segments[LAW, i], vector(segments, DRIVE, i), segments[DRAG_RATE, i]
    if law == LEG:
        return _leg(x, v, drive, tau)
    if law == LINEAR_DRAG:
        return _linear_drag(x, v, drive, rate, tau)
    if law == QUADRATIC_DRAG:
        return _quadratic_drag(x, v, drive, rate, tau)
    return _polynomial(x, v, drive, pieces, i, tau)


@inline
def motion_at(scene: Scene, i: int, time: float) -> Motion:
    segments = scene.segments
    tau = time - segments[START, i]
    if segments[LAW, i] != PARABOLA:
        return _by_another_law(segments, scene.pieces, i, tau)
    x, v = vector(segments, POSITION, i), vector(segments, VELOCITY, i)
    return _parabola(x, v, vector(segments, DRIVE, i), tau)


@inline
def state_at(scene: Scene, i: int, time: float) -> tuple[Pack, Pack]:
    """The position and velocity that the method reports, and steps on from."""
    motion, tau = motion_at(scene, i, time), time - scene.segments[START, i]
    if scene.segments[LAW, i] == POLYNOMIAL:
        return motion.position, motion.velocity + tau * vector(scene.pieces, VELOCITY_LAG, i)
    return motion.position, motion.velocity
