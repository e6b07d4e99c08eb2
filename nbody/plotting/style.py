"""The look that all pictures share, and labels that show users' text as it was typed."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from nbody.results.run import Run, setup_of

FIGURE: dict[str, Any] = {"figsize": (7.2, 5.6), "layout": "constrained"}

# Safe for colour-blind readers: Okabe and Ito's palette without its yellow, then Paul Tol's.
COLORS = (
    "#E69F00",
    "#0072B2",
    "#009E73",
    "#D55E00",
    "#56B4E9",
    "#CC79A7",
    "#000000",
    "#882255",
    "#999933",
    "#332288",
    "#888888",
    "#44AA99",
)
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_LABEL = 28
_FRAMES_FOR_A_LINE = 30


class CannotPlot(ValueError):
    """The run has nothing of the kind to show."""


def shortened(text: str, length: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def with_unit(label: str, run: Run, quantity: str) -> str:
    return label_in(setup_of(run).units[quantity], label)


def label_in(unit: str, label: str) -> str:
    return label if unit.startswith("nbody") else f"{label} ({unit})"


def line_style(run: Run) -> dict[str, Any]:
    """Straight lines between a few frames would show a path that was never taken."""
    is_smooth = len(run.times) >= _FRAMES_FOR_A_LINE
    return {"linewidth": 1.3} if is_smooth else {"linestyle": "", "marker": "."}


def set_title(ax: Axes, run: Run) -> None:
    title = shortened(setup_of(run).settings.get("name", ""), 120)
    if run.status in ("failed", "interrupted"):
        title = f"{title} ({run.status} after t = {run.times[-1]:.6g})".strip()
    ax.set_title(textwrap.fill(title, 60), **PLAIN_TEXT)


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **PLAIN_TEXT)
    ax.set_ylabel(y, **PLAIN_TEXT)
    ax.grid(color="0.92")
    ax.set_axisbelow(True)


def add_legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    # Labels are set afterwards, since matplotlib may drop one that starts with an underscore.
    legend = ax.legend(
        [handle for handle, _ in entries],
        ["label"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        borderaxespad=0,
        frameon=False,
    )
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=shortened(label), **PLAIN_TEXT)
