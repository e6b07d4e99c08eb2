"""A cluster's history, binaries and escapers as CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from nbody.analysis.cluster.binaries import Binary
from nbody.analysis.cluster.cluster import SHARES, ClusterData, run_of
from nbody.arrays import Array
from nbody.storage import csv
from nbody.storage.run import setup_of

_BINARY_QUANTITIES = {
    **dict.fromkeys(("primary_mass", "secondary_mass"), "mass"),
    **dict.fromkeys(("distance", "a", "q"), "length"),
    "binding_energy": "energy",
    "period": "time",
}


def history_lines(cluster: ClusterData) -> Iterator[str]:
    """A row for each frame."""
    # These come first, since the pass that finds them finds the centres too.
    energies = {
        "virial_ratio": (None, cluster.virial_ratio),
        "bound_virial_ratio": (None, cluster.bound_virial_ratio),
        "kT": ("energy", cluster.kT),
        "bound_mass": ("mass", cluster.bound_mass),
    }
    lengths: dict[str, Array] = {
        **dict(zip(("center_x", "center_y", "center_z"), cluster.center.T, strict=True)),
        "core_radius": cluster.core_radius,
        **{
            f"lagrangian_radius_{100 * share:g}": radii
            for share, radii in zip(SHARES, cluster.lagrangian_radii().T, strict=True)
        },
    }
    columns = {
        "time": ("time", cluster.times),
        **{name: ("length", values) for name, values in lengths.items()},
        **energies,
        "escaper_count": (None, cluster.escaper_count),
    }
    rows = zip(*(values.tolist() for _, values in columns.values()), strict=True)
    yield from _lines(cluster, {name: quantity for name, (quantity, _) in columns.items()}, rows)


def binary_lines(cluster: ClusterData) -> Iterator[str]:
    """A row for each binary in each frame."""
    columns = {"time": "time", **{name: _BINARY_QUANTITIES.get(name) for name in Binary._fields}}
    frames = enumerate(cluster.times.tolist())
    return _lines(cluster, columns, ((t, *row) for k, t in frames for row in cluster.binaries(k)))


def escaper_lines(cluster: ClusterData) -> Iterator[str]:
    """A row for each escaper in each frame."""
    rows = ((t, name) for k, t in enumerate(cluster.times.tolist()) for name in cluster.escapers(k))
    return _lines(cluster, {"time": "time", "name": None}, rows)


def _lines(
    cluster: ClusterData, columns: Mapping[str, str | None], rows: Iterable[Sequence[str | float]]
) -> Iterator[str]:
    """From each column's quantity."""
    return csv.lines(setup_of(run_of(cluster)).units_of(columns), rows)
