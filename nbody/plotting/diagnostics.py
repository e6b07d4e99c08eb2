"""How far to trust a run: its errors in the conserved quantities, and its chaos."""

import numpy as np
from matplotlib.axes import Axes

from nbody.errors import CannotPlot
from nbody.plotting.curves import LEAST_ERROR, label_against_time, marker_for
from nbody.plotting.reference import as_slice
from nbody.plotting.style import Entries, add_legend, theme_of
from nbody.plotting.subject import Subject


def draw_errors(subject: Subject, ax: Axes) -> None:
    run, colors = subject.run, theme_of(ax).colors
    curves = {
        "energy": (run.energy_error, colors[3]),
        "momentum": (run.momentum_error, colors[1]),
        "angular momentum": (run.angular_momentum_error, colors[6]),
    }
    curves = {label: curve for label, curve in curves.items() if not np.isnan(curve[0]).all()}
    if not curves:
        raise CannotPlot(
            "this run has no energy error: drag, thrust, paths or bounces change its energy"
        )
    shown, marker = _after_the_first(subject), marker_for(len(subject.span))
    entries: Entries = []
    for rank, (label, (errors, color)) in enumerate(curves.items()):
        (line,) = ax.semilogy(run.times[shown], np.maximum(errors[shown], LEAST_ERROR), color=color)
        line.set(linewidth=0.7 if rank else 1.3, marker=marker, zorder=5 - rank)
        entries.append((line, label))
    label_against_time(ax, run, "relative error")
    add_legend(ax, entries)


def draw_megno(subject: Subject, ax: Axes) -> None:
    run, theme, shown = subject.run, theme_of(ax), _after_the_first(subject)
    megno, marker = run.megno[shown], marker_for(len(subject.span))
    (line,) = ax.plot(run.times[shown], megno, color=theme.colors[1], marker=marker)
    regular = ax.axhline(2, color=theme.muted, linestyle="--", linewidth=0.9)
    # Regular motion should look flat, and not be magnified until it seems to wander.
    ax.update_datalim([(run.times[shown][0], 0), (run.times[shown][0], 4)])
    ax.autoscale_view()
    label_against_time(ax, run, "MEGNO")
    add_legend(ax, [(line, "this run"), (regular, "regular motion")])


def _after_the_first(subject: Subject) -> slice:
    """The run's first frame is the reference, and has no value of its own."""
    span = subject.span
    return as_slice(span[1:] if span[0] == 0 and len(span) > 1 else span)
