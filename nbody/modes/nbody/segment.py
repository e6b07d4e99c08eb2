"""One unbroken integration by the compiled loop: the same bodies, under the same forces."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array
from nbody.bodies import Bodies
from nbody.bodies.timescales import shortest_timescale
from nbody.core.frames import FILLED, WANTED, frame_buffer
from nbody.core.loop import COLLAPSE, Status, advance
from nbody.core.system import Layout, layout, new_system
from nbody.core.threads import start_threads, thread_count, using_threads
from nbody.core.variational import new_tangent
from nbody.errors import IntegrationError
from nbody.events.search.detector import NoWatch, new_watch
from nbody.events.search.sweep import Search
from nbody.methods import METHODS
from nbody.modes.nbody import chaos, detection, failures, forces
from nbody.modes.nbody.detection import DETECTION
from nbody.modes.nbody.parts import build_method, build_steps, ready, with_defaults, worth_saving
from nbody.modes.nbody.settings import Settings
from nbody.modes.nbody.solvers import build_solver
from nbody.scenario.resolve import Resolved
from nbody.scenario.schedule import Schedule

# Enough to take in a close encounter that passes, as well as the steps on either side of it.
_STEPS_TO_JUDGE_A_STALL = 100_000
_STALLED = len(Status)


class Plan(NamedTuple):
    """What every segment of a run shares. Their parts have the same types, and compile once."""

    settings: Settings
    bodies: Bodies  # at the start
    start: float
    direction: float
    frames: int
    gravity: Any
    lanes: Layout
    forces: list[forces.Acting]
    rules: list[detection.Rule]
    timescale: float  # at the start; only for MEGNO

    def time(self, elapsed: Any) -> Any:
        return self.start + self.direction * elapsed


def plan_run(scenario: Resolved, schedule: Schedule, threads: int | None) -> Plan:
    settings: Settings = scenario.settings
    bodies = scenario.bodies.centered() if settings.center else scenario.bodies
    integrator = with_defaults(settings, len(bodies))
    acting, gravity = forces.forces_of(scenario, schedule), settings.gravity
    timescale = shortest_timescale(bodies, gravity.G, gravity.softening) if settings.megno else 1.0
    return Plan(
        settings.model_copy(update={"integrator": integrator}),
        bodies,
        schedule.start,
        schedule.direction,
        schedule.frames,
        build_solver(scenario, thread_count(threads)),
        layout(in_step=integrator.steps == "shared"),
        acting,
        detection.rules_of(settings, bodies, schedule.direction, forces.is_anchored(acting)),
        timescale if timescale < np.inf else 1.0,
    )


class States(NamedTuple):
    """Of a segment's bodies, by column: [frame, body, ...]."""

    elapsed: Array  # since the segment began
    positions: Array
    velocities: Array
    own_positions: Array  # in the segment's frame
    own_velocities: Array
    potentials: Array


