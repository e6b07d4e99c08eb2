"""A uniform scenario inside a real-time loop."""

import gc
import heapq
import math
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

import numpy as np

from nbody.arrays import Array
from nbody.errors import AccuracyWarning, ScenarioError, warn
from nbody.keys.document import Document
from nbody.keys.section import Section, validate
from nbody.keys.selection import no_such_body
from nbody.keys.units import TIME
from nbody.keys.values import checked_number
from nbody.modes import mode_of
from nbody.modes.uniform.kernels.scene import FOLLOWER, NOBODY, POSITION
from nbody.modes.uniform.mover import Mover, whole
from nbody.modes.uniform.plans import Launch, Target, Thrust
from nbody.simulation.scenario import ScenarioLike, unpack
from nbody.storage.records import Event

S = TypeVar("S", bound=Section)

# Sixty sixtieths must make a second, though their sum may fall short by round-off.
_SLACK = 1e-9
_MANY_BODIES = 100


class World:
    """Advances in locked steps, however unevenly it is called.

    `advance` takes no more than `max_catch_up` seconds at a time, so that a pause does not turn
    into a rush; `math.inf` lifts that cap. The scenario's `time.end` and `output` are not used.
    """

    def __init__(
        self, scenario: ScenarioLike, step: float = 1 / 60, *, max_catch_up: float = 0.25
    ) -> None:
        self._scenario = unpack(scenario)
        if not mode_of(self._scenario).is_real_time:
            cause = "must be uniform for a World; step an n-body scenario with nbody.Simulation"
            raise ScenarioError(self._scenario.document.problem(("mode",), cause))
        if not 0 < step < math.inf or not max_catch_up > 0:
            raise ValueError(
                f"step and max_catch_up must be above zero, not {step} and {max_catch_up}"
            )
        self._step, self._max_catch_up = float(step), max(max_catch_up, step)
        self._index_of = {name: index for index, name in enumerate(self._scenario.bodies.names)}
        self._mover = Mover(self._scenario)
        self._steps = 0
        self._owed = 0.0  # in steps: the accumulator
        self._commands: list[tuple[int, int, Callable[[], None]]] = []
        self._serial = count()
        self._events: list[Event] = []
        self._has_warned = False
        self._go_to(0)
        self._earlier_positions = self._positions
        if len(self._index_of) > _MANY_BODIES:
            # Loading leaves a full collection due, which their events would set off in mid-game.
            gc.collect()

    @property
    def time(self) -> float:
        """Of the latest locked step, or of the collision that stopped the world."""
        return float(self._scenario.settings.time.start + self._mover.state["now"])

    @property
    def is_stopped(self) -> bool:
        """By a collision, under `collisions: stop`. It then goes no further."""
        return self._mover.is_stopped

    @property
    def names(self) -> list[str]:
        return list(self._index_of)

    @property
    def positions(self) -> Array:
        """(bodies, 3) at `time`, read-only."""
        return self._positions

    @property
    def velocities(self) -> Array:
        return self._velocities

    @property
    def interpolated_positions(self) -> Array:
        """For drawing: between the last two steps, as far as the time that is left over."""
        share = 1.0 if self._mover.is_stopped else max(self._owed, 0.0)
        positions = self._earlier_positions + share * (self._positions - self._earlier_positions)
        positions[self._mover.on_whole_pixels] = whole(positions[self._mover.on_whole_pixels])
        return positions

    def advance(self, elapsed_seconds: float) -> list[Event]:
        """Take the locked steps that have come due, and return the events in them."""
        if not 0 <= elapsed_seconds < math.inf:
            raise ValueError(f"elapsed_seconds must be zero or more, not {elapsed_seconds}")
        self._owed += min(elapsed_seconds, self._max_catch_up) / self._step
        due = math.floor(self._owed + _SLACK)
        self._owed -= due
        last = self._steps + due
        while self._steps < last and not self._mover.is_stopped:
            while self._commands and self._commands[0][0] <= self._steps:
                heapq.heappop(self._commands)[2]()
            # Only the steps that are shown, or that take a command, need to be looked at.
            stop = min(
                max(last - 1, self._steps + 1), self._commands[0][0] if self._commands else last
            )
            self._earlier_positions = self._positions
            self._go_to(stop)
        for message in [] if self._has_warned else self._mover.warnings():
            self._has_warned = True
            warn(message, AccuracyWarning)
        events, self._events = self._events, []
        return events

    def set_thrust(
        self, name: str, force: Any, heading: Any = None, *, at: float | None = None
    ) -> None:
        """Replace a body's thrust and its schedule: a vector, a force with a heading, or 0.

        It takes effect at `time`, or at the first locked step from the time `at` on.
        """
        index, record = self._body(name)
        if record["kind"] == FOLLOWER:
            raise ValueError(f"{name!r} follows a path, so it takes no thrust; use set_target")
        given = {"force": force} if heading is None else {"force": force, "heading": heading}
        push = np.array(self._checked(Thrust, given).vector()) / self._scenario.bodies.masses[index]
        self._check_in_scene(push)

        def apply() -> None:
            if record["next_plan"] < record["stop_plan"] or self._differs(index, push):
                self._set_goal(index, push)

        self._command(apply, at)

    def set_velocity(self, name: str, velocity: Any, *, at: float | None = None) -> None:
        """Replace a free body's velocity, as in a jump. It takes effect as `set_thrust` does."""
        index, record = self._body(name)
        if record["kind"] == FOLLOWER:
            raise ValueError(f"{name!r} follows a path, which sets its velocity; use set_target")
        vector = np.array(self._checked(Launch, {"velocity": velocity}).velocity)
        self._check_in_scene(vector)

        def apply() -> None:
            self._mover.scene.launches[:, index] = vector
            self._mover.changed.add(index)

        self._command(apply, at)

    def is_supported(self, name: str) -> bool:
        """Whether it rests or slides on the ground, a wall or a body with a path."""
        index, record = self._body(name)
        gravity, thrust = self._mover.scene.gravity[:, 0], self._mover.scene.goals[:, index]
        if record["is_lodged"]:
            return bool((gravity + thrust) @ gravity > 0)
        is_against_gravity = record["side"] * gravity < 0
        return bool((is_against_gravity & (record["support"] != NOBODY)).any())

    def set_target(
        self, name: str, position: Any, speed: Any = None, *, at: float | None = None
    ) -> None:
        """Send a body that has a `path` straight to a point, in place of the rest of it."""
        index, record = self._body(name)
        if record["kind"] != FOLLOWER:
            raise ValueError(f"{name!r} has no path; give it one, such as `path: {{speed: 10}}`")
        target = self._checked(Target, {"position": position, "speed": speed})
        point = np.array(target.position)
        self._check_in_scene(point)

        def apply() -> None:
            has_more = record["loops"] or record["next_plan"] < record["stop_plan"]
            start = self._mover.scene.segments[POSITION : POSITION + 3, index]
            is_going = record["has_goal"] or np.array_equal(start, point)
            new_speed = target.speed or record["speed"]
            if (
                has_more
                or not is_going
                or self._differs(index, point)
                or new_speed != record["speed"]
            ):
                record["speed"], record["has_goal"], record["loops"] = new_speed, True, False
                self._set_goal(index, point)

        self._command(apply, at)

    def _body(self, name: str) -> tuple[int, Any]:
        if name not in self._index_of:
            raise KeyError(no_such_body(name, list(self._index_of)))
        return self._index_of[name], self._mover.scene.bodies[self._index_of[name]]

    def _checked(self, section: type[S], given: dict[str, Any]) -> S:
        return validate(section, Document(given), (), given, self._scenario.settings.units)

    def _check_in_scene(self, vector: Array) -> None:
        if vector[len(self._scenario.settings.gravity) :].any():
            raise ValueError("the scene has two dimensions, so z must be zero")

    def _command(self, apply: Callable[[], None], at: float | None) -> None:
        step = self._steps
        if at is not None:
            settings = self._scenario.settings
            try:
                since_start = checked_number(settings.units.bare(at, TIME)) - settings.time.start
            except ValueError as error:
                raise ValueError(f"at {error}") from None
            step = max(step, math.ceil(since_start / self._step - _SLACK))
        heapq.heappush(self._commands, (step, next(self._serial), apply))

    def _differs(self, index: int, goal: Array) -> bool:
        """A command that repeats the last must not start a segment, or frame rates would show."""
        return not np.array_equal(self._mover.scene.goals[:, index], goal)

    def _set_goal(self, index: int, goal: Array) -> None:
        scene = self._mover.scene
        scene.goals[:, index] = goal
        scene.bodies["next_plan"][index] = scene.bodies["stop_plan"][index]
        self._mover.changed.add(index)

    def _go_to(self, step: int) -> None:
        states = np.empty((2, 1, len(self._index_of), 3))
        for _, entries in self._mover.fill(np.array([step * self._step]), states[0], states[1]):
            self._events += self._mover.events(entries)
        states.flags.writeable = False
        self._steps = step
        self._positions: Array = states[0, 0]
        self._velocities: Array = states[1, 0]

    def __repr__(self) -> str:
        return f"<World at t = {self.time:g}: {len(self._index_of):,} bodies>"
