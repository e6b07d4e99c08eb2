from pathlib import Path

import click

from nbody.cli.arguments import read_run
from nbody.cli.exits import BadInput
from nbody.cli.tables import checked_csv_file, chosen_frames, write_csv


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
