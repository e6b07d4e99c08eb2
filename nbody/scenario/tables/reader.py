"""A table of bodies: an optional title and header, then a row for each body."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from nbody.errors import Problem, ScenarioError, ScenarioWarning
from nbody.scenario.bodies import Bodies
from nbody.scenario.tables.cells import find_separator, is_number, split, uses_decimal_commas
from nbody.scenario.tables.columns import (
    DIMENSIONS,
    POSITION,
    SKIP,
    VELOCITY,
    check_complete,
    column_of,
    unit_of,
)
from nbody.scenario.text import parse_number, quote, read_text
from nbody.scenario.units import Units
from nbody.scenario.values import LARGEST, checked_name, why_not_a_number

_MOST_BYTES = 2**31
_COMMENT = re.compile(r"\s*(#+|%+|//|!)")
_BLANK = re.compile(r'[\s,;|"]*')
_WORD = re.compile(r"(?!nan$|inf$|n/?a$|null$|none$)\W*[^\W\d].*|[=:]", re.IGNORECASE)
_TOTALS = ("total", "totals", "grand total", "sum")
_EXAMPLE = "`columns: [mass, x, y, z, vx, vy, vz]`"


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(
    path: Path, columns: list[str] | None, units: Units, G: float
) -> tuple[Bodies, list[int]]:
    """The bodies, and the line of each. Raises ScenarioError, or OSError if there is no text."""
    table = _Table(path)
    header, rows = table.header_and_rows(read_text(path, _MOST_BYTES))
    factors, is_overruled = {}, columns is not None
    if columns is None:
        columns = table.columns_from(header, rows[0])
    if header and not (units.is_bare and is_overruled):
        factors = table.factors_from(header, units)
    return table.bodies(rows, columns, factors, G), [row.line for row in rows]


class _Table:
    def __init__(self, path: Path) -> None:
        self._file = str(path)

    def fail(self, line: int, cause: str, column: str | None = None) -> NoReturn:
        raise ScenarioError(Problem(cause, column, self._file, line))

    def warn(self, line: int, cause: str) -> None:
        warnings.warn(str(Problem(cause, None, self._file, line)), ScenarioWarning, stacklevel=2)

    def header_and_rows(self, text: str) -> tuple[_Row | None, list[_Row]]:
        lines = [(n, s) for n, s in enumerate(text.split("\n"), 1) if not _BLANK.fullmatch(s)]
        separator = find_separator([line for _, line in lines if not _COMMENT.match(line)])
        header: _Row | None = None
        header_rank = (False, 0)
        rows: list[_Row] = []
        for number, line in lines:
            comment = _COMMENT.match(line)
            cells = split(line[comment.end() :] if comment else line, separator)
            if comment and _may_be_a_name(line[comment.end() :], cells, header):
                self.warn(number, "is skipped as a comment; quote a name that starts like one")
            elif rows:
                rows += [] if comment else [_Row(number, cells)]
            elif headings := _as_header(cells) or _as_header(split(" ".join(cells), None)):
                headings = _with_their_units(headings)
                # A plain line beats a comment, and a comment that names more beats another.
                rank = (not comment, len(_named_columns(headings)))
                if rank >= header_rank:
                    header, header_rank = _Row(number, headings), rank
            elif not comment and (header or not _is_title(line)):
                rows.append(_Row(number, cells))
        if not rows:
            self.fail(header.line if header else 1, "has no rows of numbers")
        return header, rows

    def columns_from(self, header: _Row | None, first_row: _Row) -> list[str]:
        if header is None:
            cause = f"has no header that names its columns; add one, or give {_EXAMPLE}"
            self.fail(first_row.line, cause)
        while not header.cells[-1]:
            header.cells.pop()
        known = [column_of(heading) for heading in header.cells]
        columns = [column or SKIP for column in known]
        unknown = ", ".join(quote(h) for h, c in zip(header.cells, known, strict=True) if not c)
        # An unknown heading may be a velocity that would otherwise be taken as zero.
        if unknown and not {*POSITION, *VELOCITY} <= {*columns}:
            self.fail(header.line, f"unknown columns {unknown}; rename them, or give {_EXAMPLE}")
        try:
            check_complete(columns)
        except ValueError as error:
            self.fail(header.line, f"{error}{f' (unknown: {unknown})' if unknown else ''}")
        if unknown:
            cause = f"ignoring the columns {unknown}; `_` in `columns` skips one quietly"
            self.warn(header.line, cause)
        return columns

    def factors_from(self, header: _Row, units: Units) -> dict[str, float]:
        """For each column whose heading has a unit, what converts it to the scenario's."""
        factors = {}
        for heading in header.cells:
            column, unit = column_of(heading), unit_of(heading)
            if unit and column in DIMENSIONS:
                try:
                    factors[column] = units.factor(unit, DIMENSIONS[column])
                except ValueError as error:
                    self.fail(header.line, str(error), column)
        return factors

    def bodies(
        self, rows: list[_Row], columns: list[str], factors: dict[str, float], G: float
    ) -> Bodies:
        for line, cells in rows:
            # A separator at the end of a line leaves empty cells.
            if len(cells) < len(columns) or any(cells[len(columns) :]):
                self.fail(
                    line, f"has {len(cells)} values for {len(columns)} columns: {quote(cells)}"
                )
        cells_of = {c: [row.cells[i] for row in rows] for i, c in enumerate(columns) if c != SKIP}
        names = self._names(rows, cells_of.pop("name", [""] * len(rows)))
        if uses_decimal_commas([cell for cells in cells_of.values() for cell in cells]):
            cells_of = {c: [cell.replace(",", ".") for cell in cells_of[c]] for c in cells_of}
        numbers = {c: self._numbers(rows, c, cells_of[c]) * factors.get(c, 1.0) for c in cells_of}

        weight = "gm" if "gm" in numbers else "mass"
        if (lightest := numbers[weight].min()) < 0:
            line = rows[numbers[weight].argmin()].line
            self.fail(line, f"must be zero or more, not {lightest:g}", weight)
        if weight == "gm" and G == 0:
            self.fail(rows[0].line, "gives no mass when `gravity.G` is zero", weight)
        positions, velocities = (
            np.column_stack([numbers.get(axis, np.zeros(len(rows))) for axis in axes])
            for axes in (POSITION, VELOCITY)
        )
        return Bodies(names, numbers[weight] / (G if weight == "gm" else 1), positions, velocities)

    def _names(self, rows: list[_Row], cells: list[str]) -> tuple[str, ...]:
        if cells[-1].lower().rstrip(":") in _TOTALS:
            self.fail(rows[-1].line, f"{quote(cells[-1])} looks like a sum; delete or rename it")
        for row, cell in zip(rows, cells, strict=True):
            try:
                if cell:
                    checked_name(cell)
            except ValueError as error:
                self.fail(row.line, str(error), "name")
        return tuple(cells)

    def _numbers(self, rows: list[_Row], column: str, cells: list[str]) -> NDArray[np.float64]:
        try:
            numbers = np.array([float(cell) for cell in cells])
        except ValueError:
            numbers = np.array([parse_number(cell) for cell in cells], dtype=np.float64)
        for index in np.flatnonzero(~(np.abs(numbers) <= LARGEST))[:1]:
            cause = why_not_a_number(cells[index]) if cells[index] else "is empty; give a number"
            if parse_number(cells[index]) is not None:
                cause = f"must be of size {LARGEST:g} at most"
            self.fail(rows[index].line, cause, column)
        return numbers


