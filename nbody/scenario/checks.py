"""The checks of the n-body mode that need both the settings and the bodies."""

import math
from collections.abc import Iterator
from itertools import islice

from nbody.errors import Problem, ScenarioError
from nbody.scenario.bodies import Bodies, coincident_pairs
from nbody.scenario.document import Document
from nbody.scenario.entries.base import Group
from nbody.scenario.methods import METHODS
from nbody.scenario.settings import Gravity, Settings
from nbody.scenario.timescales import pericenter_times, shortest_timescale

_MOST_PROBLEMS = 1000


def refuse(problems: Iterator[Problem]) -> None:
    if found := list(islice(problems, _MOST_PROBLEMS)):
        raise ScenarioError(*found)


def finish(settings: Settings, group: Group, document: Document) -> tuple[Settings, Bodies]:
    settings = settings.model_copy(update={"gravity": settings.gravity.in_units(settings.units)})
    check_apart(group, settings.gravity)
    refuse(document.problem(*fault) for fault in faults(settings, group.bodies))
    return settings, group.bodies


def check_apart(group: Group, gravity: Gravity) -> None:
    bodies = group.bodies
    cause = (
        "{!r} and {!r} are at the same position, where gravity is infinite; "
        "move one, or set `gravity.softening`"
    )
    if gravity.softening == 0:
        pairs = coincident_pairs(bodies.positions, bodies.masses * (gravity.G != 0))
        refuse(group.problem(b, cause.format(bodies.names[a], bodies.names[b])) for a, b in pairs)


def faults(settings: Settings, bodies: Bodies) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each as its key and its cause."""
    name = settings.integrator.method
    if settings.center and not bodies.masses.any():
        yield ("center",), "needs a barycentre, but no body has mass"
    if name == "wisdom_holman" and not (settings.gravity.G and bodies.masses.any()):
        yield ("integrator", "method"), f"{name} follows orbits, but nothing here has gravity"
    elif name == "wisdom_holman" and settings.gravity.softening:
        yield ("integrator", "method"), f"{name} follows Kepler orbits, so it takes no softening"
    elif METHODS[name].default_eta is None and settings.integrator.dt is None:
        cause = (
            f"{name} needs a fixed step `dt`; for these bodies try {_fair_step(settings, bodies):g}"
        )
        yield ("integrator", "method"), cause


def _fair_step(settings: Settings, bodies: Bodies) -> float:
    gravity, time = settings.gravity, settings.time
    timescale = shortest_timescale(bodies, gravity.G, gravity.softening)
    if gravity.G and bodies.masses.max() > bodies.masses.sum() / 2:
        # An eccentric orbit is fastest later on. One that falls straight in has no such time.
        times = pericenter_times(
            bodies, gravity.G, -1 if (time.end or time.start) < time.start else 1
        )
        timescale = times[times > 1e-4 * timescale].min(initial=timescale)
    span = math.inf if time.end in (None, time.start) else abs((time.end or 0) - time.start)
    step = METHODS[settings.integrator.method].fair_step * min(timescale, span)
    return float(f"{step:.1g}") if step < math.inf else 1.0
