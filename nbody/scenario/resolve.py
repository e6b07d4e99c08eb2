"""Check a document, and turn its entries into one set of bodies."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from nbody.errors import Problem, ScenarioError
from nbody.scenario import checks, uniform
from nbody.scenario.bodies import Bodies, repeated_names
from nbody.scenario.document import Document, KeyPath
from nbody.scenario.entries import KINDS
from nbody.scenario.entries.base import Context, Entry, Group
from nbody.scenario.section import validate
from nbody.scenario.settings import CommonSettings, Settings
from nbody.scenario.units import Units, checked_units
from nbody.scenario.values import one_of_these


class Resolved(NamedTuple):
    settings: Any  # of the scenario's mode, with nothing left to work out
    bodies: Bodies
    document: Document
    problem: Callable[[int, str], Problem]  # places a cause where the body of that index is given


class Mode(NamedTuple):
    settings: type[CommonSettings]
    entries: Sequence[type[Entry]]  # the first that recognizes an entry takes it
    # Checks the settings against the bodies, and works out what depends on both.
    finish: Callable[[Any, Group, Document], tuple[CommonSettings, Bodies]]


MODES = {
    "nbody": Mode(Settings, KINDS, checks.finish),
    "uniform": Mode(uniform.UniformSettings, uniform.KINDS, uniform.finish),
}


def resolve(document: Document) -> Resolved:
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
    entries, groups = given.get("bodies"), []
    for index, entry in enumerate(entries if isinstance(entries, list | tuple) else ()):
        try:
            groups.append(
                resolve_entry(entry, mode, Context(document, ("bodies", index), units, G))
            )
        except ScenarioError as error:
            problems += error.problems
    if problems or settings is None:
        raise ScenarioError(*sorted(problems, key=lambda p: (p.file or "", p.line or 0)))

    if not any(len(group.bodies) for group in groups):
        cause = "is empty; give at least one, such as {name: Star, mass: 1}"
        raise ScenarioError(document.problem(("bodies",), cause))
    group = join(groups)
    # The entries may hold the caller's large arrays, which are no longer needed.
    settings = settings.model_copy(update={"bodies": []})
    return Resolved(*mode.finish(settings, group, document), document, group.problem)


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


def resolve_entry(given: Any, mode: Mode, context: Context) -> Group:
    if isinstance(given, Bodies):  # from a run file
        return Group(given, lambda _, cause: context.problem(cause))
    keys = given if isinstance(given, Mapping) else {}
    kind = next(kind for kind in mode.entries if kind.recognizes(keys))
    return validate(kind, context.document, context.path, given, context.units).resolve(context)


def join(groups: Sequence[Group]) -> Group:
    starts = [0, *accumulate(len(group.bodies) for group in groups)]
    places = [group.problem for group in groups]

    def problem(index: int, cause: str) -> Problem:
        group = bisect_right(starts, index) - 1
        return places[group](index - starts[group], cause)

    joined = Group(Bodies.joined([group.bodies for group in groups]), problem)
    names = joined.bodies.names
    cause = "the name {!r} is given twice; each body needs its own"
    checks.refuse(
        problem(later, cause.format(names[later])) for _, later in repeated_names(joined.bodies)
    )
    return joined
