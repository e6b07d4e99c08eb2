import click

from nbody.cli.arguments import json_option, read_run
from nbody.cli.summary import print_summary


@click.command()
@click.argument("run_file", metavar="RUN")
@json_option
def info(run_file: str, as_json: bool) -> None:
    """Summarise a run file."""
    run = read_run(run_file)
    summary = run.summary
    notes = [
        ("failure", summary["failure"]),
        *(("warning", warning) for warning in summary["warnings"]),
        ("written by", f"nbody {summary['nbody_version']}"),
    ]
    print_summary(summary, run.names, as_json, notes)
