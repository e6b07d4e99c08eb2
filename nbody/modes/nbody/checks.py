"""The checks of the n-body mode that need both the settings and the bodies."""

import math
from collections.abc import Iterator

from nbody.bodies import Bodies, coincident_pairs
from nbody.bodies.timescales import pericenter_times, shortest_timescale, smooth_timescale
from nbody.entries.base import Group
from nbody.errors import Problem
from nbody.keys.clause import Scene
from nbody.keys.document import Document, KeyPath
from nbody.keys.problems import refuse, warn_of
from nbody.methods import METHODS
from nbody.modes.nbody.settings import Gravity, Settings
from nbody.solvers import DEFAULT_THETA

_MEGNO_METHOD = "hermite8"
_TREE_METHOD = "leapfrog"


def finish(settings: Settings, group: Group, document: Document) -> tuple[Settings, Bodies]:
    settings = settings.model_copy(update={"gravity": settings.gravity.in_units(settings.units)})
    check_apart(group, settings.gravity)
    settings = _with_defaults(settings, group.bodies, document)
    gravity, is_tree = settings.gravity, settings.gravity.solver == "tree"
    if (settings.megno or is_tree) and "method" not in settings.integrator.model_fields_set:
        method = _TREE_METHOD if is_tree else _MEGNO_METHOD
        integrator = settings.integrator.model_copy(update={"method": method})
        settings = settings.model_copy(update={"integrator": integrator})
    if is_tree:
        gravity = gravity.model_copy(update={"theta": gravity.theta or DEFAULT_THETA})
        settings = settings.model_copy(update={"gravity": gravity})
    refuse(document.problem(*fault) for fault in faults(settings, group.bodies))
    if "collisions" in settings.model_fields_set and not group.bodies.radii.any():
        cause = "has no effect, since no body has a `radius`"
        if settings.collisions.outcome in ("merge", "bounce"):
            warn_of(document.problem(("collisions",), cause))
    return settings, group.bodies


def _with_defaults(settings: Settings, bodies: Bodies, document: Document) -> Settings:
    """Those of the forces and the events, which are checked against the bodies."""
    scene, problems = Scene(bodies, settings.gravity.G, settings.units), list[Problem]()
    lists = {"forces": list(settings.forces), "events": list(settings.events)}
    for key, entries in lists.items():
        for number, entry in enumerate(entries):
            if not (found := list(entry.unknown_names(bodies.names))):
                entries[number] = entry.with_defaults(scene)
                found = list(entries[number].faults(scene))
                if key == "forces":
                    scene = scene._replace(forces=[*scene.forces, entries[number]])
            problems += (document.problem((key, number, own), cause) for own, cause in found)
    refuse(problems)
    return settings.model_copy(update=lists)


def can_touch(settings: Settings, bodies: Bodies) -> bool:
    return settings.collisions.outcome != "ignore" and bool(bodies.radii.any())


def is_watched(settings: Settings, bodies: Bodies) -> bool:
    """Whether steps have to be searched for events or collisions."""
    return bool(settings.events) or can_touch(settings, bodies)


def check_apart(group: Group, gravity: Gravity) -> None:
    bodies = group.bodies
    cause = (
        "{!r} and {!r} are at the same position, where gravity is infinite; "
        "move one, or set `gravity.softening`"
    )
    if gravity.softening == 0:
        pairs = coincident_pairs(bodies.positions, bodies.masses * (gravity.G != 0))
        refuse(group.problem(b, cause.format(bodies.names[a], bodies.names[b])) for a, b in pairs)


