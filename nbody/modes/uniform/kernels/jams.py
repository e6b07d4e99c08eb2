"""Ends runs of contacts that would otherwise go on without end."""

import math

from nbody.core.jit import inline
from nbody.core.simd import Pack, component, dot, norm
from nbody.modes.uniform.kernels.forces import gravity_and_thrust
from nbody.modes.uniform.kernels.scene import FIXED, FREE, Scene

# A burst is a run of contacts with less than this share of the bodies' size between them.
_NO_ROOM = 1e-9
_LONG_BURST = 64
_SPENT = 1e-13  # of the burst's hardest blow
_HOPELESS_BURST = 100_000
WEDGED_BURST = 2 * _HOPELESS_BURST
# A body that rattles this often within this share of its size, as in a notch, is at rest.
_RATTLES = 500
_RATTLE_ROOM = 1e-6


@inline
def _count_burst(scene: Scene, i: int, j: int, approach: float, size: float) -> None:
    body, now = scene.bodies[i], scene.state[0].now
    has_no_room = (now - body.last_contact) * approach <= _NO_ROOM * size and body.kind == FREE
    body.burst = body.burst + 1 if has_no_room else 0
    body.hardest = max(body.hardest if has_no_room else 0.0, approach)
    body.burst_is_mixed = (has_no_room and body.burst_is_mixed) or scene.bodies[j].kind == FREE
    body.last_contact = now


@inline
def restitution_in_burst(
    scene: Scene, i: int, j: int, approach: float, size: float, restitution: float
) -> float:
    """Counts the contact, and returns the restitution to use.

    With no room to bounce off something immovable, a body stops bouncing. Inelastic bodies can
    collide endlessly in a finite time; once their blows are spent, elastic ones end that (after
    Luding and McNamara 1998).
    """
    _count_burst(scene, i, j, approach, size)
    _count_burst(scene, j, i, approach, size)
    own, other = scene.bodies[i], scene.bodies[j]
    burst = max(own.burst, other.burst)
    if burst <= _LONG_BURST:
        return restitution
    if not own.burst_is_mixed:
        return 0.0
    if burst > _HOPELESS_BURST:
        scene.state[0].hops += 1
        return 1.0
    if approach <= _SPENT * max(own.hardest, other.hardest):
        return 1.0
    return restitution if other.kind == FREE else 0.0


@inline
def is_lodged(scene: Scene, i: int, j: int, x: Pack, v: Pack, size: float) -> bool:
    """Whether fixed things alone have held the body in place for longer than a fall would take."""
    body, now, room = scene.bodies[i], scene.state[0].now, _RATTLE_ROOM * size
    pull = norm(gravity_and_thrust(scene, i))
    stays = scene.bodies[j].kind == FIXED and dot(v, v) <= 2 * pull * room
    for axis in range(3):
        stays = stays and abs(component(x, axis) - body.anchor[axis]) <= room
    body.rattles = body.rattles + 1 if stays else 0
    if not stays:
        body.anchored = now
        for axis in range(3):
            body.anchor[axis] = component(x, axis)
    if body.rattles > _RATTLES and now - body.anchored > 10 * math.sqrt(2 * room / pull):
        body.rattles = 0
        return True
    return False
