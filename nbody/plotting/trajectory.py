"""A uniform run from the side: tracks, events, and the scene at the last frame."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from nbody.plotting.events import mark_events
from nbody.plotting.scenery import Shapes, draw_obstacles, side_view
from nbody.plotting.style import COLORS, add_legend, label_axes, line_style, with_unit
from nbody.plotting.tracks import Array
from nbody.results.run import Run, read, setup_of


def path_of(run: Run, name: str) -> tuple[Array, Array]:
    """Times and positions: the frames, and the events between them, where a track has corners."""
    own = [event for event in run.events if event.bodies[0] == name]
    times = np.concatenate([run.times, [event.time for event in own]])
    positions = np.concatenate(
        [run[name].positions, np.reshape([e.position for e in own], (-1, 3))]
    )
    order = np.argsort(times, kind="stable")
    return times[order], positions[order]


def draw(run: Run, ax: Axes, around: str | None) -> None:
    setup, last = setup_of(run), read(run, "position", -1)
    is_few = len(run.names) <= len(COLORS)
    tracks = {name: path_of(run, name)[1] for name in (run.names if is_few else [])}
    plane = side_view(setup.settings, np.concatenate([last, *tracks.values()]))

    entries: list[tuple[Artist, str]] = []
    for (name, track), color in zip(tracks.items(), COLORS, strict=False):
        (line,) = ax.plot(*track[:, plane].T, color=color, **line_style(run))
        entries.append((line, name))
    ax.update_datalim(Shapes(ax, setup.bodies, plane).move_to(last))
    draw_obstacles(ax, setup.settings, plane)
    if is_few:
        entries += mark_events(ax, run.events, lambda event: [event.position[k] for k in plane])
        add_legend(ax, entries)
    # A flat scene gets a flat picture, unless that would be a mere strip.
    width, height = ax.dataLim.size
    ax.set_aspect("equal", adjustable="box" if width / 6 < height < 3 * width else "datalim")
    ax.autoscale_view()
    label_axes(ax, *(with_unit("xyz"[axis], run, "length") for axis in plane))