def faults(settings: Settings, bodies: Bodies) -> Iterator[tuple[KeyPath, str]]:
    """Each as its key and its cause."""
    name = settings.integrator.method
    if unsuited := list(_tree_faults(settings) if settings.gravity.solver == "tree" else ()):
        yield from unsuited
        return
    if settings.center and not bodies.masses.any():
        yield ("center",), "needs a barycentre, but no body has mass"
    yield from _megno_faults(settings, bodies) if settings.megno else ()
    for number, force in enumerate(settings.forces):
        if settings.center and force.center is None:
            cause = (
                f"would move the bodies away from `forces[{number}]`, which is tied to the origin"
            )
            yield ("center",), cause
        if settings.integrator.symmetric and not settings.integrator.dt and force.has_unknown_rate:
            cause = (
                f"steps depend on the state alone, and cannot see how fast `forces[{number}]` "
                "changes; give it a `timescale` or a `source`, or set `dt`"
            )
            yield ("integrator", "symmetric"), cause
    if METHODS[name].has_own_steps and (
        settings.integrator.dt or settings.integrator.steps == "block"
    ):
        key = "dt" if settings.integrator.dt else "steps"
        yield ("integrator", key), f"does not suit {name}, which finds one step of its own for all"
    if settings.integrator.groups and (settings.gravity.softening or settings.megno):
        other = "`megno`, which needs one step for all" if settings.megno else "softening"
        yield ("integrator", "groups"), f"follows point masses in block steps, so not with {other}"
    if name == "regularized" and settings.gravity.softening:
        yield ("integrator", "method"), f"{name} is for point masses, so it takes no softening"
    if name == "wisdom_holman" and not (settings.gravity.G and bodies.masses.any()):
        yield ("integrator", "method"), f"{name} follows orbits, but nothing here has gravity"
    elif name == "wisdom_holman" and settings.gravity.softening:
        yield ("integrator", "method"), f"{name} follows Kepler orbits, so it takes no softening"
    elif METHODS[name].default_eta is None and settings.integrator.dt is None:
        cause = (
            f"{name} needs a fixed step `dt`; for these bodies try {_fair_step(settings, bodies):g}"
        )
        yield ("integrator", "method"), cause
    elif name == "wisdom_holman" and is_watched(settings, bodies):
        # It follows a Kepler orbit with any step, but events are found on a polynomial.
        fair, method = _fair_step(settings, bodies), METHODS[name]
        if (settings.integrator.dt or 0) > method.coarsest_eta * _timescale(settings, bodies):
            cause = (
                f"is too long to find events and collisions inside a step; lower it to about "
                f"{fair:g}, or do without `events` and set `collisions: ignore`"
            )
            yield ("integrator", "dt"), cause


def _tree_faults(settings: Settings) -> Iterator[tuple[KeyPath, str]]:
    integrator, name = settings.integrator, settings.integrator.method
    if settings.megno:
        yield ("megno",), "needs every pair of bodies, and so `gravity.solver: direct`"
    if METHODS[name].default_eta:
        why = "needs the jerk, which the tree does not give"
        why = "sums every pair of bodies itself" if METHODS[name].has_own_steps else why
        advice = f"use {_TREE_METHOD}, yoshida4 or rk4 with a `dt`, or `gravity.solver: direct`"
        yield ("integrator", "method"), f"{name} {why}; {advice}"
        return
    adaptive = {
        "eta": integrator.eta,
        "steps": integrator.steps == "block",
        "symmetric": integrator.symmetric,
        "groups": integrator.groups,
    }
    for key in filter(adaptive.get, adaptive):
        yield ("integrator", key), f"does not suit the tree, whose {name} takes a fixed `dt`"


def _megno_faults(settings: Settings, bodies: Bodies) -> Iterator[tuple[KeyPath, str]]:
    integrator = settings.integrator
    # Regular motion with an error ε a radian seems to diverge at √ε a radian.
    why = "since a larger error in each step would pass for chaos"
    if integrator.method != _MEGNO_METHOD or integrator.dt or integrator.steps == "block":
        yield ("megno",), f"needs {_MEGNO_METHOD} with adaptive shared steps, {why}"
    elif (integrator.eta or 0) > (most := METHODS[_MEGNO_METHOD].default_eta or 0):
        yield ("megno",), f"needs an `integrator.eta` of {most:g} at most, {why}"
    if settings.forces or (settings.collisions.outcome == "bounce" and bodies.radii.any()):
        yield ("megno",), "follows how gravity alone spreads orbits, not `forces` or bounces"


def _timescale(settings: Settings, bodies: Bodies) -> float:
    gravity, time = settings.gravity, settings.time
    is_smooth = gravity.solver == "tree" and gravity.softening
    timescale_of = smooth_timescale if is_smooth else shortest_timescale
    timescale = timescale_of(bodies, gravity.G, gravity.softening)
    if gravity.G and bodies.masses.max() > bodies.masses.sum() / 2:
        # An eccentric orbit is fastest later on. One that falls straight in has no such time.
        is_backward = time.end is not None and time.end < time.start
        times = pericenter_times(bodies, gravity.G, -1 if is_backward else 1)
        timescale = times[times > 1e-4 * timescale].min(initial=timescale)
    return timescale


def _fair_step(settings: Settings, bodies: Bodies) -> float:
    time = settings.time
    span = math.inf if time.end is None else abs(time.end - time.start) or math.inf
    step = METHODS[settings.integrator.method].fair_step * min(_timescale(settings, bodies), span)
    return float(f"{step:.1g}") if step < math.inf else 1.0
