"""Runs a scenario many times, with some of its keys changed."""

import errno
import os
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nbody.errors import AccuracyWarning, IntegrationError, Problem, ScenarioError
from nbody.orbits.hierarchy import center_of
from nbody.results.destination import check_writable
from nbody.results.table import Table
from nbody.results.table_files import read_table, write_table
from nbody.scenario.problems import refuse
from nbody.scenario.resolve import Resolved
from nbody.scenario.scenario import Scenario, ScenarioLike, unpack
from nbody.scenario.schedule import Schedule, plan_frames
from nbody.scenario.selection import selected, unmatched
from nbody.scenario.sweep import Sweep
from nbody.simulation.background import deferred_interrupts, in_background
from nbody.simulation.compiling import mention_compiling
from nbody.simulation.engine import start_engine
from nbody.simulation.progress import show_progress
from nbody.sweeps.columns import Columns
from nbody.sweeps.dispatch import rows_of
from nbody.sweeps.fingerprint import fingerprint_of
from nbody.sweeps.logbook import Logbook
from nbody.sweeps.member import Job
from nbody.sweeps.pools import open_pool
from nbody.version import __version__

_MOST_BODIES_WITH_ELEMENTS = 12
_WRONG_KEY = ("is not a key", "is a key of", "has no entry", "has no part")


def sweep(
    scenario: ScenarioLike,
    grid: Mapping[str, Any] | None = None,
    *,
    members: Sequence[Mapping[str, Any]] | None = None,
    random: Mapping[str, Any] | None = None,
    draws: int | None = None,
    seed: int | None = None,
    output: str | os.PathLike[str] | None = None,
    keep: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
    force: bool = False,
) -> Table:
    """Run every member of a sweep, and return a table with a row for each.

    `grid`, `members`, `random`, `draws` and `seed` are as in a scenario's `sweep`; any of the first
    three replaces all three there. With `output` the table is written as HDF5 and CSV, and the same
    call goes on with a sweep that was stopped. `keep` is a folder for the members' run files.
    `scheduler` is a Dask Client or an address; without one, `workers` processes run here.
    """
    if workers is not None and (workers < 1 or scheduler is not None):
        raise ScenarioError(Problem("must be at least 1, and is not for a `scheduler`", "workers"))
    resolved = _with_sweep(
        scenario, {"grid": grid, "members": members, "random": random, "draws": draws}, seed
    )
    plan: Sweep = resolved.settings.sweep
    job = _job(resolved, plan, Path(keep).absolute() if keep else None)
    _check_keys(job, plan)
    columns, fingerprint = Columns(resolved, plan, job), fingerprint_of(resolved, plan, job)
    path = None if output is None else table_path(output)
    if path and not force and (finished := read_table(path, fingerprint)):
        _mention_versions({finished[1]})
        return finished[0]
    with deferred_interrupts() as interrupted, ExitStack() as stack:
        logbook, versions = None, set()
        if path:
            check_writable(path, force)
            logbook = stack.enter_context(closing(Logbook(path)))
            for batch in logbook.earlier_rows(fingerprint, force):
                columns.add(batch.rows)
                versions.add(batch.nbody_version)
        missing = columns.missing()
        _make_room(path, job.keep, force, is_new=len(missing) == plan.count)
        pool = stack.enter_context(closing(open_pool(workers, scheduler, len(missing))))
        with closing(show_progress(progress)) as display, mention_compiling(progress):
            if scheduler is None and pool.width() > 1:
                list(in_background(_compiling(job, plan, missing[0]), interrupted, lambda: None))
            began, done = time.monotonic(), 0
            for rows in rows_of(job, missing, plan.changes, pool, interrupted):
                if rows and logbook:
                    logbook.add(rows)
                columns.add(rows)
                done += len(rows)
                display.update(done / len(missing), time.monotonic() - began)
        table = columns.table()
        if path and logbook:
            write_table(table, path, fingerprint)
            logbook.finish()
    _mention_versions(versions)
    if warned := np.count_nonzero(table["warnings"] != ""):
        first = next(filter(None, table["warnings"]))
        warnings.warn(
            f"in {warned:,} of {len(table):,} members; in the first, {first}", AccuracyWarning, 2
        )
    return table


def _mention_versions(versions: set[str]) -> None:
    if others := ", ".join(sorted(versions - {__version__})):
        cause = (
            f"the table has rows that nbody {others} worked out, and this is {__version__}. "
            "To run them again, use --force (force=True in Python)."
        )
        warnings.warn(cause, AccuracyWarning, stacklevel=3)


