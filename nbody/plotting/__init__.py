"""Pictures of a run. A new kind is a file with a function `draw`, added to KINDS."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from nbody.plotting import energy, orbits
from nbody.plotting.style import FIGURE, set_title
from nbody.results.destination import Destination, check_writable
from nbody.results.run import Run

KINDS: dict[str, Callable[[Run, Axes, str | None], None]] = {
    "orbits": orbits.draw,
    "energy": energy.draw,
}


def plot(run: Run, kind: str, ax: Axes | None, around: str | None) -> Axes:
    if not len(run.times):
        raise ValueError("this run has no frames to plot")
    if around is not None:
        run[around]  # raises before there is an empty figure to leave behind
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(**FIGURE).add_subplot()
    KINDS[kind](run, ax, around)
    set_title(ax, run)
    return ax


def check_picture_file(path: Path) -> None:
    """Raises ValueError for a name that gives no format, and OSError if it cannot be written."""
    # Matplotlib lists pgf, which needs a TeX installation, and raw, which nothing opens.
    formats = FigureCanvasBase.get_supported_filetypes().keys() - {"pgf", "raw", "rgba"}
    if path.suffix[1:].lower() not in formats:
        raise ValueError(
            f"{path}: a picture's name must end in a format such as .png, .svg or .pdf"
        )
    check_writable(path, force=True)


def save_plot(run: Run, kind: str, path: Path, around: str | None = None) -> None:
    """Needs no display."""
    figure = Figure(**FIGURE)
    plot(run, kind, figure.add_subplot(), around)
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    with closing(Destination(path, force=True)) as destination:
        try:
            figure.savefig(destination.partial, format=path.suffix[1:].lower(), dpi=150)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
        destination.publish()
