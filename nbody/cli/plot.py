from pathlib import Path
from typing import Any

import click

from nbody.cli.arguments import checked_picture_file
from nbody.cli.pictures import Source, as_bad_input, view_options


@click.command()
@click.option(
    "-o", "--output", metavar="FILE", help="PNG, SVG or PDF. Default: a PNG named after the input."
)
@view_options(
    "orbits, density, trajectory, height, speed, separation, elements, precession, energy or "
    "megno; or a cluster's center, core_radius, lagrangian_radii, virial_ratio, bound_mass or "
    "binaries"
)
def plot(
    source: str, output: str | None, changes: tuple[str, ...], threads: int | None, **view: Any
) -> None:
    """Draw a run file, or run a scenario and draw that."""
    from nbody.plotting import figure_of, save_figure

    kind = f"-{view['kind']}" if (view["kind"] or "").isidentifier() else ""
    file = checked_picture_file(output or f"{Path(source).stem}{kind}.png")
    with as_bad_input(), Source(source, changes, threads).drawn_to(file, view, False) as run:
        save_figure(figure_of(run, view), file)
