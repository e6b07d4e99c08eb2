"""The performance page's picture of time against error."""

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from benchmarks import page
from benchmarks.common import Trial

PATH = page.PATH.parent / "images" / "work_precision.png"


def draw(curves: dict[str, list[Trial]], ours: list[str], title: str, bound: float) -> None:
    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, trials in curves.items():
        _, errors, seconds = zip(*trials, strict=True)
        style, label = ("o-", f"nbody, {name}") if name in ours else ("s--", name)
        axes.loglog(errors, seconds, style, label=label, markersize=4)
    axes.axvline(bound, color="0.5", linewidth=0.8)
    axes.invert_xaxis()
    axes.set(title=title, xlabel="Relative energy error at the end", ylabel="Seconds on one thread")
    axes.yaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=FormatStrFormatter("%g"),
        minor_formatter=NullFormatter(),
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(PATH, dpi=110)
