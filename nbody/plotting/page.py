"""A run as one HTML file, with a 3-D view to rotate, play and scrub. It needs no network."""

import base64
import html
import json
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from nbody.arrays import Array
from nbody.modes.uniform.geometry import GROUND, obstacles, up_axis, up_sign
from nbody.plotting.events import by_kind
from nbody.plotting.files import check_extra, check_file, replacing
from nbody.plotting.scenery import EARTH, WALL
from nbody.plotting.stage import Actor, Stage
from nbody.plotting.style import shortened, title_of
from nbody.plotting.subject import Subject
from nbody.storage.run import RunData, setup_of

# What a browser redraws smoothly, and what keeps the file to some megabytes.
_MOMENTS = 600
_MOST_POINTS = 10_000
_MOST_CROWD_STATES = 1_000_000
_MOST_TRACK_POINTS = 40_000
_TRAIL_SHARE = 0.15
_FAR = 1000  # in sizes of the view
# Plotly draws these from a font, and its "x" is an emoji that many systems lack.
_SYMBOLS = ("circle-open", "diamond-open", "square-open", "cross", "diamond", "square")


def check_page_file(path: Path) -> None:
    check_file(path, ("html", "htm"), ".html")
    check_extra("plotly", "view", "the 3-D view")


def write_page(run: RunData, path: Path, options: Mapping[str, Any]) -> None:
    check_page_file(path)
    from plotly.offline import get_plotlyjs

    subject = Subject.of(run, options, is_moving=True)
    page = _Page(Stage(subject, subject.theme, is_moving=True))
    here = files(__package__)
    text = Template(here.joinpath("page.html").read_text("utf-8")).substitute(
        subject.theme._asdict(),
        accent=subject.theme.colors[1],
        title=html.escape(title_of(run) or "nbody"),
        caption=html.escape(page.caption),
        # With no `<` in it, no name can end the script that holds it.
        data=json.dumps(page.data(), allow_nan=False).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
        player=here.joinpath("page.js").read_text("utf-8"),
    )
    with replacing(path) as partial:
        partial.write_text(text, "utf-8")


def _plain(text: str) -> str:
    """Plotly reads tags and entities in its labels."""
    return html.escape(text, quote=False)


def _encoded(values: Array) -> str:
    return base64.b64encode(values.astype("<f4").tobytes()).decode()


