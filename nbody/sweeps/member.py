"""One run of a sweep, and the row that it gives. This is what the workers run."""

import threading
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nbody.errors import IntegrationError, Problem, ScenarioError
from nbody.results.recorder import Standing
from nbody.results.records import Frames, Outcome
from nbody.scenario.document import Document, KeyPath
from nbody.scenario.resolve import Resolved, resolve
from nbody.scenario.schedule import Schedule, plan_frames
from nbody.simulation.driver import outcome_of, state_of
from nbody.simulation.engine import Engine, start_engine
from nbody.simulation.simulate import setup_for
from nbody.version import __version__

Row = dict[str, Any]  # a column that is left out is blank
Changes = dict[str, Any]

# Enough to see how large the energy error gets.
_DEFAULT_FRAMES = 54


class Cancelled(Exception):
    pass


@dataclass(frozen=True)
class Job:
    """What all members share."""

    document: Document
    name: str | None
    orbiting: tuple[str, ...]  # the bodies whose elements are wanted
    around: str
    most_steps: float
    keep: Path | None
    version: str = __version__

    def scenario(self, changes: Changes) -> Resolved:
        document = replace(self.document, changed=list(self.document.changed), tables=set())
        keys_by_place: dict[KeyPath, str] = {}
        for key, value in changes.items():
            document.change(key, value)
            if (other := keys_by_place.setdefault(document.changed[-1], key)) != key:
                raise ScenarioError(Problem(f"is a key of the sweep twice, also as {other}", key))
        scenario = resolve(document)
        return scenario._replace(settings=scenario.settings.model_copy(update={"name": self.name}))


def run_members(
    job: Job, members: list[tuple[int, Changes]], cancelled: threading.Event | None
) -> tuple[list[Row], float]:
    """Their rows, and the seconds that they took."""
    if job.version != __version__:
        raise ScenarioError(Problem(f"a worker has nbody {__version__}, but this is {job.version}"))
    began = time.perf_counter()
    rows = [
        {"member": number, **_row(job, number, changes, cancelled)} for number, changes in members
    ]
    return rows, time.perf_counter() - began


def _row(job: Job, number: int, changes: Changes, cancelled: threading.Event | None) -> Row:
    try:
        scenario = job.scenario(changes)
        schedule = plan_frames(scenario.settings, len(scenario.bodies), scenario.document)
        if not scenario.settings.output.model_fields_set:
            schedule = replace(schedule, frames=min(schedule.frames, _DEFAULT_FRAMES))
        engine = start_engine(scenario, schedule, threads=1)
        last, energy_error, outcome = _run(job, number, engine, scenario, schedule, cancelled)
    except ScenarioError as error:
        causes = (str(problem._replace(file=None)) for problem in error.problems[:3])
        return {"status": "invalid", "failure": "; ".join(causes)}
    except MemoryError:
        return {"status": "failed", "failure": "it ran out of memory"}

    row: Row = {"status": outcome.status, "failure": outcome.failure, "events": len(engine.events)}
    row |= {"warnings": " ".join(outcome.warnings), "steps": outcome.steps}
    for event in engine.events[:1]:
        row |= {
            "event_time": event.time,
            "event_kind": event.kind,
            "event_bodies": "; ".join(event.bodies),
        }
    if outcome.status == "failed":
        row["end"] = schedule.start + schedule.direction * engine.elapsed
    elif last:
        row |= {"end": float(last.time[-1]), "energy_error": energy_error}
        row |= {key: float(getattr(last, key)[-1]) for key in ("megno", "lyapunov_time")}
        row |= {"orbits": _orbits(job, scenario, last)} if job.orbiting else {}
    return row


def _run(
    job: Job,
    number: int,
    engine: Engine,
    scenario: Resolved,
    schedule: Schedule,
    cancelled: threading.Event | None,
) -> tuple[Frames | None, float, Outcome]:
    """Its last frames, its largest energy error, and how it ended."""
    with ExitStack() as stack:
        recorder, last, failure, done = None, None, None, 0
        energy_error = np.nan
        if job.keep:
            from nbody.results.file_recorder import FileRecorder

            path = job.keep / f"{number}.h5"
            path.unlink(missing_ok=True)  # from a try that did not get as far as its row
            recorder = stack.enter_context(closing(FileRecorder(path)))
            recorder.begin(
                setup_for(engine, scenario, schedule), schedule.frames, True, state_of(engine, 0)
            )
        try:
            for frames in engine.frames(schedule):
                if cancelled and cancelled.is_set():
                    raise Cancelled
                if frames and recorder:
                    recorder.append(frames)
                    recorder.pause(lambda: Standing(engine.events, Outcome("interrupted"), None))
                last, done = frames or last, done + (len(frames.time) if frames else 0)
                if frames:
                    energy_error = np.fmax.reduce(frames.energy_error, initial=energy_error)
                if engine.steps > job.most_steps:
                    now = schedule.start + schedule.direction * engine.elapsed
                    raise IntegrationError(now, (), "it took more steps than `sweep.most_steps`")
        except IntegrationError as error:
            failure = error
        outcome = outcome_of(engine, failure)
        if recorder:
            recorder.finish(Standing(engine.events, outcome, lambda: state_of(engine, done)))
    return last, float(energy_error), outcome


def _orbits(job: Job, scenario: Resolved, last: Frames) -> list[list[float]]:
    """GM, position and velocity of each. Elements cost far less worked out all at once."""
    index_of = {name: index for index, name in enumerate(scenario.bodies.names)}
    states = np.column_stack([last.mass[-1], last.position[-1], last.velocity[-1]])
    # A member may lack a body that the scenario has.
    states = np.vstack([states, np.full(7, np.nan)])
    own = states[[index_of.get(name, -1) for name in job.orbiting]]
    orbits = own + states[index_of.get(job.around, -1)] * (1, -1, -1, -1, -1, -1, -1)
    orbits[:, 0] *= scenario.settings.gravity.G
    return list(orbits.tolist())
