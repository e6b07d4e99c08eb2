import matplotlib
import pytest
from click.testing import CliRunner

from nbody.cli import main

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    """Runs the `nbody` command in this process. A traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)
