"""Tables as CSV that spreadsheets open safely, and that nbody reads back."""

import errno
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from nbody.keys.text import escaped
from nbody.keys.units import is_named
from nbody.machine import size_text
from nbody.storage.destination import replacing

_BYTES_PER_ROW = 180


def quoted(text: str) -> str:
    """Always, so that no name is taken for a comment; and never a formula."""
    return '"' + escaped(text).replace('"', '""') + '"'


def _heading(column: str, unit: str | None) -> str:
    heading = f"{column} [{unit}]" if is_named(unit) else column
    is_plain = heading == escaped(heading) and not {",", '"'} & set(heading)
    return heading if is_plain else quoted(heading)


def header(units: Mapping[str, str | None]) -> str:
    """From the unit of each column."""
    return ",".join(map(_heading, units, units.values())) + "\n"


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value and quoted(value)
    return str(value) if value == value else ""


def lines(units: Mapping[str, str | None], rows: Iterable[Iterable[str | float]]) -> Iterator[str]:
    """The header and then the rows. NaN is an empty cell."""
    yield header(units)
    for row in rows:
        yield ",".join(map(_cell, row)) + "\n"


def write_lines(lines: Iterable[str], most_rows: int, path: Path, force: bool) -> int:
    """Returns the number of rows below the header. Raises OSError."""
    with replacing(path, force) as partial:
        needed = most_rows * _BYTES_PER_ROW
        if needed > (free := shutil.disk_usage(partial.parent).free):
            cause = (
                f"{most_rows:,} rows need about {size_text(needed)} and the disk has "
                f"{size_text(free)} free; export one --frame"
            )
            raise OSError(errno.ENOSPC, cause, str(path))
        rows = -1
        with partial.open("x", encoding="utf-8", newline="") as file:
            for line in lines:
                file.write(line)
                rows += 1
    return rows
