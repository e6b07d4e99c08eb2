"""Takes an engine to the end of its schedule, and hands the frames to a recorder."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from nbody.bodies import Bodies
from nbody.errors import AccuracyWarning, IntegrationError, warn
from nbody.modes import checkpoints
from nbody.modes.actions import ActionError, Halt
from nbody.modes.engine import Engine
from nbody.scenario.schedule import Schedule
from nbody.simulation.actions import call_action
from nbody.simulation.background import Abandoned, in_background
from nbody.simulation.progress import show_progress
from nbody.storage.recorder import Progress, Recorder, Sink
from nbody.storage.records import Event, Frames, Outcome
from nbody.storage.run import RunData


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the frames so far."""

    def __init__(self, run: RunData) -> None:
        super().__init__()
        self.run: Any = run


def state_of(engine: Engine, frames: int) -> bytes:
    physical = engine.physical_state()  # first, since it may search the step for events
    return checkpoints.packed(engine.state(), physical, frames, len(engine.events))


def work_of(engine: Engine, schedule: Schedule, first: int = 0) -> Iterator[Frames | None]:
    """The engine's frames, for `record`."""

    def call(function: Callable[..., Any], event: Event, halt: Halt) -> tuple[Bodies, str]:
        try:
            return call_action(function, event, halt)
        except Exception as error:
            raise ActionError(error) from error

    return engine.frames(schedule, first, call)


def _outcome_of(engine: Engine, stop: BaseException | None) -> Outcome:
    has_failed = isinstance(stop, IntegrationError | ActionError)
    ending = "stopped" if engine.is_stopped else "finished"
    return Outcome(
        status="failed" if has_failed else "interrupted" if stop else ending,
        failure=str(stop) if has_failed else "",
        warnings=engine.warnings(),
        steps=engine.steps,
        body_steps=engine.body_steps,
        threads=engine.threads,
        wall_time=engine.wall_time,
        force_error=engine.force_error,
    )


def record(
    work: Iterable[Frames | None], engine: Engine, sink: Sink, first: int = 0
) -> tuple[Progress, BaseException | None]:
    """Until the engine's work ends, fails or is interrupted. Also returns what stopped it."""
    done = first

    def progress(stop: BaseException | None) -> Progress:
        is_at_rest = not isinstance(stop, Abandoned | IntegrationError)
        state = partial(state_of, engine, done) if is_at_rest else None
        return Progress(engine.events, _outcome_of(engine, stop), state)

    try:
        for frames in work:
            if frames:
                sink.append(frames)
                done += len(frames.time)
            # Should the process die, a checkpoint stands as an interrupted run.
            sink.pause(partial(progress, KeyboardInterrupt()))
    except (IntegrationError, ActionError, KeyboardInterrupt) as stop:
        return progress(stop), stop
    return progress(None), None


def drive(
    engine: Engine,
    schedule: Schedule,
    recorder: Recorder,
    interrupted: threading.Event,
    progress: bool,
    first: int = 0,
) -> RunData:
    """From frame `first`. Raises IntegrationError, Interrupted, and whatever an action does."""
    with closing(show_progress(progress)) as display:
        elapsed, spent = engine.elapsed, engine.wall_time

        def show() -> None:
            share = (engine.elapsed - elapsed) / (schedule.span - elapsed or 1)
            display.update(share, engine.wall_time - spent)

        work = in_background(work_of(engine, schedule, first), interrupted, show)
        last, stop = record(work, engine, recorder, first)
    if isinstance(stop, ActionError):
        # With the function mended, the run can go on.
        recorder.finish(last._replace(outcome=replace(last.outcome, status="interrupted")))
        raise stop.error
    run = recorder.finish(last)

    if isinstance(stop, IntegrationError):
        stop.run = run
        raise stop
    if interrupted.is_set() or stop:
        raise Interrupted(run)
    for message in last.outcome.warnings:
        warn(message, AccuracyWarning)
    return run