def table_path(output: str | os.PathLike[str]) -> Path:
    """Of the HDF5 file; the CSV file is beside it."""
    path = Path(output)
    return path.with_suffix(".h5") if path.suffix in (".csv", ".h5") else Path(f"{path}.h5")


def _with_sweep(scenario: ScenarioLike, keys: dict[str, Any], seed: int | None) -> Resolved:
    checked = scenario if isinstance(scenario, Scenario) else Scenario(scenario)
    own = dict(unpack(checked).document.values.get("sweep") or {})
    given = {key: value for key, value in {**keys, "seed": seed}.items() if value is not None}
    if given.keys() - {"draws", "seed"}:
        own = {key: value for key, value in own.items() if key not in keys}
    resolved = unpack(Scenario(checked, {"sweep": own | given}) if given else checked)
    if not (resolved.settings.sweep and resolved.settings.sweep.varied):
        cause = "varies nothing; give a `grid`, `members` or `random`, as in --grid time.end=1:9:5"
        raise ScenarioError(resolved.document.problem(("sweep",), cause))
    if not any(key.split(".")[0] == "time" for key in resolved.settings.sweep.varied):
        plan_frames(resolved.settings, len(resolved.bodies), resolved.document)
    return resolved


def _orbiting(scenario: Resolved, plan: Sweep) -> dict[str, tuple[str, ...]]:
    """What each body is around: by default what it goes round at the start, as in a Run."""
    bodies, names = scenario.bodies, scenario.bodies.names
    G = scenario.settings.gravity.G if scenario.settings.mode == "nbody" else 0
    faults = [
        (key, cause)
        for key in ("elements", "around")
        for cause in unmatched(getattr(plan, key), names)
    ]
    faults += [("elements", "needs bodies that attract each other")] * bool(plan.elements and not G)
    refuse(scenario.document.problem(("sweep", key), cause) for key, cause in faults)
    is_wanted = selected(plan.elements, names)
    if not plan.elements:
        is_wanted &= bool(G) and len(names) <= _MOST_BODIES_WITH_ELEMENTS
        is_wanted[selected(plan.around, names) if plan.around else bodies.masses.argmax()] = False
    given, gm = np.flatnonzero(selected(plan.around, names)), G * bodies.masses
    orbiting = {}
    for body in np.flatnonzero(is_wanted).tolist():
        center = (
            given[given != body]
            if plan.around
            else center_of(body, gm, bodies.positions, bodies.velocities)
        )
        if len(center):
            orbiting[names[body]] = tuple(names[other] for other in center)
    return orbiting


def _job(scenario: Resolved, plan: Sweep, keep: Path | None) -> Job:
    document, orbiting = scenario.document, _orbiting(scenario, plan)
    values = {key: value for key, value in document.values.items() if key != "sweep"}
    # Files are found from the scenario's folder, which need not be a worker's.
    document = replace(
        document, values=values, file=(document.file or Path("dict")).absolute(), lines={}
    )
    return Job(document, scenario.settings.name, orbiting, plan.max_steps or np.inf, keep)


def _check_keys(job: Job, plan: Sweep) -> None:
    """A value that will not do is a row of the table, but a misspelt key would be every row."""
    for key in plan.varied:
        if key.split(".")[0] in ("units", "mode", "sweep"):
            raise ScenarioError(Problem("must be the same for the whole table", key))
    try:
        job.scenario(plan.changes(0))
    except ScenarioError as error:
        if wrong := [
            p._replace(file=None) for p in error.problems if p.cause.startswith(_WRONG_KEY)
        ]:
            raise ScenarioError(*wrong) from None


def _make_room(path: Path | None, keep: Path | None, force: bool, is_new: bool) -> None:
    """Raises FileExistsError rather than replace another sweep's files unasked."""
    members = [file for file in keep.glob("*.h5") if file.stem.isdecimal()] if keep else []
    if is_new and not force:
        if path:
            check_writable(path.with_suffix(".csv"), force=False)
        if members:
            cause = "it has run files already; choose another folder, or replace them with --force"
            raise FileExistsError(errno.EEXIST, cause, str(keep))
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
    for file in members if force else ():
        file.unlink()


def _compiling(job: Job, plan: Sweep, member: int) -> Any:
    """Fills the cache once, where each worker would otherwise compile the same thing."""
    with suppress(ScenarioError, IntegrationError):
        scenario = job.scenario(plan.changes(member))
        instant = Schedule(scenario.settings.time.start, scenario.settings.time.start, 1)
        yield from start_engine(scenario, instant, threads=1).frames(instant)
