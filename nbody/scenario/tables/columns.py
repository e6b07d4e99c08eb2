"""What a table's columns mean, from its header or from the scenario's `columns`."""

import re
from collections.abc import Sequence
from typing import Any

from nbody.scenario.text import quote, suggestion
from nbody.scenario.units import GM, LENGTH, MASS, SPEED
from nbody.scenario.values import is_list

SKIP = "_"
POSITION = ("x", "y", "z")
VELOCITY = ("vx", "vy", "vz")
DIMENSIONS = {
    "mass": MASS,
    "gm": GM,
    **dict.fromkeys(POSITION, LENGTH),
    **dict.fromkeys(VELOCITY, SPEED),
}
COLUMNS = ("name", "mass", "gm", *POSITION, *VELOCITY, SKIP)

# In lower case, without spaces or punctuation.
_SPELLINGS = {
    "name": "name names body bodyname label object planet",
    "mass": "m mass masses",
    "gm": "gm",
    SKIP: "id index unnamed0",
    **{a: f"{a} {a}0 r{a} pos{a} {a}pos position{a} {a}position" for a in POSITION},
    **{f"v{a}": f"v{a} v{a}0 vel{a} {a}vel velocity{a} {a}velocity {a}dot" for a in POSITION},
}
_COLUMN_OF = {word: column for column, words in _SPELLINGS.items() for word in words.split()}
_UNIT = re.compile(r"[\[(]([^\])]+)[\])]")


def column_of(heading: str) -> str | None:
    """The column that a heading names, whatever its unit; None if it is unknown."""
    word = re.sub(r"[\W_]", "", _UNIT.sub("", heading).lower())
    return _COLUMN_OF.get(word) if word or _UNIT.search(heading) else SKIP


def unit_of(heading: str) -> str | None:
    unit = _UNIT.search(heading)
    return unit[1].strip() if unit else None


def check_complete(columns: Sequence[str]) -> None:
    """Raises ValueError unless the columns describe a body, and only one way."""
    for column in columns:
        if column != SKIP and columns.count(column) > 1:
            raise ValueError(f"has two columns for {column}")
    if "mass" in columns and "gm" in columns:
        raise ValueError("has columns for both mass and gm; skip one with `_` in `columns`")
    needed = ["gm" if "gm" in columns else "mass", "x", "y"]
    if any(column in columns for column in VELOCITY):
        needed += ["vx", "vy"]
        needed += ["z", "vz"] if "z" in columns or "vz" in columns else []
    if missing := [column for column in needed if column not in columns]:
        raise ValueError(f"has no column for {', '.join(missing)}")


def checked_columns(value: Any) -> list[str]:
    if not is_list(value):
        raise ValueError("must be a list such as [mass, x, y, z, vx, vy, vz]")
    columns = []
    for word in map(str, value):
        column = None if unit_of(word) else column_of(word)
        if column is None:
            raise ValueError(
                f"{quote(word)} is not a column; {suggestion(word, COLUMNS, 'columns')}"
            )
        columns.append(column)
    check_complete(columns)
    return columns
