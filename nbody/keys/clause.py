"""What the entries of `forces` and `events` share: each concerns some bodies, and may have one at
its centre."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from nbody.arrays import Flags
from nbody.bodies import Bodies
from nbody.keys.section import Fault, Section
from nbody.keys.selection import Selection, no_such_body, selected, unmatched
from nbody.keys.units import Units

if TYPE_CHECKING:
    from nbody.forces.base import Force


class Scene(NamedTuple):
    """What a clause is checked against, and takes its defaults from."""

    bodies: Bodies
    G: float
    units: Units
    forces: Sequence["Force"] = ()  # with their defaults; of a force, those before it

    @property
    def heaviest(self) -> str:
        return self.bodies.names[self.bodies.masses.argmax()]

    def column(self, name: str | None) -> int:
        return self.bodies.names.index(name)


class Clause(Section):
    center_key: ClassVar[str]  # which some kinds lack
    why_empty: ClassVar[str]

    kind: str
    bodies: Selection | None = None  # by default all but the centre

    @property
    def center(self) -> str | None:
        """The body that positions and velocities are relative to, if any."""
        return getattr(self, self.center_key, None)

    def covers(self, names: tuple[str, ...]) -> Flags:
        return selected(self.bodies, names) & ~selected([self.center or ""], names)

    def unknown_names(self, names: tuple[str, ...]) -> Iterator[Fault]:
        yield from (("bodies", cause) for cause in unmatched(self.bodies, names))
        if self.center is not None and self.center not in names:
            yield self.center_key, no_such_body(self.center, names)

    def with_defaults(self, scene: Scene) -> Self:
        return self

    def faults(self, scene: Scene) -> Iterator[Fault]:
        if not self.covers(scene.bodies.names).any():
            yield "bodies", f"{self.why_empty}, {self.center!r}"

    def _filled(self, **defaults: Any) -> Self:
        return self.model_copy(
            update={key: value for key, value in defaults.items() if getattr(self, key) is None}
        )
