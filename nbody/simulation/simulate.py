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
from nbody.simulation.engine import Engine, start_engine
from nbody.simulation.progress import Progress, show_progress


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
    resolved = unpack(scenario)
    schedule = plan_frames(resolved.settings, len(resolved.bodies), resolved.document)
    engine = start_engine(resolved, schedule, threads)
    settings = engine.settings.model_dump(exclude_none=True)
    settings["output"] = settings["output"] or {"frames": max(schedule.frames, 2)}
    setup = Setup(settings, resolved.bodies, engine.settings.units.labels())

    with (
        deferred_interrupts() as interrupted,
        closing(_recorder(setup, schedule, output, force, resolved.document)) as recorder,
    ):
        with closing(show_progress(progress)) as display:
            stop = _record(engine, schedule, recorder, display, interrupted)
        outcome = _outcome(engine, stop)
        run = recorder.finish(engine.events, outcome)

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
    engine: Engine,
    schedule: Schedule,
    recorder: Recorder,
    display: Progress,
    interrupted: threading.Event,
) -> IntegrationError | KeyboardInterrupt | None:
    """Returns what stopped the run before its end, if anything did."""

    def show() -> None:
        display.update(engine.elapsed / (schedule.span or 1), engine.wall_time)

    try:
        for frames in in_background(engine.frames(schedule, display.compiling), interrupted, show):
            recorder.append(frames)
    except (IntegrationError, KeyboardInterrupt) as stop:
        return stop
    return None


def _outcome(engine: Engine, stop: BaseException | None) -> Outcome:
    has_failed = isinstance(stop, IntegrationError)
    ending = "stopped" if engine.is_stopped else "finished"
    return Outcome(
        status="failed" if has_failed else "interrupted" if stop else ending,
        failure=str(stop) if has_failed else "",
        warnings=engine.warnings(),
        steps=engine.steps,
        body_steps=engine.body_steps,
        threads=engine.threads,
        wall_time=engine.wall_time,
    )
