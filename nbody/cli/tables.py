"""What `export` and `cluster` share: a frame by its number, and a CSV file to write."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nbody.cli.exits import BadInput
from nbody.cli.summary import counted

if TYPE_CHECKING:
    from nbody.api.run import Run

_OTHER_FORMATS = ".xlsx .xls .ods .json .h5 .journal .tsv .parquet .png .svg .pdf"


def chosen_frames(run: "Run", frame: int | None) -> slice:
    from nbody.storage.run import no_such_frame

    if frame is None:
        return slice(None)
    if cause := no_such_frame(frame, len(run.times)):
        raise BadInput(f"--frame {cause}")
    return slice(frame, frame + 1 or None)


def checked_csv_file(output: str, run_file: str) -> Path:
    path = Path(output)
    if path.resolve() == Path(run_file).resolve():
        raise BadInput(f"{path}: cannot be both the run file and the CSV file")
    if path.suffix.lower() in _OTHER_FORMATS.split():
        raise BadInput(f"{path}: the format is CSV, so give a name that ends in .csv")
    return path


def write_csv(lines: Iterable[str], most_rows: int, path: Path, force: bool) -> None:
    from nbody.storage.csv import write_lines

    click.echo(f"wrote {path}: {counted(write_lines(lines, most_rows, path, force), 'row')}")
