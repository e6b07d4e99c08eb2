import json

import click

from nbody.cli.arguments import (
    checked_picture_file,
    json_option,
    read_scenario,
    set_option,
    threads_option,
)


@click.command()
@click.argument("scenario")
@click.option("--methods", metavar="A,B,C", help="Default: all that suit the scenario.")
@click.option("-o", "--output", metavar="FILE", help="Also draw the figure: PNG, SVG or PDF.")
@set_option
@threads_option
@json_option
def compare(
    scenario: str,
    methods: str | None,
    output: str | None,
    changes: tuple[str, ...],
    threads: int | None,
    as_json: bool,
) -> None:
    """Show the errors, costs and orders of integration methods on a scenario."""
    checked = read_scenario(scenario, changes)
    picture = checked_picture_file(output) if output else None

    from nbody.api.compare import compare

    result = compare(checked, methods, threads, progress=True)
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else str(result))
    if picture:
        from matplotlib.figure import Figure

        from nbody.plotting import comparison, save_figure

        save_figure(comparison.draw(result, Figure(**comparison.FIGURE)), picture)
        click.echo(f"wrote {picture}", err=as_json)
