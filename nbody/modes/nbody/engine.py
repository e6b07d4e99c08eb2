"""The n-body mode's engine: a chain of segments, cut wherever the bodies or the forces change."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nbody.arrays import Array
from nbody.bodies import Bodies
from nbody.core.loop import COLLAPSE, Status
from nbody.errors import IntegrationError
from nbody.modes import checkpoints
from nbody.modes.nbody import diagnostics, failures, solvers
from nbody.modes.nbody.collisions import Moment
from nbody.modes.nbody.conservation import Conservation, Conserved, Ledger
from nbody.modes.nbody.detection import DETECTION
from nbody.modes.nbody.event_log import EventLog
from nbody.modes.nbody.segment import Segment, States, plan_run
from nbody.scenario.resolve import Resolved
from nbody.scenario.schedule import Schedule
from nbody.storage.records import ERRORS, Event, Frames
from nbody.storage.run import RunData, radii_at, read

# Legs in a row that take no time, beyond one for each body, before the bodies count as jammed.
_MOST_IDLE_SEGMENTS = 1000
# A sample of the tree's error costs about as much as a step.
_STEPS_BETWEEN_SAMPLES = 32


@dataclass
class Tally:
    """Of the segments before this one, and of the frames so far. Times are elapsed."""

    steps: int = 0
    body_steps: int = 0
    evaluations: int = 0
    idle_segments: int = 0
    # The shortest step that a fixed one has overruled, when, and for which body.
    overruled: tuple[float, float, int] = (np.inf, 0.0, 0)
    latest_frame: float = -np.inf
    largest_energy_error: float = 0.0
    largest_force_error: float = np.nan
    next_sample: int = 0  # of the force error, at the first frame after that many steps


class Integration:
    def __init__(
        self, scenario: Resolved, schedule: Schedule, threads: int | None, earlier: Sequence[Event]
    ) -> None:
        self._plan = plan = plan_run(scenario, schedule, threads)
        self.settings, self.threads = plan.settings, plan.gravity.threads
        self.wall_time = 0.0
        self.is_stopped = False
        self._tally, self._ledger = Tally(), Ledger.blank(plan.bodies)
        self._event_log = EventLog(plan, earlier)
        self._kernel: Callable[..., int] | None = None
        self._begin_segment(plan.bodies, 0.0)
        self._event_log.begin(self._segment, np.zeros(0, DETECTION))

    def _begin_segment(self, bodies: Bodies, elapsed: float, before: Segment | None = None) -> None:
        self._segment = Segment(self._plan, bodies, elapsed, before)
        self._conservation = Conservation(self._segment, self._ledger)

    @property
    def elapsed(self) -> float:
        return self._segment.began + float(self._segment.clock["time"])

    @property
    def steps(self) -> int:
        return self._tally.steps + int(self._segment.clock["steps"]) + self._ends_inside_a_step()

    @property
    def body_steps(self) -> int:
        last = self._ends_inside_a_step() * len(self._segment.bodies)
        return self._tally.body_steps + int(self._segment.clock["body_steps"]) + last

    @property
    def evaluations(self) -> float:
        return (self._tally.evaluations + int(self._segment.clock["evaluations"])) / len(
            self._plan.bodies
        )

    @property
    def shortest_step(self) -> float:
        """Of the present segment."""
        return float(self._segment.clock["shortest_step"])

    @property
    def force_error(self) -> float:
        return self._tally.largest_force_error

    @property
    def events(self) -> Sequence[Event]:
        return self._event_log.events

    def _ends_inside_a_step(self) -> bool:
        return self._tally.latest_frame > self.elapsed * (1 + 4 * COLLAPSE)

    def frames(self, schedule: Schedule, first: int = 0) -> Iterator[Frames | None]:
        """Yields the new frames, if any, after each slice of work. Raises IntegrationError."""
        self._kernel = self._kernel or self._segment.compile()
        while first < schedule.frames and not self.is_stopped:
            began, segment = time.perf_counter(), self._segment
            elapsed, times = schedule.times(first, first + segment.capacity)
            if not self._conservation.first and elapsed[0] > segment.began:
                # Errors are measured from the segment's start, even if that is no frame.
                elapsed, times = np.array([segment.began]), times[:0]
            status, states = segment.run_slice(self._kernel, elapsed, schedule.span)
            self.wall_time += time.perf_counter() - began
            count = min(len(states.elapsed) - (status == Status.HALTED), len(times))
            elapsed, times = elapsed[:count], times[:count]
            frames = self._frames(states) if len(states.elapsed) else None
            self._tally.latest_frame = float(elapsed.max(initial=self._tally.latest_frame))
            if status == Status.HALTED:
                began, halt = time.perf_counter(), self._halt(states)
                self.wall_time += time.perf_counter() - began
                if self.is_stopped and halt > self._tally.latest_frame:
                    self._tally.latest_frame, times = halt, np.append(times, self._plan.time(halt))
            else:
                reached = max(segment.clock["time"], self._tally.latest_frame - segment.began)
                self._event_log.collect(segment, reached)
            first += len(times)
            yield self._first_of(frames, times) if frames and len(times) else None
            del states, frames  # or two sets would be in memory at once
            if failure := segment.failure(status) or self._impasse():
                raise failure

    def _frames(self, states: States) -> Frames:
        segment, count = self._segment, len(states.elapsed)
        times = self._plan.time(segment.began + states.elapsed)
        with np.errstate(all="ignore"):
            energy, errors = self._conservation.measure(states)
            measured = sum(error for error in errors if error is not None)
            is_finite = np.isfinite(energy + measured + states.positions.sum((1, 2)))
        if not is_finite.all():
            raise failures.too_large(float(times[is_finite.argmin()]))
        if errors[0] is not None:
            self._tally.largest_energy_error = float(
                errors[0].max(initial=self._tally.largest_energy_error)
            )
        self._sample_forces()
        positions, velocities = states.positions, states.velocities
        if not segment.is_in_order:
            positions, velocities = both = np.full((2, count, len(segment.everyone), 3), np.nan)
            both[0][:, segment.columns], both[1][:, segment.columns] = (
                states.positions,
                states.velocities,
            )
        masses = np.broadcast_to(segment.everyone.masses, positions.shape[:2])
        filled = [np.full(count, np.nan) if error is None else error for error in errors]
        filled += segment.indicators(count)
        return Frames(times, positions, velocities, masses, energy, *filled)

    def _sample_forces(self) -> None:
        tally = self._tally
        if self.steps >= tally.next_sample:
            error = solvers.force_error(self._plan.gravity)
            tally.largest_force_error = float(np.fmax(tally.largest_force_error, error))
            tally.next_sample = self.steps + _STEPS_BETWEEN_SAMPLES

    @staticmethod
    def _first_of(frames: Frames, times: Array) -> Frames:
        return Frames(times, *(array[: len(times)] for array in frames[1:]))

    def _halt(self, states: States) -> float:
        """Acts on the events there, and begins the next segment. Returns the time elapsed."""
        segment, tally, halt = self._segment, self._tally, float(states.elapsed[-1])
        elapsed = segment.switch if halt == segment.switch - segment.began else segment.began + halt
        moment = Moment.of(segment.everyone, self._plan.time(elapsed))
        moment.positions[segment.columns] = positions = states.positions[-1]
        moment.velocities[segment.columns] = velocities = states.velocities[-1]
        self.is_stopped = self._event_log.act(segment, moment)
        if not self.is_stopped:
            self._conservation.close(states)
            tally.steps += int(segment.clock["steps"]) + (halt > 0)
            tally.body_steps += int(segment.clock["body_steps"]) + (halt > 0) * len(segment.bodies)
            tally.evaluations += int(segment.clock["evaluations"])
            tally.overruled = self._overruled()
            is_idle = elapsed - segment.began <= 4 * COLLAPSE * elapsed
            tally.idle_segments = tally.idle_segments + 1 if is_idle else 0
            with np.errstate(all="ignore"):
                self._begin_segment(moment.bodies(), elapsed, segment)
            self._event_log.begin(self._segment, segment.escaped(halt, positions, velocities))
        return elapsed

    def _impasse(self) -> IntegrationError | None:
        segment = self._segment
        if self._tally.idle_segments > _MOST_IDLE_SEGMENTS + len(segment.everyone):
            names = self.events[-1].bodies if self.events else ()
            return failures.jam(self._plan.time(segment.began), names)
        if self.settings.integrator.method == "wisdom_holman" and not segment.bodies.masses.any():
            return failures.no_center(self._plan.time(segment.began))
        return None

    def _overruled(self) -> tuple[float, float, int]:
        if not self.settings.integrator.dt:
            return self._tally.overruled
        wanted, elapsed, column = self._segment.steps.shortest[0].item()
        own = wanted, self._segment.began + elapsed, int(self._segment.columns[column])
        return min(own, self._tally.overruled)

    def state(self) -> dict[str, Any]:
        bodies, event_log = self._segment.everyone, self._event_log
        first = self._conservation.first
        return {
            **checkpoints.arrays_of((self._segment.memory, tuple(first))),
            "has_first": bool(first),
            "bodies": np.column_stack(
                [bodies.masses, bodies.radii, bodies.positions, bodies.velocities]
            ),
            "began": self._segment.began,
            "tally": asdict(self._tally),
            "drifts": self._ledger.drifts,
            "energy_scales": self._ledger.energy_scales,
            "pending": event_log.pending,
            "event_log": (event_log.hops, event_log.is_cut_short, event_log.seam),
            "wall_time": self.wall_time,
            "is_stopped": self.is_stopped,
        }

    def restore(self, state: dict[str, Any], events: Sequence[Event]) -> None:
        self.wall_time, self.is_stopped = state["wall_time"], state["is_stopped"]
        self._tally = Tally(**{**state["tally"], "overruled": tuple(state["tally"]["overruled"])})
        self._ledger.drifts, self._ledger.energy_scales = state["drifts"], state["energy_scales"]
        event_log, table = self._event_log, state["bodies"]
        event_log.events, event_log.pending = list(events), state["pending"]
        event_log.hops, event_log.is_cut_short, event_log.seam = state["event_log"]
        masses, radii, x, v = (
            a.copy() for a in (table[:, 0], table[:, 1], table[:, 2:5], table[:, 5:])
        )
        self._begin_segment(
            Bodies(self._plan.bodies.names, masses, x, v, {"radius": radii}), state["began"]
        )
        checkpoints.fill((self._segment.memory,), state)
        self._conservation.first = [
            Conserved(state[f"parts.1.{k}.value"], state[f"parts.1.{k}.size"])
            for k in range(3 * state["has_first"])
        ]

    def pick_up(self, run: RunData) -> None:
        plan, summary = self._plan, run.summary
        self._tally.steps, self._tally.body_steps = summary["steps"], summary["body_steps"]
        self._tally.latest_frame = elapsed = abs(summary["end"] - plan.start)
        self._tally.largest_energy_error = summary["energy_error"] or 0.0
        self.wall_time = summary["wall_time"]
        self._ledger.drifts[:, -1, 0] = np.nan_to_num([read(run, error, -1) for error in ERRORS])
        self._event_log.events = [e for e in run.events if abs(e.time - plan.start) <= elapsed]
        m, x, v = (read(run, name, -1).copy() for name in ("mass", "position", "velocity"))
        self._begin_segment(
            Bodies(plan.bodies.names, m, x, v, {"radius": radii_at(run, -1)}), elapsed
        )
        self._event_log.pending = self._event_log.pending[:0]

    def warnings(self) -> list[str]:
        plan, tally, event_log = self._plan, self._tally, self._event_log
        wanted, elapsed, body = self._overruled()
        overruled = diagnostics.Overruled(wanted, plan.time(elapsed), plan.bodies.names[body])
        span = max(tally.latest_frame, 0.0)
        return [
            *diagnostics.of_steps(
                plan.settings,
                plan.bodies,
                plan.direction,
                span,
                tally.largest_energy_error,
                tally.largest_force_error,
                overruled,
            ),
            *diagnostics.of_tree(tally.largest_force_error, plan.settings.gravity.theta),
            *diagnostics.of_events(event_log.hops, event_log.is_cut_short),
        ]
