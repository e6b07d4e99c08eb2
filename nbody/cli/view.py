from pathlib import Path
from typing import Any

import click

from nbody.cli.pictures import Source, as_bad_input, view_options


@click.command()
@click.option("-o", "--output", metavar="FILE.html", help="Default: named after the input.")
@view_options("orbits or trajectory")
def view(
    source: str, output: str | None, changes: tuple[str, ...], threads: int | None, **keys: Any
) -> None:
    """Write a web page with a 3-D view to rotate, play and scrub. It opens offline."""
    from nbody.plotting.page import check_page_file, write_page

    file = Path(output or f"{Path(source).stem}.html")
    with as_bad_input():
        check_page_file(file)
        with Source(source, changes, threads).drawn_to(file, keys, is_moving=True) as run:
            write_page(run, file, keys)
