import click

from nbody.cli.arguments import json_option, read_run, threads_option
from nbody.cli.summary import print_summary
from nbody.errors import IntegrationError


@click.command()
@click.argument("run_file", metavar="RUN")
@click.option("--until", metavar="TIME", help="A new end: a number, '500 yr' or a date.")
@threads_option
@json_option
def resume(run_file: str, until: str | None, threads: int | None, as_json: bool) -> None:
    """Go on with a run that was interrupted or killed, or extend a finished one."""
    read_run(run_file)  # says what is wrong with it before the compiler is loaded

    from nbody.api.simulate import resume
    from nbody.simulation.driver import Interrupted

    try:
        result = resume(run_file, until, threads, progress=True)
    except (IntegrationError, Interrupted) as stop:
        if stop.run is not None:
            print_summary(stop.run.summary, stop.run.names, as_json, [])
        raise
    print_summary(result.summary, result.names, as_json, [("file", result.summary["file"])])
