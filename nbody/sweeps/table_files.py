"""A sweep's table as HDF5 and as CSV."""

import json
from pathlib import Path
from typing import Any

import h5py

from nbody.storage import csv
from nbody.storage.destination import replacing
from nbody.storage.sealing import new_hdf5
from nbody.sweeps.table import TableData

FORMAT = "nbody sweep"
FORMAT_VERSION = 1


def _dataset_name(column: str) -> str:
    """A slash would make a group."""
    return column.replace("%", "%25").replace("/", "%2F")


def write_csv(table: TableData, path: Path) -> None:
    """Beside the HDF5 file of that path."""
    units = {column: table.units.get(column) for column in table.columns}
    rows = zip(*table.columns.values(), strict=True)
    csv.write_lines(csv.lines(units, rows), len(table), path.with_suffix(".csv"), force=True)


def write_table(table: TableData, path: Path, fingerprint: str, versions: set[str]) -> None:
    """`versions` made its rows. The HDF5 file comes last, since it marks the sweep as finished."""
    write_csv(table, path)
    with replacing(path) as partial, new_hdf5(partial) as root:
        _write_columns(root, table)
        root.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, name=table.name)
        root.attrs.update(nbody_version=" ".join(sorted(versions)), sweep=fingerprint)
        root.attrs["parameters"] = json.dumps(table.parameters)


def _write_columns(root: Any, table: TableData) -> None:
    for column, values in table.columns.items():
        dtype = h5py.string_dtype() if values.dtype == object else values.dtype
        dataset = root.create_dataset(_dataset_name(column), data=values, dtype=dtype)
        dataset.attrs["long_name"] = column
        if column in table.units:
            dataset.attrs["units"] = table.units[column]
        if column == "member":
            dataset.make_scale("member")
        else:
            dataset.dims[0].attach_scale(root["member"])


def read_table(path: Path, fingerprint: str) -> tuple[TableData, set[str]] | None:
    """If that file is the finished table of this very sweep: it, and the versions that made it."""
    try:
        with path.open("rb") as file, h5py.File(file) as root:
            if (
                root.attrs.get("sweep") != fingerprint
                or root.attrs["format_version"] > FORMAT_VERSION
            ):
                return None
            datasets = {dataset.attrs["long_name"]: dataset for dataset in root.values()}
            columns = {
                key: (d.asstr() if d.dtype == object else d)[()] for key, d in datasets.items()
            }
            units = {key: d.attrs["units"] for key, d in datasets.items() if "units" in d.attrs}
            table = TableData(
                root.attrs["name"], columns, units, json.loads(root.attrs["parameters"])
            )
            return table, set(root.attrs["nbody_version"].split())
    except (OSError, KeyError):
        return None