class _Page:
    def __init__(self, stage: Stage) -> None:
        self._stage, subject = stage, stage.subject
        middle, size = stage.bounds(np.eye(3))
        size = np.maximum(size, size.max() / 5)
        # A browser draws in single precision, which has too few digits for a far origin.
        digits = -int(np.floor(np.log10(size.max())))
        self._offset = np.where(np.abs(middle) > _FAR * size.max(), middle.round(digits), 0)
        self._box = np.array([middle - size / 2, middle + size / 2]) - self._offset

        count = len(stage.crowd)
        # At random, since a model or a file may list its bodies in some order.
        sample = np.sort(np.random.default_rng(0).permutation(count)[:_MOST_POINTS])
        self._crowd = stage.crowd = stage.crowd.sample(sample)
        moments = min(_MOMENTS, _MOST_CROWD_STATES // max(len(sample), 1))
        wanted = subject.even_places(moments + 1)
        self._places = np.unique([stage.shown_place(place) for place in wanted])
        sampled = f"{_MOST_POINTS:,} of {count:,} bodies, picked at random" * (count > _MOST_POINTS)
        self.caption = "; ".join(filter(None, [stage.caption, sampled]))

    def _packed(self, points: Array) -> str:
        return _encoded(points - self._offset)

    def data(self) -> dict[str, Any]:
        subject, places = self._stage.subject, self._places
        times = subject.time_at(places)
        return {
            "places": places.tolist(),
            "trail": _TRAIL_SHARE * self._stage.last,
            "clocks": [subject.clock(time, _MOMENTS) for time in times],
            "actors": [self._actor(actor) for actor in self._stage.actors],
            "groups": list(self._groups()),
            "events": list(self._events()),
            "scenery": list(self._scenery()) if subject.mode.has_scenery else [],
            "layout": self._layout(),
        }

    def _actor(self, actor: Actor) -> dict[str, Any]:
        track, masses = actor.track, setup_of(self._stage.subject.run).bodies.masses
        places, curve = track.places, track.curve
        loose = track.frames[track.is_loose]
        # Thinning a curve would cut its corners, so one that is too long is shown only as a trail.
        is_whole = len(places) <= _MOST_TRACK_POINTS
        return {
            "name": _plain(shortened(actor.name)),
            "color": actor.color,
            "size": 4.5 + 5 * float(np.cbrt(masses[actor.body] / (masses.max() or 1))),
            "path": self._packed(track.at(self._places)),
            "curve": self._packed(curve),
            "places": _encoded(places),
            "isWhole": is_whole,
            "loose": self._packed(loose[:: len(loose) // _MOST_POINTS + 1]),
        }

    def _groups(self) -> Iterator[dict[str, Any]]:
        crowd = self._crowd
        if not len(crowd):
            return
        points = np.array([crowd.at(place) for place in self._places.tolist()])
        size = float(np.clip(25 / len(crowd) ** 0.33, 1.2, 4))
        colors, labels = crowd.colors(self._stage.theme), crowd.labels()
        for members, color, label in zip(crowd.groups.values(), colors, labels, strict=True):
            path = self._packed(points[:, members])
            yield {"name": _plain(label), "color": color, "size": size, "path": path}

    def _events(self) -> Iterator[dict[str, Any]]:
        stage, subject = self._stage, self._stage.subject
        kinds = by_kind(stage.events)
        for rank, (kind, places) in enumerate(stage.event_places.items()):
            yield {
                "name": kind,
                "symbol": _SYMBOLS[rank % len(_SYMBOLS)],
                "color": stage.theme.ink,
                "places": places.tolist(),
                "points": self._packed(np.array([subject.position_of(e) for e in kinds[kind]])),
                "notes": [
                    _plain(f"{kind}: {' and '.join(e.bodies)}, {subject.clock(e.time, 10**5)}")
                    for e in kinds[kind]
                ],
            }

    def _scenery(self) -> Iterator[dict[str, Any]]:
        """A box is the hull of its corners. A face on the edge of the view would flicker."""
        inside = self._box + 0.002 * (self._box[::-1] - self._box)
        for name, box in obstacles(self._stage.subject.settings).items():
            corners = np.meshgrid(*np.clip(box - self._offset, *inside).T)
            yield {
                "type": "mesh3d",
                **{
                    axis: values.ravel().tolist()
                    for axis, values in zip("xyz", corners, strict=True)
                },
                "alphahull": 0,
                "color": EARTH if name == GROUND else WALL,
                "opacity": 0.45,
                "flatshading": True,
                "hoverinfo": "skip",
            }

    def _layout(self) -> dict[str, Any]:
        stage, theme, subject = self._stage, self._stage.theme, self._stage.subject
        size = self._box[1] - self._box[0]
        look: dict[str, Any] = {
            "color": theme.muted,
            "gridcolor": theme.grid,
            "zerolinecolor": theme.grid,
        }
        look |= {"showbackground": False, "showspikes": False}
        axes = {
            f"{axis}axis": {
                "title": {
                    "text": _plain(stage.axis_label(axis + f" {-offset:+.15g}" * bool(offset)))
                },
                "range": ends,
                **look,
            }
            for axis, ends, offset in zip("xyz", self._box.T.tolist(), self._offset, strict=True)
        }
        up, eye = np.eye(3)[2], stage.slant + np.array([0, 0, 0.15])
        if subject.mode.has_scenery or (subject.view.plane and not stage.is_3d):
            across, up, out = stage.basis
            if subject.mode.has_scenery and up[up_axis(subject.settings["gravity"])]:
                up, out = (v * up_sign(subject.settings["gravity"]) for v in (up, out))
            eye = out + 0.15 * (across + up) * subject.mode.has_scenery
        ratios = size / size.max()
        distance = 1.15 * np.linalg.norm(ratios) + 0.1
        return {
            "paper_bgcolor": theme.paper,
            "font": {"color": theme.ink, "family": "system-ui, sans-serif"},
            "margin": dict.fromkeys("lrtb", 0),
            "showlegend": True,
            "legend": {
                "x": 0.99,
                "xanchor": "right",
                "y": 0.93,
                "tracegroupgap": 0,
                "itemsizing": "constant",
            },
            "hoverlabel": {"namelength": -1},
            "scene": {
                **axes,
                "aspectmode": "manual",
                "aspectratio": _vector(ratios),
                "dragmode": "turntable" if up[2] == 1 else "orbit",
                "camera": {"eye": _vector(distance * eye), "up": _vector(up)},
            },
        }


def _vector(values: Array) -> dict[str, float]:
    return dict(zip("xyz", values.tolist(), strict=True))
