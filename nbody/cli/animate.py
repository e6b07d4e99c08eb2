from pathlib import Path
from typing import Any

import click

from nbody.cli.pictures import Source, as_bad_input, view_options


@click.command()
@click.option(
    "-o", "--output", metavar="FILE", help="GIF or MP4. Default: a GIF named after the input."
)
@click.option("--duration", default="10", metavar="SECONDS", show_default=True)
@click.option("--fps", default="25", metavar="N", show_default=True, help="Pictures a second.")
@click.option(
    "--resolution", default="540", metavar="PIXELS", show_default=True, help="The height."
)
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
