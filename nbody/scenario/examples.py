"""The scenarios that ship with the package."""

from pathlib import Path

from nbody.errors import Problem, ScenarioError
from nbody.keys.text import suggestion


def examples() -> dict[str, Path]:
    """Their files, by name. A wheel holds them in the package, and a checkout beside it."""
    here = Path(__file__).parent
    folder = here / "bundled" if (here / "bundled").is_dir() else here.parents[1] / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find_scenario(name: str) -> Path:
    """The file of that name if there is one, or else the example."""
    path, bundled = Path(name), examples()
    try:
        if path.exists() and not (path.is_dir() and name in bundled):
            return path
    except OSError:
        pass  # not even a possible file name
    if name in bundled:
        return bundled[name]
    if "\n" in name:
        raise ScenarioError(Problem("a scenario is a path, a name or a dict, not YAML text"))
    cause = "no such file"
    if path.name == name:
        nearby = [file.name for pattern in ("*.yaml", "*.yml") for file in Path().glob(pattern)]
        cause += f" or example; {suggestion(name, [*bundled, *nearby], 'scenarios here')}"
    raise ScenarioError(Problem(cause, file=name))
