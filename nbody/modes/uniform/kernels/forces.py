"""What acts on a free body during one segment: gravity, thrust, supports, friction and drag."""

from typing import NamedTuple

from nbody.core.jit import inline
from nbody.core.simd import Pack, component, dot, norm, vector
from nbody.modes.uniform.kernels.scene import LINEAR, NOBODY, QUADRATIC, VELOCITY, Scene
from nbody.modes.uniform.kernels.vectors import along_axis, direction, zero


class Forces(NamedTuple):
    """All per unit mass."""

    applied: Pack  # gravity and thrust, less what supports take
    free: Pack  # 1 on each axis that has no support, else 0
    carrier: Pack  # the velocity of the support that bears most
    friction: float
    linear: float  # drag is (linear + quadratic |v|) v
    quadratic: float
    barred: Pack  # the unit vector along which a clamp allows no more speed, or zero


@inline
def gravity_and_thrust(scene: Scene, i: int) -> Pack:
    return vector(scene.gravity, 0, 0) + vector(scene.goals, 0, i)


@inline
def forces_on(scene: Scene, i: int, v: Pack) -> Forces:
    """Also lets go of supports that the body is no longer pressed to."""
    body, gravity = scene.bodies[i], vector(scene.gravity, 0, 0)
    applied = gravity_and_thrust(scene, i)
    free, carrier, friction, most = zero() + 1.0, zero(), 0.0, -1.0
    for axis in range(3):
        if body.support[axis] != NOBODY:
            theirs = vector(scene.segments, VELOCITY, body.support[axis])
            pressure = -body.side[axis] * component(applied, axis)
            if pressure < 0 or component(v, axis) != component(theirs, axis):
                body.support[axis] = NOBODY
                continue
            free = free - along_axis(axis, 1.0)
            friction += max(body.friction, scene.bodies[body.support[axis]].friction) * pressure
            if pressure > most:
                carrier, most = theirs, pressure
    # Either law balances gravity at the terminal speed.
    linear = norm(gravity) / body.speed if body.drag == LINEAR else 0.0
    quadratic = norm(gravity) / body.speed**2 if body.drag == QUADRATIC else 0.0
    return Forces(free * applied, free, carrier, friction, linear, quadratic, zero())


@inline
def barring(forces: Forces, barred: Pack) -> Forces:
    applied, free, carrier, friction, linear, quadratic, _ = forces
    return Forces(applied, free, carrier, friction, linear, quadratic, barred)


@inline
def slip(forces: Forces, v: Pack) -> Pack:
    return forces.free * (v - forces.carrier)


@inline
def drag(forces: Forces, v: Pack) -> Pack:
    return (forces.linear + forces.quadratic * norm(v)) * (forces.free * v)


@inline
def drive(forces: Forces, v: Pack) -> Pack:
    """The acceleration but for drag."""
    sliding = slip(forces, v)
    if norm(sliding) == 0.0:
        # Static friction cancels what it can. If it cannot, the body slides as it is pushed.
        sliding = forces.applied - drag(forces, v)
        if norm(sliding) <= forces.friction:
            return drag(forces, v)
    a = forces.applied - forces.friction * direction(sliding)
    return a - max(dot(a, forces.barred), 0.0) * forces.barred


@inline
def acceleration(forces: Forces, v: Pack) -> Pack:
    return drive(forces, v) - drag(forces, v)


@inline
def jerk(forces: Forces, v: Pack, a: Pack) -> Pack:
    turning = a - dot(a, direction(slip(forces, v))) * direction(slip(forces, v))
    j = (
        -1.0 * forces.linear * a
        - forces.quadratic * (norm(v) * a + dot(direction(v), a) * (forces.free * v))
        - (forces.friction / (norm(slip(forces, v)) or 1.0)) * turning
    )
    return j - dot(j, forces.barred) * forces.barred