def _with_their_units(cells: list[str]) -> list[str]:
    """White space splits `x [pc]` in two."""
    headings: list[str] = []
    for cell in cells:
        if headings and cell[:1] in ("[", "("):
            headings[-1] += f" {cell}"
        else:
            headings.append(cell)
    return headings


def _named_columns(cells: list[str]) -> set[str | None]:
    return {column_of(cell) for cell in cells} - {None, SKIP}


def _as_header(cells: list[str]) -> list[str] | None:
    return cells if len(_named_columns(cells)) >= 2 and not _is_data(cells) else None


def _is_title(line: str) -> bool:
    """Mostly words, or a lone count. Anything else is read as a row, though it be faulty."""
    pieces = re.split(r"[,;|\t]| +", re.sub(r"[,;|] +", " ", line.strip()).rstrip(",;|\t"))
    words = [piece for piece in pieces if _WORD.fullmatch(piece)]
    is_padded_row = len(pieces) == 2 and is_number(pieces[1]) and line.rstrip()[-1] in ",;|"
    return line.strip().isdecimal() or (2 * len(words) >= len(pieces) and not is_padded_row)


def _may_be_a_name(comment: str, cells: list[str], header: _Row | None) -> bool:
    """`#1,5,0,0` may be a body called #1. With a space after the mark it is a comment."""
    names_first = header is not None and column_of(header.cells[0]) == "name"
    return names_first and not comment[:1].isspace() and _is_data(cells)


def _is_data(cells: Sequence[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return numbers >= 2 and 2 * numbers >= sum(map(bool, cells))
