"""What every kind of entry in `bodies` provides."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from nbody.errors import Problem
from nbody.scenario.bodies import Bodies
from nbody.scenario.document import Document, KeyPath
from nbody.scenario.section import Section
from nbody.scenario.settings import UNIFORM_MODE
from nbody.scenario.units import Units


class Context(NamedTuple):
    document: Document
    path: KeyPath  # of the entry
    units: Units
    G: float

    def problem(self, cause: str, *keys: str) -> Problem:
        return self.document.problem((*self.path, *keys), cause)


class Group(NamedTuple):
    """The bodies of one entry."""

    bodies: Bodies
    problem: Callable[[int, str], Problem]  # places a cause where the body of that index is given


class Entry(Section):
    elsewhere: ClassVar = dict.fromkeys(
        ["size", "terminal_velocity", "drag", "friction", "thrust", "path"], UNIFORM_MODE
    )

    @classmethod
    @abstractmethod
    def recognizes(cls, given: Mapping[str, Any]) -> bool:
        """Whether the keys given are meant as this kind, even if they have faults."""

    @abstractmethod
    def resolve(self, context: Context) -> Group:
        """The entry's bodies. Raises ScenarioError."""
