"""Check a document, and turn its entries into one set of bodies."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice
from typing import Any

from nbody.errors import Problem, ScenarioError
from nbody.scenario.bodies import Bodies, coincident_pairs, repeated_names
from nbody.scenario.document import Document, KeyPath
from nbody.scenario.entries import kind_of
from nbody.scenario.entries.base import Context, Group
from nbody.scenario.section import validate
from nbody.scenario.settings import Gravity, Settings

_MOST_CLASHES = 1000


def resolve(document: Document) -> tuple[Settings, Bodies]:
    """Raises a ScenarioError with every problem that can be found."""
    if document.values is None:
        raise ScenarioError(document.problem((), "is empty; a scenario needs `bodies` and `time`"))
    problems: list[Problem] = []
    settings = None
    try:
        settings = validate(Settings, document, (), document.values)
    except ScenarioError as error:
        problems += error.problems

    gravity = settings.gravity if settings else Gravity()
    entries = document.values.get("bodies") if isinstance(document.values, Mapping) else None
    groups = []
    for index, given in enumerate(entries if isinstance(entries, list | tuple) else ()):
        try:
            groups.append(resolve_entry(document, ("bodies", index), given, gravity))
        except ScenarioError as error:
            problems += error.problems
    if problems or settings is None:
        raise ScenarioError(*sorted(problems, key=lambda p: (p.file or "", p.line or 0)))

    if not any(len(group.bodies) for group in groups):
        cause = "is empty; give at least one, such as {name: Star, mass: 1}"
        raise ScenarioError(document.problem(("bodies",), cause))
    bodies = join(groups, gravity)
    if settings.center and not bodies.masses.any():
        cause = "needs a barycentre, but no body has mass"
        raise ScenarioError(document.problem(("center",), cause))
    # The entries may hold the caller's large arrays, which are no longer needed.
    return settings.model_copy(update={"bodies": []}), bodies


def resolve_entry(document: Document, path: KeyPath, given: Any, gravity: Gravity) -> Group:
    entry = validate(kind_of(given), document, path, given)
    return entry.resolve(Context(document, path, gravity.G))


def join(groups: Sequence[Group], gravity: Gravity) -> Bodies:
    """The groups' bodies together. A clash between two is reported where the later is given."""
    bodies = Bodies.joined([group.bodies for group in groups])
    starts = [0, *accumulate(len(group.bodies) for group in groups)]
    problems = []
    for index, cause in islice(_clashes(bodies, gravity), _MOST_CLASHES):
        group = bisect_right(starts, index) - 1
        problems.append(groups[group].problem(index - starts[group], cause))
    if problems:
        raise ScenarioError(*problems)
    return bodies


def _clashes(bodies: Bodies, gravity: Gravity) -> Iterator[tuple[int, str]]:
    for _, later in repeated_names(bodies):
        yield later, f"the name {bodies.names[later]!r} is given twice; each body needs its own"
    if gravity.softening == 0:
        for first, later in coincident_pairs(bodies.positions, gravity.G * bodies.masses):
            cause = (
                f"{bodies.names[first]!r} and {bodies.names[later]!r} are at the same position, "
                "where gravity is infinite; move one, or set `gravity.softening`"
            )
            yield later, cause
