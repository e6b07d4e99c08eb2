"""What every kind of force provides."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, ClassVar, Self

from pydantic import model_validator

from nbody.keys.clause import Clause, Scene
from nbody.keys.section import Fault, fault_in, measured
from nbody.keys.units import TIME
from nbody.keys.values import Name, Number


class Force(Clause):
    center_key: ClassVar = "source"  # without one, the origin
    why_empty: ClassVar = "has no body to act on but the source"
    keeps_momentum: ClassVar[bool] = False
    is_potential: ClassVar[bool] = False

    start: Annotated[Number, measured(TIME)] | None = None
    end: Annotated[Number, measured(TIME)] | None = None

    @model_validator(mode="after")
    def _starts_before_it_ends(self) -> Self:
        if self.start is not None and self.end is not None and self.end <= self.start:
            raise fault_in("end", "must be after `start`, even in a run that goes backward")
        return self

    @abstractmethod
    def parameters(self, G: float) -> tuple[float, ...]:
        """Those of the kernel's law of this kind, once `with_defaults` has filled everything in."""

    @property
    def has_unknown_rate(self) -> bool:
        """Whether it may change fast without its law or gravity showing that in advance."""
        return False


class SourcedForce(Force):
    source: Name | None = None

    def _needs_gravity(self, scene: Scene, key: str = "source") -> Iterator[Fault]:
        if not scene.G * scene.bodies.masses[scene.column(self.source)]:
            lack = f"{self.source!r} has no mass" if scene.G else "`gravity.G` is zero"
            yield key, f"needs the gravity of a source, but {lack}"


class CentralForce(SourcedForce):
    """One that always has a source: by default the heaviest body."""

    def with_defaults(self, scene: Scene) -> Self:
        return self._filled(source=scene.heaviest)

    def faults(self, scene: Scene) -> Iterator[Fault]:
        yield from super().faults(scene)
        yield from self._needs_gravity(scene)
