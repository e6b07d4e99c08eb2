"""Where frames go as they are made: the interface, and the recorder that keeps them in memory."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from nbody.storage.records import VARIABLES, Event, Frames, Outcome, Setup
from nbody.storage.run import RunData


class Progress(NamedTuple):
    """Where a run has got to, between two slices of work."""

    events: Sequence[Event]
    outcome: Outcome
    state: Callable[[], bytes] | None  # to resume from; None in the middle of a slice


class Sink(Protocol):
    def append(self, frames: Frames) -> None: ...

    def pause(self, progress: Callable[[], Progress]) -> None:
        """A chance to take a checkpoint."""


class Recorder(Sink, Protocol):
    def finish(self, progress: Progress) -> RunData: ...


class MemoryRecorder:
    def __init__(self, setup: Setup, frames: int) -> None:
        self._setup = setup
        self._count = 0
        self._arrays = {
            name: np.empty(variable.shape(frames, len(setup.bodies)))
            for name, variable in VARIABLES.items()
        }

    def append(self, frames: Frames) -> None:
        stop = self._count + len(frames.time)
        for name, values in frames._asdict().items():
            self._arrays[name][self._count : stop] = values
        self._count = stop

    def pause(self, progress: Callable[[], Progress]) -> None:
        pass

    def finish(self, progress: Progress) -> RunData:
        arrays = {name: array[: self._count] for name, array in self._arrays.items()}
        return RunData(self._setup, arrays, progress.events, progress.outcome)
