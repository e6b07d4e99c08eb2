"""What every kind of force says of itself.

Most act on each body by itself, and are only a `law`. One that needs the whole system gives its own
`calls` instead.
"""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import model_validator

from nbody.algebra import Pack
from nbody.arrays import Flags
from nbody.keys.clause import Clause, Conditions
from nbody.keys.section import Fault, fault_in, measured
from nbody.keys.selection import selected
from nbody.keys.units import SPEED, SPEED_OF_LIGHT, TIME
from nbody.keys.values import Name, Number, Positive

if TYPE_CHECKING:
    from nbody.core.parts import Call
    from nbody.core.system import System
    from nbody.forces.kernel import Acting


class Force(Clause):
    center_key: ClassVar = "source"  # without one, the origin
    why_empty: ClassVar = "has no body to act on but the source"
    reacts: ClassVar[bool] = False  # the source feels the opposite force
    is_potential: ClassVar[bool] = False  # of something that stays where it is put
    may_be_gravity: ClassVar[bool] = False  # which an analysis of a cluster would leave out
    advice: ClassVar = ""  # on an energy error that shorter steps leave

    # The formulas are static methods, written with `nbody.algebra`. `p` has the `parameters` by
    # name, and `x` and `v` are relative to the source. The engine works out their derivatives.
    #
    # (p, t, x, v, mass, source_mass) -> the acceleration, and the square of the rate at which it
    # may change. Steps stay short of its inverse; zero says that gravity's timescales cover it.
    law: ClassVar[Callable[..., tuple[Pack, Pack]] | None] = None
    # (p, x, v, mass, source_mass) -> the energy per unit mass, if it is conservative.
    energy: ClassVar[Callable[..., Pack] | None] = None
    # (p, elapsed, mass) -> the mass that long after it had that one, if it changes masses.
    mass_after: ClassVar[Callable[..., Pack] | None] = None

    start: Annotated[Number, measured(TIME)] | None = None
    end: Annotated[Number, measured(TIME)] | None = None

    @model_validator(mode="after")
    def _starts_before_it_ends(self) -> Self:
        if self.start is not None and self.end is not None and self.end <= self.start:
            raise fault_in("end", "must be after `start`, even in a run that goes backward")
        return self

    def calls(self, acting: "Acting", system: "System") -> list["Call"]:
        """Its kernel, which adds to `acting.added` for the bodies that take a step."""
        from nbody.forces.kernel import by_body

        return [by_body(acting, system)] if self.law else []

    def involves(self, names: tuple[str, ...]) -> Flags:
        """The bodies that must be followed one by one for it."""
        return (
            selected(None, names)
            if self.mass_after
            else self.covers(names) | selected([self.center or ""], names)
        )

    @property
    def is_anchored(self) -> bool:
        """To the scenario's origin, which rules out the barycentric frame."""
        return self.center is None

    @property
    def has_unknown_rate(self) -> bool:
        """Whether it may change fast without its law or gravity showing that in advance."""
        return False

    def longest_segment(self, acted: float) -> float:
        """The time after which the integration should start afresh with the masses as they are.

        The force has `acted` for that long.
        """
        return math.inf


class SourcedForce(Force):
    source: Name | None = None

    def _needs_gravity(self, start: Conditions, key: str = "source") -> Iterator[Fault]:
        if not start.G * start.bodies.masses[start.column(self.source)]:
            lack = f"{self.source!r} has no mass" if start.G else "`gravity.G` is zero"
            yield key, f"needs the gravity of a source, but {lack}"


class CentralForce(SourcedForce):
    """One that always has a source: by default the heaviest body."""

    def with_defaults(self, start: Conditions) -> Self:
        return self._filled(source=start.heaviest)

    def faults(self, start: Conditions) -> Iterator[Fault]:
        yield from super().faults(start)
        yield from self._needs_gravity(start)


class NeedsLight(CentralForce):
    c: Annotated[Positive, measured(SPEED)] | None = None

    def with_defaults(self, start: Conditions) -> Self:
        sizes = start.units.sizes
        c = SPEED_OF_LIGHT * sizes[2] / sizes[0] if sizes else None
        return super().with_defaults(start)._filled(c=c)

    def faults(self, start: Conditions) -> Iterator[Fault]:
        yield from super().faults(start)
        if self.c is None:
            yield "c", "is required, since `units: nbody` has no speed of light; or set `units`"


def inverse(given: float | None) -> float:
    """Of a time or a length that is infinite if it is left out."""
    return 1 / given if given else 0.0
