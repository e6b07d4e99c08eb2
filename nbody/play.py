"""A window in which the keyboard steers one body of a uniform scenario."""

import time
from typing import Any

import numpy as np
from matplotlib import pyplot

from nbody.errors import IntegrationError
from nbody.modes.uniform.geometry import up_axis, up_sign
from nbody.plotting.fonts import find_fonts
from nbody.plotting.scenery import Shapes, draw_obstacles
from nbody.plotting.style import FIGURE, PLAIN_TEXT, shortened
from nbody.simulation.scenario import Scenario, unpack
from nbody.simulation.world import World

# Across and up.
_KEYS = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1)}
_KEYS |= dict(zip("adws", _KEYS.values(), strict=True))
_HELP = "arrows or WASD: steer     R: again     Q: quit"
_FRAME_MILLISECONDS = 15
# A body on a path is steered by a target this many seconds away.
_FAR_AHEAD = 1e4


class Game:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self.restart()
        settings, bodies, *_ = unpack(scenario)
        self._units = settings.units.labels()
        self._name = settings.controls.body or bodies.names[0]
        self._index = bodies.names.index(self._name)
        self._path = bodies.plans.get(self._index, {}).get("path")
        strength = 2 * np.linalg.norm(settings.gravity) or 1.0
        self._force = settings.controls.force or bodies.masses[self._index] * strength
        self._plane = [0, up_axis(settings.gravity)]
        self._signs = np.array([1, up_sign(settings.gravity)])

        self.figure = pyplot.figure(**FIGURE)
        self._ax = ax = self.figure.add_subplot(xlabel=_HELP)
        self._shapes = Shapes(ax, bodies, self._plane)
        ax.update_datalim(self._shapes.move_to(bodies.positions))
        draw_obstacles(ax, settings.model_dump(), self._plane)
        middle, reach = ax.dataLim.get_points().mean(0), 0.55 * max(*ax.dataLim.size) or 10.0
        ax.set(
            aspect="equal",
            xlim=middle[0] + 1.3 * np.array([-reach, reach]),
            ylim=middle[1] + self._signs[1] * np.array([-reach, reach]),
        )
        ax.set_title(shortened(scenario.name, 60), **PLAIN_TEXT)
        (self._flame,) = ax.plot([], [], color="#D55E00", linewidth=3, solid_capstyle="round")
        self._readout = ax.text(0.02, 0.98, "\n", transform=ax.transAxes, va="top", **PLAIN_TEXT)
        find_fonts(self.figure)
        # Laying it out afresh would cost more than all the rest of a frame.
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine("none")

        canvas = self.figure.canvas
        # Redrawing only what moves leaves the window time to show it.
        self._moving = (
            [self._flame, *self._shapes.artists, self._readout] if canvas.supports_blit else []
        )
        for artist in self._moving:
            artist.set_animated(True)
        self._background: Any = None
        canvas.mpl_connect("draw_event", self._on_draw)
        # Matplotlib's own keys include S for saving and the arrows for its view history.
        canvas.mpl_disconnect(getattr(canvas.manager, "key_press_handler_id", 0))
        canvas.mpl_connect("key_press_event", self._on_key)
        canvas.mpl_connect("key_release_event", self._on_key)
        canvas.mpl_connect("figure_leave_event", lambda _: self._held.clear())

    def restart(self) -> None:
        self.world = World(self._scenario)
        self._held: set[str] = set()
        self._steering = np.zeros(2)
        self._news, self._blow_speed = "", 0.0

    def _on_key(self, event: Any) -> None:
        key = (event.key or "").lower().rpartition("+")[2]
        if event.name == "key_release_event":
            self._held.discard(key)
        elif key in _KEYS:
            self._held.add(key)
        elif key == "r":
            self.restart()
        elif key in ("q", "escape"):
            pyplot.close(self.figure)

    def _steer(self) -> None:
        steering = np.sign(np.reshape([_KEYS[key] for key in self._held], (-1, 2)).sum(0))
        if np.array_equal(steering, self._steering):
            return
        self._steering, way = steering, np.zeros(3)
        way[self._plane] = self._signs * steering
        if self._path:
            here = self.world.positions[self._index]
            self.world.set_target(self._name, here + _FAR_AHEAD * self._path["speed"] * way)
        else:
            self.world.set_thrust(self._name, self._force * way)

    def tick(self, elapsed_seconds: float) -> None:
        self._steer()
        world, unit = self.world, self._units["velocity"]
        speed = float(np.linalg.norm(world.velocities[self._index]))
        try:
            events = world.advance(elapsed_seconds)
        except IntegrationError as error:
            events, self._news = [], error.cause
        blows = [e for e in events if e.kind == "collision" and self._name in e.bodies]
        # The bounces that follow a landing are no news.
        if blows and (speed > self._blow_speed or not self._news):
            other = next(name for name in blows[0].bodies if name != self._name)
            self._news = f"touched {shortened(other)} at {speed:.1f} {unit}"
        self._blow_speed = speed if blows else self._blow_speed * (not self._steering.any())

        positions = world.interpolated_positions
        self._shapes.move_to(positions)
        here = positions[self._index, self._plane]
        tail = here - 0.04 * abs(self._ax.viewLim.height) * self._signs * self._steering
        self._flame.set_data(*np.transpose([here, tail]))
        self._flame.set_visible(bool(self._steering.any()) and not self._path)
        self._readout.set_text(f"t = {world.time:.1f}   speed {speed:.1f} {unit}\n{self._news}")
        if blows:
            find_fonts(self._readout)
        self._follow(here)
        self._show()

    def _on_draw(self, event: Any) -> None:
        if self._moving:
            self._background = event.canvas.copy_from_bbox(self.figure.bbox)
            for artist in self._moving:
                self._ax.draw_artist(artist)

    def _show(self) -> None:
        canvas: Any = self.figure.canvas
        if self._background is None:
            canvas.draw_idle()
            return
        canvas.restore_region(self._background)
        for artist in self._moving:
            self._ax.draw_artist(artist)
        canvas.blit()

    def _follow(self, point: Any) -> None:
        """When the body reaches the edge of the view, move the view to have it in the middle."""
        limits = self._ax.viewLim.get_points().copy()
        low, high = np.sort(limits, axis=0)
        margin = 0.03 * (high - low)
        is_out = (point < low + margin) | (point > high - margin)
        if is_out.any():
            shift = is_out * (point - (low + high) / 2)
            self._ax.set(xlim=limits[:, 0] + shift[0], ylim=limits[:, 1] + shift[1])
            self._background = None


def can_open_window() -> bool:
    try:
        canvas = pyplot.figure().canvas
    except ImportError:
        return False
    pyplot.close(canvas.figure)
    return canvas.required_interactive_framework is not None


def play(game: Game) -> None:
    """Returns when the window is closed."""
    latest = time.perf_counter()

    def tick() -> None:
        nonlocal latest
        elapsed, latest = time.perf_counter() - latest, time.perf_counter()
        game.tick(elapsed)

    timer = game.figure.canvas.new_timer(_FRAME_MILLISECONDS, [(tick, (), {})])
    game.figure.canvas.mpl_connect("close_event", lambda _: timer.stop())
    timer.start()
    pyplot.show()
