"""The pictures of an animation: a scene with a title, a clock, a legend, a scale and a bar."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from nbody.modes.uniform.geometry import up_sign
from nbody.plotting.events import mark_events
from nbody.plotting.fonts import find_fonts
from nbody.plotting.renderer import Renderer
from nbody.plotting.scene import Scene
from nbody.plotting.style import PLAIN_TEXT, add_legend, shortened, title_of, unit_after

Pixels = NDArray[np.uint8]

_INCHES = np.array([7.2, 5.4])
# In inches, what the writing takes from the scene: left, bottom, right and top.
_BORDERS = np.array([0.2, 0.45, 0.2, 0.5])
_EDGE = 0.025


class Film:
    def __init__(self, scene: Scene, resolution: int, count: int) -> None:
        self._scene, self._count = scene, count
        theme, subject = scene.theme, scene.subject
        # Video wants an even number of pixels each way.
        self.size = 2 * round(resolution * _INCHES[0] / _INCHES[1] / 2), 2 * round(resolution / 2)
        dpi = self.size[1] / _INCHES[1]
        inches = (np.array(self.size) + 1e-3) / dpi
        self._figure = Figure(tuple(inches), dpi, facecolor=theme.paper)
        self._figure.set_layout_engine("none")
        canvas: Any = FigureCanvasAgg(self._figure)
        self._canvas = canvas
        self._ax = ax = self._figure.add_axes((0, 0, 1, 1), facecolor=theme.paper)
        ax.set_axis_off()

        self._renderer = renderer = Renderer(ax, scene)
        marks = mark_events(ax, scene.events, scene.point_of)
        self._marks = [(line, np.array(line.get_xydata()), label) for line, label in marks]
        corner = {"loc": "upper right", "bbox_to_anchor": (1 - _EDGE / 2, 0.92)}
        legend = add_legend(ax, [*renderer.legend_entries(), *marks], None, fontsize=9, **corner)
        title = self._text(_EDGE, 0.95, shortened(title_of(subject.run), 48), 13, theme.ink)
        remark = self._text(1 - _EDGE, 0.04, scene.caption, 8, theme.muted, "right")
        find_fonts(self._figure)
        borders = _BORDERS + np.array([0, 0, legend.get_window_extent().width / dpi, 0])
        scale = (renderer.size / (inches - borders[:2] - borders[2:])).max()
        # With room to spare, the scene is in the middle of the picture.
        spare = inches - borders[:2] - borders[2:] - renderer.size / scale
        shift = np.maximum(borders[2:] - borders[:2] - spare * [1, 0], [0, -np.inf]) / 2
        if subject.settings.get("ground") is not None:
            # The sky has the room, not the earth.
            shift[1] += 0.4 * spare[1]
            shift[1] *= up_sign(subject.settings["gravity"])
        renderer.build(renderer.middle + scale * shift, scale * inches)

        self._clock = self._text(1 - _EDGE, 0.95, "", 11, theme.ink, "right")
        self._clock.set_fontfamily("monospace")
        self._bar = self._line([0, 0], [0, 0], theme.colors[1], 6)
        self._moving = [*renderer.moving, *(line for line, _ in marks), self._clock, self._bar]
        self._draw_once([title, legend, remark, *([] if scene.is_3d else self._scale_bar())])

    def _draw_once(self, writing: list[Artist]) -> None:
        """What stays the same, behind what moves and in front. Text is slow to draw."""
        for artist in *self._moving, *writing:
            artist.set_visible(False)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(self._figure.bbox)
        self._canvas.get_renderer().clear()
        for artist in *self._moving, *writing:
            artist.set_visible(True)
        for artist in writing:
            self._figure.draw_artist(artist)
        layer = np.asarray(self._canvas.buffer_rgba())
        self._inked = np.nonzero(layer[..., 3])
        self._ink, self._opacity = layer[self._inked][:, :3], layer[self._inked][:, 3:] / 255

    def _text(
        self, x: float, y: float, text: str, size: int, color: str, side: str = "left"
    ) -> Text:
        return self._figure.text(
            x, y, text, size=size, color=color, ha=side, va="center", **PLAIN_TEXT
        )

    def _line(self, x: list[float], y: list[float], color: str, width: float) -> Line2D:
        line = Line2D(x, y, color=color, linewidth=width, solid_capstyle="butt")
        self._figure.add_artist(line)
        return line

    def _scale_bar(self) -> list[Text | Line2D]:
        scene, across = self._scene, self._ax.viewLim.width
        length = MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(0, across)[1]
        end, color = _EDGE + length / across, scene.theme.muted
        label = f"{length:,g}{unit_after(scene.subject.run, 'length')}"
        return [
            self._line([_EDGE, end], [0.04, 0.04], color, 1.5),
            self._text(end + 0.01, 0.04, label, 9, color),
        ]

    def picture(self, place: float, trail: float) -> Pixels:
        """At that place among the frames, with trails that long in time."""
        subject = self._scene.subject
        (first, last), time = subject.times[[0, -1]], subject.time_at(place)
        self._renderer.show(place, subject.place_of(time - np.sign(last - first) * trail), 0)
        for line, points, label in self._marks:
            line.set_data(*points[self._scene.event_places[label] <= place].T)
        self._clock.set_text(subject.clock(time, self._count))
        self._bar.set_xdata([0, (time - first) / (last - first)])
        self._canvas.restore_region(self._background)
        for artist in self._moving:
            self._figure.draw_artist(artist)
        pixels: Pixels = np.asarray(self._canvas.buffer_rgba())[..., :3].copy()
        pixels[self._inked] = self._opacity * self._ink + (1 - self._opacity) * pixels[self._inked]
        return pixels
