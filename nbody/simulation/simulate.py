"""Runs a scenario from its start to its end."""

import os
import threading
import warnings
from contextlib import closing
from pathlib import Path

import psutil

from nbody.errors import AccuracyWarning, IntegrationError, ScenarioError
from nbody.results.recorder import MemoryRecorder, Recorder
from nbody.results.records import Outcome, Setup, bytes_for
from nbody.results.run import Run
from nbody.scenario.document import Document
from nbody.scenario.scenario import ScenarioLike, unpack
from nbody.scenario.schedule import Schedule, plan_frames
from nbody.simulation.background import deferred_interrupts, in_background
from nbody.simulation.integration import Integration
from nbody.simulation.progress import Progress, show_progress

_UNITS = {"ratio": "1"} | {
    q: f"nbody {q}" for q in ("time", "length", "velocity", "mass", "energy")
}


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the frames so far."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run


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
    settings, bodies, document = unpack(scenario)
    schedule = plan_frames(settings, len(bodies), document)
    start = bodies.centered() if settings.center else bodies
    integration = Integration(settings, start, schedule, threads)
    resolved = settings.model_copy(update={"integrator": integration.integrator}).model_dump(
        exclude_none=True
    )
    resolved["output"] = resolved["output"] or {"frames": max(schedule.frames, 2)}
    setup = Setup(resolved, bodies, _UNITS)

    with (
        deferred_interrupts() as interrupted,
        closing(_recorder(setup, schedule, output, force, document)) as recorder,
    ):
        with closing(show_progress(progress)) as display:
            stop = _record(integration, schedule, recorder, display, interrupted)
        outcome = _outcome(integration, stop)
        run = recorder.finish([], outcome)

    if isinstance(stop, IntegrationError):
        stop.run = run
        raise stop
    if interrupted.is_set() or stop:
        raise Interrupted(run)
    for message in outcome.warnings:
        warnings.warn(message, AccuracyWarning, stacklevel=2)
    return run


def _recorder(
    setup: Setup,
    schedule: Schedule,
    output: str | os.PathLike[str] | None,
    force: bool,
    document: Document,
) -> Recorder:
    if output is not None:
        from nbody.results.writer import FileRecorder

        return FileRecorder(setup, schedule.frames, Path(output), force)
    needed, memory = bytes_for(schedule.frames, len(setup.bodies)), psutil.virtual_memory().total
    if needed > memory:
        cause = (
            f"{schedule.frames:,} frames need {needed / 1e9:,.1f} GB, and there are "
            f"{memory / 1e9:,.1f} GB of memory; ask for fewer, or write them to a run file"
        )
        raise ScenarioError(document.problem(("output",), cause))
    return MemoryRecorder(setup, schedule.frames)


def _record(
    integration: Integration,
    schedule: Schedule,
    recorder: Recorder,
    display: Progress,
    interrupted: threading.Event,
) -> IntegrationError | KeyboardInterrupt | None:
    """Returns what stopped the run before its end, if anything did."""

    def show() -> None:
        display.update(integration.elapsed / (schedule.span or 1), integration.wall_time)

    try:
        for frames in in_background(
            integration.frames(schedule, display.compiling), interrupted, show
        ):
            recorder.append(frames)
    except (IntegrationError, KeyboardInterrupt) as stop:
        return stop
    return None


def _outcome(integration: Integration, stop: BaseException | None) -> Outcome:
    has_failed = isinstance(stop, IntegrationError)
    return Outcome(
        status="failed" if has_failed else "interrupted" if stop else "finished",
        failure=str(stop) if has_failed else "",
        warnings=integration.warnings(),
        steps=integration.steps,
        body_steps=integration.body_steps,
        threads=integration.threads,
        wall_time=integration.wall_time,
    )
