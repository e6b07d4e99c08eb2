"""Writing pictures, so that a failed write leaves an older file as it was."""

from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path

from matplotlib import rc_context
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from nbody.errors import CannotPlot
from nbody.storage.destination import check_writable, replacing


def format_of(path: Path) -> str:
    return path.suffix[1:].lower()


def check_file(path: Path, formats: Collection[str], endings: str) -> None:
    """Raises CannotPlot for a name that gives no format, and OSError if it cannot be written."""
    if format_of(path) not in formats:
        raise CannotPlot(f"{path}: the name must end in {endings}")
    check_writable(path, force=True)


def check_picture_file(path: Path) -> None:
    # Matplotlib lists pgf, which needs a TeX installation, and raw, which nothing opens.
    formats = FigureCanvasBase.get_supported_filetypes().keys() - {"pgf", "raw", "rgba"}
    check_file(path, formats, "a format such as .png, .svg or .pdf")


def check_extra(module: str, extra: str, purpose: str) -> None:
    if not find_spec(module):
        package = module.replace("_", "-")
        raise CannotPlot(f'{purpose} needs {package}: pip install "nbody-hermite[{extra}]"')


def save_figure(figure: Figure, path: Path) -> None:
    # Text stays text, which can be searched and edited.
    with replacing(path) as partial, rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(partial, format=format_of(path), dpi=150, bbox_inches="tight")
