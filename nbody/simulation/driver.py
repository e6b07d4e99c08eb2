"""Takes an engine to the end of its schedule, and hands the frames to a recorder."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from nbody.errors import AccuracyWarning, IntegrationError, warn
from nbody.modes import checkpoints
from nbody.modes.actions import ActionError
from nbody.modes.engine import Engine
from nbody.scenario.resolve import Resolved
from nbody.scenario.schedule import Schedule
from nbody.simulation.background import Abandoned
from nbody.simulation.runner import Attended, Runner
from nbody.simulation.verification import verify
from nbody.storage.recorder import Progress, Recorder, Sink
from nbody.storage.records import Frames, Outcome, is_to_be_verified
from nbody.storage.run import RunData


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the frames so far."""

    def __init__(self, run: RunData) -> None:
        super().__init__()
        self.run: Any = run


def state_of(engine: Engine, frames: int) -> bytes:
    physical = engine.physical_state()  # first, since it may search the step for events
    return checkpoints.packed(engine.state(), physical, frames, len(engine.events))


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


def complete(
    scenario: Resolved,
    engine: Engine,
    schedule: Schedule,
    recorder: Recorder,
    runner: Runner,
    first: int = 0,
) -> tuple[Progress, BaseException | None]:
    """Records the run, and verifies it if the scenario says so. Returns what `record` does."""
    with closing(runner.work(engine, schedule, first)) as work:
        last, stop = record(work, engine, recorder, first)
    if stop or not is_to_be_verified(vars(scenario.settings)):
        return last, stop
    try:
        found = verify(scenario, engine, schedule, recorder.so_far(last), recorder, runner)
    except KeyboardInterrupt as interruption:
        return last._replace(outcome=replace(last.outcome, status="interrupted")), interruption
    # Here the errors that were measured meet the warnings that the engine gave by itself.
    warnings = [*last.outcome.warnings, *found.warnings]
    outcome = replace(last.outcome, warnings=warnings, horizon=found.horizon)
    return last._replace(outcome=outcome), None


def drive(
    scenario: Resolved,
    engine: Engine,
    schedule: Schedule,
    recorder: Recorder,
    runner: Attended,
    first: int = 0,
) -> RunData:
    """From frame `first`. Raises IntegrationError, Interrupted, and whatever an action does."""
    last, stop = complete(scenario, engine, schedule, recorder, runner, first)
    if isinstance(stop, ActionError):
        # With the function mended, the run can go on.
        recorder.finish(last._replace(outcome=replace(last.outcome, status="interrupted")))
        raise stop.error
    run = recorder.finish(last)

    if isinstance(stop, IntegrationError):
        stop.run = run
        raise stop
    if runner.interrupted.is_set() or stop:
        raise Interrupted(run)
    for message in last.outcome.warnings:
        warn(message, AccuracyWarning)
    return run
