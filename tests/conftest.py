import matplotlib
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

from nbody.cli import main

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def with_figures_closed():
    yield
    pyplot.close("all")


@pytest.fixture
def cli():
    """Runs the `nbody` command in this process. A traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)
