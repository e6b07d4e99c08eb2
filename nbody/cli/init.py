import os
import shlex
import subprocess
from contextlib import closing
from pathlib import Path

import click

from nbody.cli.exits import BadInput


@click.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def init(name: str, force: bool) -> None:
    """Write NAME.yaml, a commented scenario to start from."""
    from nbody.storage.destination import Destination

    if not Path(name).name.strip(". ") or name.endswith((os.sep, "/")):
        raise BadInput(f"{name!r} is no name for a file; try `nbody init planets`")
    path = Path(name if name.lower().endswith((".yaml", ".yml")) else f"{name}.yaml")
    with closing(Destination(path, force)) as destination:
        destination.partial.write_bytes(Path(__file__).with_name("starter.yaml").read_bytes())
        destination.publish()
    click.echo(f"wrote {path}")
    word = subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(str(path))
    click.echo(f"Edit it, then: nbody check {word}, and: nbody run {word} --plot", err=True)
