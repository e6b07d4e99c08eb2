"""What `simulate` and `Simulation` need of a mode's engine."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from nbody.scenario.schedule import Schedule
from nbody.storage.records import Event, Frames
from nbody.storage.run import RunData


class Engine(Protocol):
    settings: Any  # the scenario's, with every choice made
    threads: int
    wall_time: float
    is_stopped: bool  # by an event

    @property
    def elapsed(self) -> float: ...

    @property
    def steps(self) -> int: ...

    @property
    def body_steps(self) -> int: ...

    @property
    def evaluations(self) -> float:
        """Of the forces on all the bodies; those made for frames are not counted."""

    @property
    def force_error(self) -> float:
        """NaN unless the forces are approximate."""

    @property
    def events(self) -> Sequence[Event]:
        """So far. Later ones are only ever added to its end."""

    def frames(self, schedule: Schedule, first: int = 0) -> Iterator[Frames | None]:
        """Yields the new frames, if any, after each slice of work. Raises IntegrationError."""

    def warnings(self) -> list[str]:
        """Reasons to distrust the frames so far."""

    def state(self) -> dict[str, Any]:
        """Arrays and JSON values: all that `restore` needs, between two slices."""

    def restore(self, state: dict[str, Any], events: Sequence[Event]) -> None:
        """Of a new engine for the same scenario, whose end may differ."""

    def pick_up(self, run: RunData) -> None:
        """Without a state: get ready to make the frames after that run's last."""
