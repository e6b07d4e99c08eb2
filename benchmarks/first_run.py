"""The first run: compiling from nothing, and the start after an install."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import ROOT, Row, release_1

SCENARIOS = "two_body", "gravity_assist", "mercury_precession", "projectiles", "scattering"
REPEATS = 3


def _python(*arguments: str | Path, source: Path, cache: Path) -> float:
    """The seconds of processor time that it takes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    given = {"NUMBA_CACHE_DIR": str(cache), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=source, env=os.environ | given, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2])


def _run(name: str, source: Path, cache: Path) -> float:
    output = cache.with_suffix(".h5")
    return _python("-m", "nbody", "run", name, "-o", output, "--force", source=source, cache=cache)


def _compiling(folder: Path, release: Path) -> Iterator[Row]:
    """What a run takes beyond the same run again. The scenarios share a cache, as a user's do."""
    sides = (ROOT, folder / "now"), (release, folder / "before")
    for source, cache in sides:
        _python("-m", "compileall", "-q", "nbody", source=source, cache=cache)
    times = [[_run(name, *side) - _run(name, *side) for side in sides] for name in SCENARIOS]
    totals = [sum(side) for side in zip(*times, strict=True)]
    jobs = [f"Compile `{name}`" for name in SCENARIOS]
    for job, (now, before) in zip([*jobs, "Compile all five"], [*times, totals], strict=True):
        yield Row(job, f"{now:.1f} s", f"release 1: {before:.1f} s", f"{now / before:.2f}× as long")


def _installed(folder: Path) -> Iterator[Row]:
    site, warm, empty = folder / "site", folder / "now", folder / "empty"
    build = "-m", "hatchling", "build", "--target", "wheel", "--directory", folder
    yield Row("Build the wheel", f"{_python(*build, source=ROOT, cache=empty):.0f} s")
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(site)
    _python("-m", "compileall", "-q", "nbody", source=site, cache=empty)  # as pip does
    for name in SCENARIOS:
        times = []
        for _ in range(REPEATS):
            shutil.rmtree(empty, ignore_errors=True)
            times.append((_run(name, site, empty), _run(name, ROOT, warm)))
        first, later = map(min, zip(*times, strict=True))
        job = f"`nbody run {name}`, just installed"
        yield Row(job, f"{first:.2f} s", f"warm: {later:.2f} s", f"{first / later:.2f}× as long")


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, release_1() as release:
        yield from _compiling(Path(folder), release)
        yield from _installed(Path(folder))
