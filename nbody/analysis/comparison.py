"""The result of `nbody.compare`."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from nbody.arrays import Array

_HEADINGS = ["method", "setting", "steps", "forces", "time (ms)", "position", "energy", "order"]


@dataclass(frozen=True)
class Row:
    """One method at one setting. Each error is the largest over the bodies and the frames."""

    method: str
    setting: str | None = None  # "dt" or "eta"
    value: float | None = None
    steps: int | None = None
    evaluations: float | None = None  # of the forces on all the bodies
    wall_time: float | None = None
    position_error: float | None = None
    energy_error: float | None = None
    failure: str | None = None
    # At each of the comparison's times, as far as the run got.
    position_errors: Array = field(default_factory=lambda: np.zeros(0), repr=False, compare=False)
    energy_errors: Array = field(default_factory=lambda: np.zeros(0), repr=False, compare=False)


@dataclass(frozen=True)
class ComparisonData:
    name: str
    units: dict[str, str]
    reference: str  # what the positions are measured against
    reference_error: float  # an estimate
    saturation: float  # position errors above this have nothing left of the true motion
    horizon: float  # position errors count up to this time
    notes: list[str]
    rows: list[Row]
    orders: dict[str, float | None]  # as measured; None if the errors do not show one
    times: Array = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `nbody compare --json` prints."""

        def plain(record: Any) -> dict[str, Any]:
            return {f.name: getattr(record, f.name) for f in fields(record) if f.repr}

        return {**plain(self), "rows": list(map(plain, self.rows))}

    def __str__(self) -> str:
        table = [_HEADINGS, *map(self._cells, self.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = []
        for cells, failure in zip(table, [None, *(row.failure for row in self.rows)], strict=True):
            words = map(str.ljust, cells[:2], widths)
            numbers = [failure] if failure else map(str.rjust, cells[2:], widths[2:])
            lines.append("  ".join([*words, *numbers]).rstrip())
        good_to = f"good to about {self.reference_error:.0e}"
        reference = f"Positions are measured against {self.reference}, {good_to}."
        return "\n".join([*lines, "", reference, *self.notes])

    def _cells(self, row: Row) -> list[str]:
        is_last = row is [other for other in self.rows if other.method == row.method][-1]
        return [
            row.method,
            f"{row.setting} {row.value:.3g}" if row.setting else "",
            _shown(row.steps, ","),
            _shown(row.evaluations, ",.0f"),
            _shown(row.wall_time and 1e3 * row.wall_time, ".2f"),
            _shown(row.position_error, ".1e"),
            _shown(row.energy_error, ".1e"),
            _shown(self.orders[row.method], ".2f") if is_last else "",
        ]


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
