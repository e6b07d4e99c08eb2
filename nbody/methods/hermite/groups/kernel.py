"""A block-step Hermite method in which tight groups move as their centres of mass.

It adds its own calls to those of the method. Most are compiled only when a group is about to form;
often none ever is.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from nbody.core.dense_output import Paths, share_path
from nbody.core.evaluation import Sum, term
from nbody.core.method import Setup, Stepper
from nbody.core.parts import Call, Part, run
from nbody.core.system import System
from nbody.methods.hermite import kernel as hermite
from nbody.methods.hermite.groups.folding import show_members
from nbody.methods.hermite.groups.forces import force_calls
from nbody.methods.hermite.groups.limits import kinds_and_sizes, tolerance_at
from nbody.methods.hermite.groups.membership import Membership, review
from nbody.methods.hermite.groups.motion import move_groups, new_workspace
from nbody.methods.hermite.groups.subsystems import (
    RELEASED,
    SINGLE,
    Subsystems,
    is_active,
    new_subsystems,
)
from nbody.methods.hermite.groups.tides import Tides, add_tides
from nbody.methods.series import Series, predict_one, renew_series

# One finds the groups, and the next may release some that turn out too close to another.
_MOST_STARTS = 50


class Grouped(Part):
    subsystems: Subsystems
    forces: Sum
    start: list[Call]  # the method's own
    restart: list[Call]  # its gravity's, for the columns that are fresh
    renew: list[Call]  # the method's own, for after `renew_series`
    review: list[Call]

    def saved(self) -> tuple[Any, ...]:
        return self.subsystems, self.start


class _Needed(Part):
    subsystems: Subsystems
    series: Series


def stepper(
    setup: Setup, method: hermite.Hermite, gravity: hermite.Gravity, default_eta: float
) -> Stepper:
    settings, bodies, system, series = setup.settings, setup.bodies, setup.system, method.series
    subsystems = new_subsystems(
        system,
        series.derivatives,
        gravity.lists,
        gravity.hosts,
        bodies.radii * settings.collisions.can_touch(bodies),
        *kinds_and_sizes(settings, bodies.names),
        float(np.abs(bodies.positions).max()),
        tolerance_at(setup.eta, default_eta),
        setup.eta * 2.0 ** (-len(series.terms) / 2),  # a first prediction lacks the higher terms
    )
    move = Call(move_groups, new_workspace(subsystems), system, 0, is_deferred=True)
    show = Call(show_members, subsystems, system, 0, is_deferred=True)
    tides = term(add_tides, Tides(subsystems, method.forces.sums), system, is_deferred=True)
    method.forces.terms.insert(1, tides)
    alone, renew = hermite.stepper(setup, method, gravity)
    weigh, push, terms = force_calls(setup, method, subsystems)
    reviews = [Call(review, Membership(subsystems, weigh), system)]
    restart = gravity.restart(series.derivatives, subsystems.fresh)
    grouped = Grouped(subsystems, method.forces, alone.start, restart, renew, reviews)
    needed = _Needed(subsystems, series)
    predict = [Call(_predict_needed, needed, system, 0, is_deferred=True)] * (
        system.acting < system.sources
    )
    share = [Call(_share_paths, subsystems, system, setup.paths, is_deferred=True)] * len(
        alone.trace
    )
    return replace(
        alone,
        start=[Call(_start, grouped, system)],
        try_step=[move, *predict, *alone.try_step, *push],
        trace=alone.trace + share,
        settle=[*alone.settle, Call(_settle, grouped, system)],
        show=[show],
        deferred=[move, *predict, show, tides, *share, *weigh, *push, *terms],
        has_code=subsystems.has_code,
    )


def _start(grouped: Grouped, system: System) -> None:
    # No first step may begin with the fast derivatives of a pair that it will then see as a point.
    for _ in range(_MOST_STARTS):
        run(grouped.start, system)
        run(grouped.review, system)
        if not grouped.subsystems.counts[0].fresh:
            break


def _settle(grouped: Grouped, system: System) -> None:
    """Give the columns that have changed new derivatives. Each may need those before it."""
    run(grouped.review, system)
    subsystems, forces = grouped.subsystems, grouped.forces
    if subsystems.counts[0].fresh:
        run(grouped.restart, system, subsystems.counts[0].fresh)
    for _ in range(len(forces.sums) // 3 - 1):
        for k in range(subsystems.counts[0].fresh):
            slot = subsystems.slot_of[subsystems.fresh[k]]
            renew_series(subsystems.derivatives, forces, system, slot, slot + 1)
            run(grouped.renew, system, slot, slot + 1)


def _predict_needed(needed: _Needed, system: System, active: int) -> None:
    """Put the groups that have moved, and their perturbers, in a trial that lacks most sources."""
    subsystems, series = needed.subsystems, needed.series
    for number in range(subsystems.counts[0].groups):
        group = subsystems.groups[number]
        for k in range(-1, group.listed if group.has_trial and group.listed else -1):
            i = group.members[0] if k < 0 else group.perturbers[k]
            if not is_active(subsystems, i, active):
                predict_one(series, len(series.terms) // 2, system, i)


def _share_paths(subsystems: Subsystems, system: System, paths: Paths) -> None:
    """Members share their centre's path, on which only an escape is ever found."""
    for i in system.order[: system.clock[0].unsearched]:
        if subsystems.group_of[i] != SINGLE:
            share_path(paths, i, subsystems.groups[subsystems.group_of[i]].members[0])
        elif subsystems.table[RELEASED, i] != system.clock[0].time:
            # A first step on its own still begins at the centre, where the path before it ended.
            paths.hosts[i] = i
