"""Where the bodies went: tracks for a few, and the last positions of a crowd."""

import numpy as np
from matplotlib.axes import Axes

from nbody.arrays import Array
from nbody.plotting.events import mark_events
from nbody.plotting.renderer import Renderer
from nbody.plotting.stage import Actor, Stage
from nbody.plotting.style import PLAIN_TEXT, add_legend, label_axes, shortened, theme_of
from nbody.plotting.subject import Subject
from nbody.storage.run import setup_of

_FAINTEST = 0.6
# An orbit that stays within this share of the view gets a close-up.
_TOO_SMALL = 0.04
_MOST_ENTRIES_OVER_A_CLOSE_UP = 12


def draw(subject: Subject, ax: Axes) -> None:
    stage = Stage(subject, theme_of(ax))
    close = None if subject.mode.has_scenery or stage.is_dense else _close_up(stage)
    # A flat scene gets a flat picture, unless that would be a mere strip.
    renderer = _draw_stage(
        ax, stage, (0.6, 3) if subject.mode.has_scenery else (1, 1.1 if close else 1.7)
    )
    entries = renderer.legend_entries(stage.last)
    entries += mark_events(ax, stage.events, lambda e: _if_seen(ax, stage.point_of(e)))
    if stage.is_3d:
        label_axes(ax, stage.caption, "")
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
    else:
        x, y = stage.axis_labels
        label_axes(ax, f"{x}\n{subject.reference.remark}".strip(), y)
        _shorten_ticks(ax, 9)
    add_legend(ax, entries, subject.clock(subject.times[-1], 100))
    if renderer.density:
        ax.grid(False)
        renderer.density.add_scale()
    elif close and len(entries) <= _MOST_ENTRIES_OVER_A_CLOSE_UP:
        _add_close_up(ax, stage, close)


def _shorten_ticks(ax: Axes, ticks: int) -> None:
    """Long numbers would run into each other."""
    ax.ticklabel_format(scilimits=(-3, 5), useMathText=True)
    ax.locator_params(nbins=ticks, steps=[1, 2, 5, 10])


def _if_seen(ax: Axes, point: Array) -> Array:
    return point if ax.viewLim.contains(*point) else np.nan * point


def _draw_stage(ax: Axes, stage: Stage, shapes: tuple[float, float]) -> Renderer:
    """`shapes` are the least and the most that the width may be, in heights."""
    renderer = Renderer(ax, stage)
    width, height = renderer.size
    size = np.array([max(width, shapes[0] * height), max(height, width / shapes[1])])
    renderer.build(renderer.middle, size)
    renderer.show(stage.last, 0, 1 if stage.subject.mode.has_scenery else _FAINTEST)
    return renderer


def _close_up(stage: Stage) -> Stage | None:
    """Of the body with the most satellites that the main picture is too wide to show."""
    subject, width = stage.subject, stage.bounds(stage.basis[:2])[1].max()
    masses = setup_of(subject.run).bodies.masses

    def satellites(host: Actor) -> list[Actor]:
        # A satellite's track is harder to tell from that of a host that moves.
        travel = np.fmax.reduce(np.linalg.norm(host.track.frames - host.track.frames[0], axis=1))
        return [
            actor
            for actor in stage.actors
            if (masses[actor.body], host.body) < (masses[host.body], actor.body)
            and 0 < _farthest(actor, host) < _TOO_SMALL * (width + min(travel, width))
        ]

    host = max(stage.actors, key=lambda actor: len(satellites(actor)), default=None)
    if host is None or not satellites(host) or subject.view.stretch:
        return None
    names = [actor.name for actor in satellites(host)]
    plane = None if stage.is_3d else subject.view.plane
    keys = {"bodies": names, "around": [host.name], "width": None, "plane": plane}
    close = Stage(Subject(subject.run, subject.view.model_copy(update=keys)), stage.theme)
    colors = {actor.body: actor.color for actor in stage.actors}
    close.actors = [actor._replace(color=colors[actor.body]) for actor in close.actors]
    return close


def _add_close_up(ax: Axes, stage: Stage, close: Stage) -> None:
    inset = ax.inset_axes((1.05, 0, 0.3, 0.3), facecolor=ax.get_facecolor(), anchor="SW")
    _draw_stage(inset, close, (1, 1))
    label_axes(inset, "", "")
    inset.tick_params(labelsize="x-small", left=False, labelleft=False)
    _shorten_ticks(inset, 4)
    inset.yaxis.get_offset_text().set_visible(False)
    inset.xaxis.get_offset_text().set_fontsize("x-small")
    plane_name = "".join("xyz"[axis] for axis in close.axes or ())
    label = f"around {shortened(close.subject.reference.name, 12)}"
    if close.axes != stage.axes:
        label += f", {plane_name}"
    inset.set_title(label, fontsize="small", color=stage.theme.muted, pad=3, **PLAIN_TEXT)


def _farthest(actor: Actor, host: Actor) -> float:
    distances = np.linalg.norm(actor.track.frames - host.track.frames, axis=1)
    return float(np.fmax.reduce(distances))
