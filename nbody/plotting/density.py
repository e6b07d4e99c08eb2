"""A point cloud as an image of its surface density."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgb
from numpy.typing import NDArray

from nbody.arrays import Array
from nbody.plotting.scene import Scene
from nbody.plotting.style import DARK, label_axes, unit_after

_PIXELS_ACROSS = 640
# In pixels. Each body is spread over the narrowest of these that holds enough neighbours.
_WIDTHS = (0.7, 1.4, 2.8, 5.6)
_NEIGHBORS = 6
_MOST_DECADES = 4.5


class DensityImage:
    """The scale of its colours is fixed, so that it means the same all through an animation."""

    def __init__(self, ax: Axes, scene: Scene) -> None:
        self._ax, self._scene = ax, scene
        cloud, theme = scene.cloud, scene.theme
        self._corner, size = ax.viewLim.min, np.array(ax.viewLim.size)
        self._shape = np.ceil(_PIXELS_ACROSS * size / size.max()).astype(int)
        self._pixel = size / self._shape
        # Test particles would be invisible by mass.
        self._is_by_mass = bool(scene.subject.masses_at(0, cloud.bodies).all())
        self._tints = np.array([to_rgb(color) for color in cloud.colors(theme)])

        totals = np.array([self._densities(row).sum(0) for row in scene.rows])
        filled = totals[totals > 0] if totals.any() else np.ones(1)
        top = np.quantile(filled, 0.9998)
        lone = np.median(self._weights(0)) / self._pixel.prod() / (2 * np.pi * _WIDTHS[-1] ** 2)
        self._norm = LogNorm(np.clip(lone / 2, top / 10**_MOST_DECADES, top / 10), top, clip=True)
        if len(self._tints) > 1:
            shades = list(self._tinted(np.linspace(0, 1, 32)[:, None], np.full(3, 0.6)))
        else:
            ramp = colormaps["inferno" if theme is DARK else "magma_r"](np.linspace(0.1, 1, 10))
            shades = [theme.paper, *ramp]
        self._colors = LinearSegmentedColormap.from_list("density", shades)
        extent = (*ax.get_xlim(), *ax.get_ylim())
        self._image = ax.imshow(
            np.zeros((1, 1, 4)), extent=extent, origin="lower", interpolation="bilinear", zorder=0
        )

    def _weights(self, row: int) -> Array:
        cloud = self._scene.cloud
        if self._is_by_mass:
            return self._scene.subject.masses_at(row, cloud.bodies)
        return np.ones(len(cloud))

    def _densities(self, place: float) -> Array:
        """(groups, up, across)"""
        cloud = self._scene.cloud
        cells = (self._scene.project(cloud.at(place)) - self._corner) / self._pixel
        is_inside = ((cells >= 0) & (cells < self._shape)).all(1)
        weights, images = self._weights(int(place)), []
        for members in cloud.groups.values():
            inside = members[is_inside[members]]
            flat = cells[inside].astype(np.intp) @ [1, self._shape[0]]
            counts, sums = (
                np.bincount(flat, each, self._shape.prod()).reshape(self._shape[::-1])
                for each in (None, weights[inside])
            )
            images.append(_smoothed(counts, sums))
        return np.array(images) / float(self._pixel.prod())

    def show(self, place: float) -> None:
        densities = self._densities(place)
        total = densities.sum(0)
        level = np.asarray(self._norm(np.maximum(total, 1e-300)))[..., None]
        if len(self._tints) == 1:
            colors = self._colors(level[..., 0])[..., :3]
        else:
            # The hue says whose bodies they are, and the strength how many.
            tint = np.moveaxis(densities / np.maximum(total, 1e-300), 0, -1) @ self._tints
            colors = self._tinted(level, tint)
        self._image.set_data((255 * colors).round().astype(np.uint8))

    def _tinted(self, level: Array, tint: Array) -> Array:
        """From the paper, through the tint, to the ink."""
        paper, ink = (np.array(to_rgb(c)) for c in (self._scene.theme.paper, self._scene.theme.ink))
        colors = paper + (tint - paper) * np.minimum(level / 0.7, 1) ** 1.4
        return np.asarray(colors + (ink - colors) * np.clip((level - 0.6) / 0.4, 0, 1) ** 1.5)

    def add_scale(self) -> None:
        run = self._scene.subject.run
        mass, length = (unit_after(run, quantity).strip() for quantity in ("mass", "length"))
        label = "mass per area" if self._is_by_mass else "bodies per area"
        if length:
            label += f" ({mass if self._is_by_mass else 1}/{length}²)"
        place = self._ax.inset_axes((1.04, 0, 0.03, 0.5), facecolor=self._ax.get_facecolor())
        self._ax.figure.colorbar(ScalarMappable(self._norm, self._colors), cax=place)
        label_axes(place, "", label)
        place.grid(False)
        place.tick_params(which="minor", labelright=False)


def _smoothed(counts: NDArray[Any], sums: NDArray[Any]) -> Array:
    """Sharp where bodies are many, and soft where they are few. The total stays the same."""
    from scipy.ndimage import gaussian_filter, uniform_filter

    nearby = uniform_filter(counts.astype(np.float32), 9)
    limits = [np.inf, *(_NEIGHBORS / (2 * np.pi * width**2) for width in _WIDTHS[:-1]), -np.inf]
    image = np.zeros(sums.shape)
    for width, (high, low) in zip(_WIDTHS, pairwise(limits), strict=True):
        image += gaussian_filter(sums * ((low <= nearby) & (nearby < high)), width, truncate=3)
    return image