class Segment:
    """The kernels work from time zero, with the sources first, and if they can in the barycentric
    frame. Bodies that are gone, with NaN for a position, have no column."""

    def __init__(
        self, plan: Plan, everyone: Bodies, began: float, before: "Segment | None"
    ) -> None:
        settings, integrator = plan.settings, plan.settings.integrator
        self.began, self.everyone, self._plan = began, everyone, plan
        present = np.flatnonzero(~np.isnan(everyone.positions[:, 0]))
        gm = settings.gravity.G * everyone.masses
        self.columns = present[np.argsort(gm[present] == 0, kind="stable")]
        self.is_in_order = np.array_equal(self.columns, np.arange(len(everyone)))
        self.bodies = bodies = everyone if self.is_in_order else everyone.reordered(self.columns)
        self.forces = forces.acting_now(plan.forces, began, self.columns)
        self.switch = forces.next_switch(plan.forces, began)
        is_anchored = forces.is_anchored(self.forces)
        self._origin, self._drift = np.zeros((2, 3)) if is_anchored else bodies.barycenter()

        states = gm[self.columns], bodies.positions, bodies.velocities
        self._system = new_system(*states, self._origin, self._drift)._replace(lanes=plan.lanes)
        self.clock = self._system.clock[0]
        self.clock["direction"], self.clock["halt"] = plan.direction, self.switch - began
        self._method = build_method(settings, bodies)
        self.steps = build_steps(integrator, len(bodies))
        self._buffer = frame_buffer(len(bodies), plan.frames)
        self._gravity = plan.gravity
        if plan.forces:
            times = plan.time(began), integrator.dt
            self._gravity = forces.with_forces(plan.gravity, self.forces, bodies.masses, *times)
        self._search: Search | None = None
        if plan.rules or settings.megno:
            origin = -self._origin, -plan.direction * self._drift
            keys = self.columns, bodies.radii, METHODS[integrator.method].order, *origin
            uses_tree = settings.gravity.solver == "tree"
            self._search = detection.new_search(plan.rules, len(everyone), *keys, uses_tree)
            followed = gm[self.columns[: None if settings.megno else 0]]
            frames = self.capacity * settings.megno
            self._tangent = new_tangent(
                followed, settings.gravity.softening, plan.timescale, frames
            )
        if settings.megno and before:
            chaos.hand_over(before._tangent, before.columns, self._tangent, self.columns)
        elif settings.megno:
            chaos.start_deviation(self._tangent)

    @property
    def parts(self) -> tuple[Any, ...]:
        """With all that the loop remembers from one call to the next."""
        self._method = ready(self._method)
        watch = new_watch(self._search, self._tangent) if self._search else NoWatch()
        return self._method, self.steps, self._gravity, watch, self._system

    @property
    def memory(self) -> tuple[Any, ...]:
        """The parts, without some of what the loop would write before reading it."""
        method, *others, system = self.parts
        method, system = worth_saving(method, system)
        return method, *others, system

    def indicators(self, count: int) -> tuple[Array, Array]:
        """MEGNO and the Lyapunov time, of the latest states."""
        if self._plan.settings.megno:
            return chaos.indicators(self._tangent.log[:count])
        return np.full(count, np.nan), np.full(count, np.nan)

    @property
    def capacity(self) -> int:
        return len(self._buffer.times)

    def compile(self) -> Callable[..., int]:
        start_threads(self._plan.gravity.threads)
        return advance.compiled_for(*self.parts, self._buffer)

    def run_slice(
        self, kernel: Callable[..., int], elapsed: Array, span: float
    ) -> tuple[int, States]:
        """Toward frames at those times. If the status is HALTED, the last state is at the halt."""
        buffer, clock = self._buffer, self.clock
        buffer.times[: len(elapsed)] = np.maximum(elapsed - self.began, 0)
        buffer.progress[[FILLED, WANTED]] = 0, len(elapsed)
        time, steps = float(clock["time"]), int(clock["steps"])
        with using_threads(self._plan.gravity.threads):
            status = kernel(*self.parts, buffer)
        # Steps that are short from the start, as in a tight orbit, would take years to collapse.
        steps, filled = int(clock["steps"]) - steps, int(buffer.progress[FILLED])
        if status == Status.HALTED:
            buffer.times[filled] = clock["halt"]
            filled += 1
        elif steps > _STEPS_TO_JUDGE_A_STALL and clock["time"] - time < steps * COLLAPSE * span:
            status = _STALLED
        elif status == Status.EVENTS_FILLED and self._search and not self._search.log.used[0]:
            self._search = detection.with_more_room(self._search)
        return status, self._states(filled)

    def _states(self, count: int) -> States:
        buffer, bodies = self._buffer, self.bodies
        elapsed = buffer.times[:count].copy()
        (x, dx), (v, dv) = buffer.positions[:, :count], buffer.velocities[:, :count]
        with np.errstate(all="ignore"):
            origin = self._origin + self._plan.direction * elapsed[:, None, None] * self._drift
            positions, velocities = origin + x, self._drift + v
            positions += dx
            velocities += dv
            positions[elapsed == 0], velocities[elapsed == 0] = bodies.positions, bodies.velocities
            # In the buffer, and so only good until the next slice.
            x += dx
            v += dv
            return States(elapsed, positions, velocities, x, v, buffer.potentials[:count])

    def detections(self) -> NDArray[np.void]:
        """The events found since the last call. Some may lie beyond the halt."""
        return (
            self._converted(detection.drain(self._search))
            if self._search
            else np.zeros(0, DETECTION)
        )

    def escaped(self, elapsed: float, positions: Array, velocities: Array) -> NDArray[np.void]:
        """Of the states given, by column and in the scenario's frame."""
        if not self._search:
            return np.zeros(0, DETECTION)
        direction = self._plan.direction
        x = positions - (self._origin + direction * elapsed * self._drift)
        v = direction * (velocities - self._drift)
        return self._converted(detection.escaped(self._search, elapsed, x, v))

    def accelerations(self, bodies: list[int]) -> Array:
        """Of those bodies of the run, at the halt."""
        assert self._search
        columns = [int(np.flatnonzero(self.columns == body)[0]) for body in bodies]
        return detection.accelerations(self._search, columns, self.clock["halt"])

    def _converted(self, found: NDArray[np.void]) -> NDArray[np.void]:
        """To the run's bodies and frame. The time stays the segment's."""
        if len(found):
            direction, count = self._plan.direction, len(self.everyone)
            body_in = np.append(self.columns, (count, count + 1))
            found["first"], found["second"] = body_in[found["first"]], body_in[found["second"]]
            found["positions"] += (
                self._origin + direction * found["time"][:, None, None] * self._drift
            )
            found["velocities"] = self._drift + direction * found["velocities"]
        return found

    def failure(self, status: int) -> IntegrationError | None:
        if status not in (Status.NOT_FINITE, Status.STEP_COLLAPSED, _STALLED):
            return None
        settings, clock, is_finite = self._plan.settings, self.clock, status != Status.NOT_FINITE
        culprit = int(clock["culprit"]) if is_finite else failures.first_not_finite(self._system)
        columns, distance = failures.encounter(self._system, culprit)
        names = [self.everyone.names[i] for i in sorted(self.columns[columns])]
        now = self._plan.time(self.began + float(clock["time"]))
        is_forced = any(force.acts_on[culprit] for force in self.forces)
        if not is_finite:
            return failures.not_finite(now, names, is_forced)
        if status == _STALLED or settings.integrator.dt:
            return failures.stall(now, names, clock["step"], settings.integrator, is_forced)
        return failures.collapse(now, names, distance, clock["step"], settings, is_forced)
