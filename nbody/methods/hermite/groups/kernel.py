"""A block-step Hermite method in which tight groups move as their centres of mass.

It wraps the method and the solver, and calls the code in `kernels/groups`, which is compiled once
for them all.
"""

from typing import Any, NamedTuple

import numpy as np

from nbody.core.addresses import address_of
from nbody.core.dense_output import Paths, share_path
from nbody.core.gravity import acting_columns, evaluate, has_forces
from nbody.core.instructions import call_at
from nbody.core.jit import implements, inline, operation
from nbody.core.method import (
    accept_step,
    foresees,
    lacks_code,
    settle,
    show,
    start,
    trace,
    try_step,
)
from nbody.core.quantities import Encounters, derivatives_in
from nbody.core.system import CLOCK, System
from nbody.forces.laws.field import Forced, squared_rate
from nbody.methods.hermite.groups.folding import show_members
from nbody.methods.hermite.groups.membership import review
from nbody.methods.hermite.groups.motion import Mover, move_groups, new_mover
from nbody.methods.hermite.groups.perturbers import new_perturbers
from nbody.methods.hermite.groups.subsystems import FIELD, RELEASED, SINGLE, Scene, Subsystems
from nbody.methods.hermite.groups.tides import add_tides
from nbody.methods.hermite.kernel import Hermite
from nbody.methods.regularized.extrapolation import compiled
from nbody.methods.series import renew_series

# One finds the groups, and the next may release some that turn out too close to another.
_MOST_STARTS = 50


class Grouped(NamedTuple):
    hermite: Hermite
    subsystems: Subsystems
    mover: Mover
    # Addresses. All but the first stay zero until a group is about to form; often none ever is.
    review: int
    move_groups: int = 0
    add_tides: int = 0
    show_members: int = 0


def _example_scene(subsystems: Subsystems) -> Scene:
    return Scene(
        subsystems, subsystems.table, subsystems.slot_of, 0, np.zeros(1, CLOCK), subsystems.table
    )


def grouped(hermite: Hermite, subsystems: Subsystems) -> Grouped:
    mover = new_mover(subsystems.tolerance)
    return Grouped(hermite, subsystems, mover, address_of(review, _example_scene(subsystems), 0))


def with_code(method: Grouped) -> Grouped:
    """With all its addresses, if it has asked for them."""
    if method.move_groups or not method.subsystems.counts[0]["needs_code"]:
        return method
    scene, mover = _example_scene(method.subsystems), method.mover
    return method._replace(
        mover=mover._replace(stepper=compiled(mover.stepper, new_perturbers())),
        move_groups=address_of(move_groups, scene, mover, 0),
        add_tides=address_of(add_tides, scene, scene.bodies, 0, 0),
        show_members=address_of(show_members, scene, 0),
    )


@implements(lacks_code, Grouped)
def _lacks_code(method: Grouped) -> bool:
    return bool(method.subsystems.counts[0].needs_code and not method.move_groups)


@inline
def _scene(method: Grouped, system: System) -> Scene:
    derivatives = method.hermite.series.derivatives
    return Scene(
        method.subsystems, system.bodies, system.order, system.sources, system.clock, derivatives
    )


class _WithTides(NamedTuple):
    gravity: Any
    method: Grouped


@implements(acting_columns, _WithTides)
def _acting_columns(gravity: _WithTides, system: System) -> int:
    return acting_columns(gravity.gravity, system)


@implements(has_forces, _WithTides)
def _has_forces(gravity: _WithTides) -> bool:
    return has_forces(gravity.gravity)


@operation
def _add_tides(quantity: Any, method: Grouped, system: System, first: int, stop: int) -> None:
    if method.subsystems.counts[0].groups:
        call_at(method.add_tides, 0.0, (_scene(method, system), quantity.sums, first, stop))


@implements(_add_tides, Encounters)
def _add_none(quantity: Any, method: Grouped, system: System, first: int, stop: int) -> None:
    """They change no scale."""


@implements(evaluate, _WithTides)
def _evaluate(gravity: _WithTides, quantity: Any, system: System, first: int, stop: int) -> None:
    evaluate(gravity.gravity, quantity, system, first, stop)
    _add_tides(quantity, gravity.method, system, int(first), int(stop))


@operation
def _note_fields(gravity: Any, subsystems: Subsystems, system: System) -> None:
    """Write FIELD for the active bodies."""


@implements(_note_fields, Forced)
def _note_potentials(gravity: Forced, subsystems: Subsystems, system: System) -> None:
    for i in system.order[: system.clock[0].active]:
        subsystems.table[FIELD, i] = squared_rate(gravity.forces, i)


@inline
def _review(method: Grouped, gravity: Any, system: System) -> int:
    """Returns how many columns have become something else."""
    _note_fields(gravity, method.subsystems, system)
    call_at(method.review, 0.0, (_scene(method, system), method.move_groups))
    return int(method.subsystems.counts[0].fresh)


@implements(start, Grouped)
def _start(method: Grouped, gravity: Any, system: System) -> None:
    # No first step may begin with the fast derivatives of a pair that it will then see as a point.
    for _ in range(_MOST_STARTS):
        start(method.hermite, _WithTides(gravity, method), system)
        if not _review(method, gravity, system):
            break


@implements(try_step, Grouped)
def _try_step(method: Grouped, steps: Any, gravity: Any, system: System, active: int) -> None:
    if method.subsystems.counts[0].groups:
        call_at(method.move_groups, 0.0, (_scene(method, system), method.mover, active))
    try_step(method.hermite, steps, _WithTides(gravity, method), system, active)


@implements(accept_step, Grouped)
def _accept_step(method: Grouped, steps: Any, gravity: Any, system: System, active: int) -> None:
    accept_step(method.hermite, steps, _WithTides(gravity, method), system, active)


@implements(settle, Grouped)
def _settle(method: Grouped, gravity: Any, system: System) -> None:
    """Give the columns that have changed new derivatives. Each may need those before it."""
    fresh, hermite = method.subsystems.fresh[: _review(method, gravity, system)], method.hermite
    with_tides = _WithTides(gravity, method)
    for _ in range(derivatives_in(hermite.forces)):
        for i in fresh:
            slot = method.subsystems.slot_of[i]
            renew_series(hermite.series, hermite.forces, with_tides, system, slot, slot + 1)


@implements(show, Grouped)
def _show(method: Grouped, system: System, shows: bool) -> None:
    if method.subsystems.counts[0].groups:
        call_at(method.show_members, 0.0, (_scene(method, system), 1 if shows else 0))


@implements(foresees, Grouped)
def _foresees(method: Grouped) -> bool:
    return True


@implements(trace, Grouped)
def _trace(method: Grouped, gravity: Any, system: System, paths: Paths, count: int) -> None:
    """Members share their centre's path, on which only an escape is ever found."""
    trace(method.hermite, gravity, system, paths, count)
    subsystems = method.subsystems
    for i in system.order[:count]:
        if subsystems.group_of[i] != SINGLE:
            share_path(paths, i, subsystems.groups[subsystems.group_of[i]].members[0])
        elif subsystems.table[RELEASED, i] != system.clock[0].time:
            # A first step on its own still begins at the centre, where the path before it ended.
            paths.hosts[i] = i
