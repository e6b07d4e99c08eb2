"""Runs a scenario from its start to its end."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from nbody.core.threads import thread_count
from nbody.errors import ScenarioError
from nbody.keys.dates import date_text
from nbody.keys.problems import warn_of
from nbody.machine import size_text, usable_memory
from nbody.modes import mode_of, start_engine
from nbody.modes.engine import Engine
from nbody.scenario.resolve import Resolved
from nbody.scenario.schedule import Schedule, plan_frames
from nbody.simulation.background import deferred_interrupts
from nbody.simulation.compiling import mention_compiling
from nbody.simulation.driver import drive, state_of
from nbody.simulation.runner import Attended
from nbody.storage.recorder import MemoryRecorder, Recorder
from nbody.storage.records import Setup, bytes_for, is_to_be_verified
from nbody.storage.run import RunData


def simulate(
    resolved: Resolved,
    output: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: bool = False,
    force: bool = False,
) -> RunData:
    schedule = plan_frames(resolved)
    for problem in mode_of(resolved).slowness(resolved, thread_count(threads)):
        warn_of(problem)
    with mention_compiling(progress), ExitStack() as stack:
        engine = start_engine(resolved, schedule, threads)
        interrupted = stack.enter_context(deferred_interrupts())
        recorder: Recorder
        if output is None:
            recorder = new_run_in_memory(engine, resolved, schedule)
        else:
            file = new_run_file(Path(output), engine, resolved, schedule, force)
            recorder = stack.enter_context(file)
        return drive(resolved, engine, schedule, recorder, Attended(threads, interrupted, progress))


@contextmanager
def new_run_file(
    path: Path, engine: Engine, scenario: Resolved, schedule: Schedule, force: bool
) -> Iterator[Recorder]:
    from nbody.storage.file_recorder import FileRecorder  # a run in memory does without h5py

    with closing(FileRecorder(path)) as recorder:
        setup = setup_for(engine, scenario, schedule)
        recorder.begin(setup, schedule.frames, force, state_of(engine, 0))
        yield recorder


def setup_for(engine: Engine, scenario: Resolved, schedule: Schedule) -> Setup:
    settings = engine.settings.model_dump(exclude_none=True)
    settings["output"] = settings["output"] or {"frames": max(schedule.frames, 2)}
    date, frame = scenario.sky.date, scenario.sky.frame
    sky = ("", "") if date is None else (date_text(date), frame or "")
    return Setup(settings, scenario.bodies, engine.settings.units.labels(), *sky)


def new_run_in_memory(engine: Engine, scenario: Resolved, schedule: Schedule) -> Recorder:
    is_verified = is_to_be_verified(vars(scenario.settings))
    needed, memory = bytes_for(schedule.frames, len(scenario.bodies), is_verified), usable_memory()
    if needed > memory:
        cause = (
            f"{schedule.frames:,} frames need {size_text(needed)}, and there are "
            f"{size_text(memory)} of memory; ask for fewer, or write them to a run file"
        )
        raise ScenarioError(scenario.document.problem(("output",), cause))
    return MemoryRecorder(setup_for(engine, scenario, schedule), schedule.frames)
