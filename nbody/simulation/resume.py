"""Goes on with a run from its last checkpoint."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NoReturn

from nbody.errors import AccuracyWarning, Problem, RunFileError, ScenarioError, warn
from nbody.keys.dates import is_date
from nbody.keys.functions import name_of
from nbody.modes import checkpoints, start_engine
from nbody.modes.engine import Engine
from nbody.scenario.resolve import Resolved
from nbody.scenario.schedule import Schedule, plan_frames
from nbody.simulation.background import deferred_interrupts
from nbody.simulation.compiling import mention_compiling
from nbody.simulation.driver import drive, state_of
from nbody.simulation.scenario import Scenario, unpack
from nbody.simulation.simulate import setup_for
from nbody.storage.file_recorder import FileRecorder
from nbody.storage.reader import load, run_path
from nbody.storage.run import RunData
from nbody.storage.saved import Saved


def resume(
    path: str | os.PathLike[str],
    until: Any = None,
    threads: int | None = None,
    progress: bool = False,
    *,
    forces: Sequence[Callable[..., Any]] = (),
) -> RunData:
    path = run_path(path)
    ended = load(path)
    if until is None and ended.summary["is_sealed"] and ended.status in ("finished", "stopped"):
        return ended
    del ended
    with (
        mention_compiling(progress),
        deferred_interrupts() as interrupted,
        closing(FileRecorder(path)) as recorder,
    ):
        opened = recorder.open()
        saved, status = opened.saved, opened.saved.outcome.status
        if opened.unsealed and until is None and status != "interrupted":
            return recorder.seal()
        if status in ("failed", "stopped"):
            cause = saved.outcome.failure or f"a {saved.events[-1].kind} event stopped it"
            raise ScenarioError(Problem(f"cannot go on, since {cause}", file=str(path)))

        before = _scenario(saved, forces, {})
        scenario = before if until is None else _extended(saved, forces, before, until)
        old, schedule = _schedule(before), _schedule(scenario)
        engine = start_engine(scenario, schedule, threads)
        try:
            first = _restore(engine, saved) if old.span else 0
        except ValueError as error:
            raise RunFileError(f"{path}: has a damaged checkpoint ({error})") from error
        if schedule.end != old.end:
            _check_ahead(engine, saved, schedule)
            # An unbroken run would not have had a frame at the old end.
            first -= first == old.frames and old.every is not None
            first = min(first, schedule.frames - 1)
        setup = setup_for(engine, scenario, schedule)
        state = state_of(engine, first)
        recorder.go_on(opened, setup, schedule.frames, first, len(engine.events), state)
        del opened, saved  # which keep the old file open
        return drive(engine, schedule, recorder, interrupted, progress, first)


def _schedule(scenario: Resolved) -> Schedule:
    return plan_frames(scenario.settings, len(scenario.bodies), scenario.document)


def _refuse(key: str, cause: str) -> NoReturn:
    raise ScenarioError(Problem(cause, key))


def _scenario(saved: Saved, functions: Sequence[Any], changes: dict[str, Any]) -> Resolved:
    forces = saved.setup.settings.get("forces", [])
    names = {k: force["function"] for k, force in enumerate(forces) if "function" in force}
    if list(names.values()) != list(map(name_of, functions)):
        wanted = f"resume(..., forces=[{', '.join(names.values())}]) from Python"
        _refuse(
            "forces", f"must be the run's own functions: {wanted}" if names else "is not needed"
        )
    given = {f"forces.{k}.function": function for k, function in zip(names, functions, strict=True)}
    keys = {**saved.setup.settings, "bodies": [saved.setup.start]}
    return unpack(Scenario(keys, given | changes))


def _extended(saved: Saved, functions: Sequence[Any], before: Resolved, until: Any) -> Resolved:
    """Its frames go on at the same interval."""
    if is_date(until) and not saved.setup.start_date:
        _refuse("until", "must be a time, such as '200 yr', since the run has no starting date")
    old, changes = _schedule(before), {"time.end": until}
    try:
        schedule = _schedule(_scenario(saved, functions, changes))
        if old.span and schedule.end != old.end:
            changes["output.every"] = old.every or old.span / (old.frames - 1)
        if old.span and schedule.direction != old.direction:
            _refuse(
                "until", f"must lie ahead of the run, which goes from {old.start:g} to {old.end:g}"
            )
        return _scenario(saved, functions, changes)
    except ScenarioError as error:
        _refuse("until", error.cause)


def _check_ahead(engine: Engine, saved: Saved, schedule: Schedule) -> None:
    times = saved.arrays["time"]
    reached = max(engine.elapsed, abs(times[-1] - schedule.start) if len(times) else 0)
    if schedule.span <= reached:
        now = schedule.start + schedule.direction * reached
        _refuse("until", f"must lie ahead of the run, which has reached t = {now:.12g}")


def _restore(engine: Engine, saved: Saved) -> int:
    """Returns the number of the next frame."""
    if state := checkpoints.unpacked(saved.state):
        engine.restore(state, saved.events[: state["events"]])
        return int(state["frames"])
    run = RunData(saved.setup, saved.arrays, saved.events, saved.outcome)
    if frames := len(saved.arrays["time"]):
        engine.pick_up(run)
        cause = (
            f"another version of nbody wrote the checkpoint, so the run goes on from its frame at "
            f"t = {saved.arrays['time'][-1]:.12g}: as accurately, but not to the same bits"
        )
        warn(cause, AccuracyWarning)
    return frames
