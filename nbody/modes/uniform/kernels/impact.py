"""When two bodies next touch, by conservative advancement.

Shapes are convex, so they cannot touch before one crosses a plane that separates them. Advancing to
the earliest time at which it could, again and again, closes in on the contact from before it as
fast as Newton's method, and never steps over one. A parabola meets a face in one advance.
"""

import math

from nbody.core.jit import helper, inline
from nbody.core.simd import Pack, component, dot
from nbody.modes.uniform.kernels.laws import Motion, motion_at
from nbody.modes.uniform.kernels.scene import Scene
from nbody.modes.uniform.kernels.seams import has_a_point, nearest_gap
from nbody.modes.uniform.kernels.shapes import CURVED, Gap, Pair, gap_on_axis, is_closing, pair_of
from nbody.modes.uniform.kernels.vectors import EPSILON, along_axis, sizes

# After this many advances the search is put back on the queue, so that other work goes on.
_ADVANCES = 64


@inline
def _time_to_plane(distance: float, normal: Pack, motion: Motion) -> float:
    """A time before which distance + v τ + a τ²/2 − J τ³/6 stays above zero."""
    v, a = dot(normal, motion.velocity), dot(normal, motion.acceleration)
    jerk, window = dot(sizes(normal), motion.jerk_bound), math.inf
    if jerk > 0:
        # Within a window, the jerk does no more than a change in acceleration.
        window = max(abs(a) / jerk, math.sqrt(max(v, 0.0) / jerk), (distance / jerk) ** (1 / 3))
        a -= jerk * window / 3
    discriminant = v * v - 2 * a * distance
    if discriminant < 0 or (v >= 0 and a >= 0):
        return window
    root = math.sqrt(discriminant)
    return min(2 * distance / (root - v) if v < 0 else (v + root) / -a, window)


@inline
def _time_to_close(gap: Gap, pair: Pair) -> float:
    """Zero if it is closing now."""
    if gap.distance > pair.tolerance:
        return _time_to_plane(gap.distance, gap.normal, pair.motion)
    if is_closing(gap, pair):
        return 0.0
    # They touch, but are parting or gliding. A curved surface may fall away from its plane.
    if gap.face != CURVED and dot(gap.normal, pair.motion.velocity) > pair.speed_tolerance:
        return _time_to_plane(max(gap.distance, 0.0), gap.normal, pair.motion)
    return _time_to_plane(pair.tolerance, gap.normal, pair.motion)


@inline
def pair_at(scene: Scene, i: int, j: int, time: float) -> Pair:
    return pair_of(scene, i, j, motion_at(scene, i, time), motion_at(scene, j, time), time)


@helper
def next_contact(scene: Scene, i: int, j: int, until: float) -> tuple[float, bool]:
    """A time before which they do not touch, and whether they do then."""
    time = scene.state[0].now
    for _ in range(_ADVANCES):
        own = motion_at(scene, i, time)
        pair = pair_of(scene, i, j, own, motion_at(scene, j, time), time)
        safe = _time_to_close(nearest_gap(scene, i, j, pair, own.position, time), pair)
        # A point that glides in a face's plane may yet be stopped at the face's edge.
        least = 2 * pair.tolerance if has_a_point(scene, i, j, pair) else -pair.tolerance
        for axis in range(3):
            if time + safe < until:
                gap = gap_on_axis(pair, axis)
                if gap.distance >= least:
                    safe = max(safe, _time_to_close(gap, pair))
        if safe == 0.0:
            return time, True
        time += max(safe, EPSILON * time)
        if not time < until:
            return math.inf, False
    return time, False


@helper
def next_departure(scene: Scene, i: int, axis: int, until: float) -> tuple[float, bool]:
    """As `next_contact`, for sliding off the edge of the support on that axis."""
    time = scene.state[0].now
    for _ in range(_ADVANCES):
        pair, safe = pair_at(scene, i, scene.bodies[i].support[axis], time), math.inf
        x = pair.motion.position
        for across in range(3):
            for room, inward in (x - pair.low, 1.0), (pair.high - x, -1.0):
                # Far enough out that it does not land on the same face again.
                distance = component(room, across) + 4 * pair.tolerance
                if across != axis and distance < math.inf:
                    if distance <= pair.tolerance:
                        return time, True
                    safe = min(
                        safe, _time_to_plane(distance, along_axis(across, inward), pair.motion)
                    )
        time += max(safe, EPSILON * time)
        if not time < until:
            return math.inf, False
    return time, False
