"""`export`, and what it shares with `cluster`: a frame by its number, and a CSV file to write."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nbody.cli.arguments import read_run
from nbody.cli.exits import BadInput
from nbody.cli.summary import counted

if TYPE_CHECKING:
    from nbody.api.run import Run

_OTHER_FORMATS = ".xlsx .xls .ods .json .h5 .journal .tsv .parquet .png .svg .pdf"


@click.command()
@click.argument("run_file", metavar="RUN")
@click.option("-o", "--output", metavar="FILE.csv", help="Default: named after the run file.")
@click.option(
    "--frame", type=int, metavar="N", help="Only this frame: 0 is the first, -1 the last."
)
@click.option("--events", is_flag=True, help="Write the events instead of the frames.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def export(run_file: str, output: str | None, frame: int | None, events: bool, force: bool) -> None:
    """Write a run file's frames as CSV, a row for each body in each frame."""
    from nbody.storage.export import event_lines, frame_lines

    if events and frame is not None:
        raise BadInput("--frame picks a frame, but --events writes events; keep one of them")
    run = read_run(run_file)
    path = checked_csv_file(output or f"{Path(run_file).stem}{'-events' * events}.csv", run_file)
    if events:
        write_csv(event_lines(run), len(run.events), path, force)
    else:
        frames = range(len(run.times))[chosen_frames(run, frame)]
        write_csv(frame_lines(run, frames), len(frames) * len(run.names), path, force)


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
