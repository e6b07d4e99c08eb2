from pathlib import Path
from typing import Any

import click

from nbody.cli.pictures import Source, as_bad_input, view_options


@click.command()
@click.option(
    "-o", "--output", metavar="FILE", help="GIF or MP4. Default: a GIF named after the input."
)
@click.option("--duration", metavar="SECONDS", help="Default: 10.")
@click.option("--fps", metavar="N", help="Pictures a second. Default: 25.")
@click.option("--resolution", metavar="PIXELS", help="The height. Default: 540.")
@click.option("--trail", metavar="TIME", help="How long a trail lasts. Default: a quarter of all.")
@view_options("orbits, density or trajectory")
def animate(
    source: str, output: str | None, changes: tuple[str, ...], threads: int | None, **view: Any
) -> None:
    """Make a GIF or an MP4 of a run file, or of a scenario."""
    from nbody.plotting import animation

    file = Path(output or f"{Path(source).stem}.gif")
    given = {key: view.pop(key) for key in animation.Playback.model_fields}
    with as_bad_input():
        opened = Source(source, changes, threads)
        playback = animation.checked_playback(file, opened.settings, given)
        with opened.drawn_to(file, view, is_moving=True) as run:
            animation.animate(run, file, playback, view, progress=True)
