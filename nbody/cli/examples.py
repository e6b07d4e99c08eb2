import click


@click.command()
def examples() -> None:
    """List the scenarios that come with nbody."""
    from nbody.scenario.examples import examples as bundled
    from nbody.scenario.yaml_reader import read_yaml

    files = bundled()
    width = max(map(len, files))
    for name, path in files.items():
        click.echo(f"{name:<{width}}  {read_yaml(path).values['description']}")
    click.echo(
        f"\nRun one with `nbody run NAME --plot`. Their files are in {path.parent}", err=True
    )
