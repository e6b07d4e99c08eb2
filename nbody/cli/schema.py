import json

import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of scenario files, for an editor to check and complete them."""
    from nbody.modes import MODES
    from nbody.scenario.schema import json_schema

    click.echo(json.dumps(json_schema(list(MODES.values())), indent=2))
