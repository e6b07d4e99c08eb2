"""Height and speed against time."""

from collections.abc import Callable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from nbody.plotting.events import mark_events
from nbody.plotting.scenery import draw_ground
from nbody.plotting.style import COLORS, add_legend, label_axes, line_style, shortened, with_unit
from nbody.plotting.tracks import Array
from nbody.plotting.trajectory import path_of
from nbody.results.records import Event
from nbody.results.run import Run, setup_of
from nbody.scenario.uniform.geometry import up_axis


def draw_height(run: Run, ax: Axes, around: str | None) -> None:
    settings = setup_of(run).settings
    up = up_axis(settings["gravity"])

    def heights(name: str) -> tuple[Array, Array]:
        times, positions = path_of(run, name)
        return times, positions[:, up]

    _draw_curves(run, ax, heights, with_unit("height", run, "length"))
    draw_ground(ax, settings)


def draw_speed(run: Run, ax: Axes, around: str | None) -> None:
    def speeds(name: str) -> tuple[Array, Array]:
        velocities = run[name].velocities - (run[around].velocities if around else 0)
        return run.times, np.linalg.norm(velocities, axis=1)

    label = f"speed relative to {shortened(around)}" if around else "speed"
    _draw_curves(run, ax, speeds, with_unit(label, run, "velocity"))


def _draw_curves(
    run: Run, ax: Axes, curve_of: Callable[[str], tuple[Array, Array]], label: str
) -> None:
    curves = {name: curve_of(name) for name in run.names[: len(COLORS)]}
    entries: list[tuple[Artist, str]] = []
    for (name, curve), color in zip(curves.items(), COLORS, strict=False):
        (line,) = ax.plot(*curve, color=color, **line_style(run))
        entries.append((line, name))
    events = [event for event in run.events if event.bodies[0] in curves]

    def place(event: Event) -> tuple[float, float]:
        """At the latest value up to the event, since a speed jumps there."""
        times, values = curves[event.bodies[0]]
        return event.time, values[max(int(np.searchsorted(times, event.time, "right")) - 1, 0)]

    entries += mark_events(ax, events, place)
    label_axes(ax, with_unit("time", run, "time"), label)
    add_legend(ax, entries)
    if len(curves) < len(run.names):
        ax.get_legend().set_title(f"first {len(curves)} of {len(run.names):,}")  # type: ignore[union-attr]
