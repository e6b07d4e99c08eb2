"""Check a document, and turn its entries into one set of bodies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from nbody.bodies import Bodies, repeated_names
from nbody.entries.base import Context, Entry, Group, Integrate
from nbody.entries.listing import concatenate, count_all, resolve_all
from nbody.entries.sky import Sky
from nbody.errors import Problem, ScenarioError
from nbody.formats.horizons import check_origin
from nbody.keys.document import Document, KeyPath
from nbody.keys.problems import refuse
from nbody.keys.section import validate
from nbody.keys.units import Units, checked_units
from nbody.keys.values import one_of_these
from nbody.modes import uniform
from nbody.modes.nbody import checks
from nbody.modes.nbody.kinds import KINDS
from nbody.modes.nbody.settings import Settings
from nbody.scenario.settings import CommonSettings


class Resolved(NamedTuple):
    settings: Any  # of the scenario's mode, with nothing left to work out
    bodies: Bodies
    document: Document
    problem: Callable[[int, str], Problem]  # places a cause where the body of that index is given
    sky: Sky
    on_orbits: Sequence[range]  # the indices of the bodies that were given elements


class Mode(NamedTuple):
    settings: type[CommonSettings]
    entries: Sequence[type[Entry]]  # the first that recognizes an entry takes it
    # Checks the settings against the bodies, and works out what depends on both.
    finish: Callable[[Any, Group, Document], tuple[CommonSettings, Bodies]]


MODES = {
    "nbody": Mode(Settings, KINDS, checks.finish),
    "uniform": Mode(uniform.UniformSettings, uniform.KINDS, uniform.finish),
}


def resolve(document: Document, integrate: Integrate) -> Resolved:
    """Raises a ScenarioError with every problem that can be found."""
    if document.values is None:
        raise ScenarioError(document.problem((), "is empty; a scenario needs `bodies` and `time`"))
    given = document.values if isinstance(document.values, Mapping) else {}
    mode, units = _mode_and_units(given, document)
    problems: list[Problem] = []
    settings = None
    try:
        settings = validate(mode.settings, document, (), document.values, units)
    except ScenarioError as error:
        problems += error.problems

    G = settings.gravity.in_units(units).G if isinstance(settings, Settings) else units.G
    start = settings.time.start if settings else 0
    context = Context(document, (), units, G, start, integrate, mode.entries)
    entries, groups = given.get("bodies"), []
    try:
        count_all(entries, context)
        groups = resolve_all(entries if isinstance(entries, list | tuple) else (), context)
    except ScenarioError as error:
        problems += error.problems
    if problems or settings is None:
        raise ScenarioError(*sorted(problems, key=lambda p: (p.file or "", p.line or 0)))

    if not any(len(group.bodies) for group in groups):
        context.fail("is empty; give at least one, such as {name: Star, mass: 1}", "bodies")
    group = join(groups)
    check_origin(context.sky, group.bodies, bool(context.on_orbits))
    try:
        end = context.sky.time_of(settings.time.end, context.start, units)
    except ValueError as error:
        context.fail(str(error), "time", "end")
    time = settings.time.model_copy(update={"end": end})
    # The entries may hold the caller's large arrays, which are no longer needed.
    settings = settings.model_copy(update={"bodies": [], "time": time})
    finished, bodies = mode.finish(settings, group, document)
    if finished.view:
        faults = finished.view.faults(finished.model_dump(exclude_none=True), bodies.names)
        refuse(document.problem(("view", key), cause) for key, cause in faults)
    return Resolved(finished, bodies, document, group.problem, context.sky, context.on_orbits)


def _mode_and_units(given: Mapping[str, Any], document: Document) -> tuple[Mode, Units]:
    """These come first, since they decide what the other keys mean."""
    path: KeyPath = ("mode",)
    try:
        mode = MODES[one_of_these(given.get("mode", "nbody"), list(MODES))]
        path = ("units",)
        default = mode.settings.model_fields["units"].default
        return mode, checked_units(given["units"]) if "units" in given else default
    except ValueError as error:
        raise ScenarioError(document.problem(path, str(error))) from None


def join(groups: Sequence[Group]) -> Group:
    """All in one, where each body has a name of its own."""
    bodies, problem = concatenate(groups)
    cause = "the name {!r} is given twice; each body needs its own"
    refuse(problem(later, cause.format(bodies.names[later])) for later in repeated_names(bodies))
    return Group(bodies.numbered(), problem)
