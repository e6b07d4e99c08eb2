"""The calls that make a Run."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nbody.api.run import Run
from nbody.errors import IntegrationError
from nbody.simulation import simulate as from_start
from nbody.simulation.driver import Interrupted
from nbody.simulation.scenario import ScenarioLike, unpack


def simulate(
    scenario: ScenarioLike,
    output: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: bool = False,
    *,
    force: bool = False,
) -> Run:
    """Run a scenario: a path, an example's name, a dict or a Scenario.

    With `output`, frames stream to that run file instead of filling memory; an existing file is
    replaced only with `force`. `threads` defaults to every core, and does not change the result.
    Raises ScenarioError for bad input, and IntegrationError if the integration cannot go on.
    """
    with _partial_runs():
        return Run(from_start.simulate(unpack(scenario), output, threads, progress, force))


def resume(
    path: str | os.PathLike[str],
    until: Any = None,
    threads: int | None = None,
    progress: bool = False,
    *,
    functions: Sequence[Callable[..., Any]] = (),
    forces: Sequence[Callable[..., Any]] = (),
) -> Run:
    """Finish a run that was interrupted or killed, or extend one `until` a later time.

    The result has the same bits as an unbroken run. A run file holds no code, so give the
    scenario's own `functions` again; `forces` does the same. Raises as `load` and `simulate` do.
    """
    from nbody.simulation import resume as from_checkpoint  # a run in memory does without h5py

    with _partial_runs():
        return Run(from_checkpoint.resume(path, until, threads, progress, [*forces, *functions]))


@contextmanager
def _partial_runs() -> Iterator[None]:
    """The frames that a failure or Ctrl-C carries become a Run too."""
    try:
        yield
    except (IntegrationError, Interrupted) as stop:
        if stop.run is not None:
            stop.run = Run(stop.run)
        raise
