"""The entry that reads bodies from a table, a Horizons file or a run file."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PlainValidator, model_validator

from nbody.bodies import Bodies, radius_trait
from nbody.entries.base import Context, Group
from nbody.entries.orbit import Orbit
from nbody.entries.placement import Movable, Orbiting, on_own_orbits
from nbody.errors import Problem
from nbody.formats import earlier_run, horizons
from nbody.formats.horizons_text import Export, is_horizons
from nbody.formats.tables.columns import checked_columns
from nbody.formats.tables.reader import Table, read_table
from nbody.formats.units import FileUnitsKey
from nbody.keys.dates import Date
from nbody.keys.section import fault_in, measured
from nbody.keys.shapes import TEXT, Shape, list_of
from nbody.keys.text import check_size, read_text
from nbody.keys.units import LENGTH, MASS
from nbody.keys.values import Name, NotNegative, WholeNumber, checked_name

_MOST_BYTES = 2**31
_BYTES_WORTH_COUNTING = 2**24  # a smaller file is read in a second
_TABLE, _HORIZONS, _RUN = "a table", "a Horizons file", "a run file"
_KEYS_FOR_SOME = {
    "columns": (_TABLE,),
    "units": (_TABLE, _RUN),
    "orbit": (_TABLE, _RUN),
    "date": (_HORIZONS,),
    "frame": (_RUN,),
}


class PlainFile(Movable):
    """The keys that every mode has."""

    file: Name
    columns: Annotated[list[str], PlainValidator(checked_columns), Shape(list_of(TEXT))] | None = (
        None
    )
    units: FileUnitsKey | None = None
    frame: WholeNumber = -1
    date: Date | None = None
    name: Name | None = None  # put before each body's own, or its number; or that of a lone body
    # In place of the file's.
    mass: Annotated[NotNegative, measured(MASS)] | None = None
    radius: Annotated[NotNegative, measured(LENGTH)] | None = None

    @classmethod
    def recognizes(cls, given: Mapping[str, Any]) -> bool:
        return "file" in given or "columns" in given

    @model_validator(mode="after")
    def _has_a_mass(self) -> Self:
        if self.columns and self.mass is None and not {"mass", "gm"} & {*self.columns}:
            raise fault_in("columns", "has no column for mass; add one, or give `mass` for all")
        return self

    @classmethod
    def count_ahead(cls, given: Mapping[str, Any], context: Context) -> int:
        try:
            path = context.document.path_of(checked_name(given.get("file")))
            size = path.stat().st_size
        except (OSError, ValueError):
            return 0
        if size < _BYTES_WORTH_COUNTING or earlier_run.is_run_file(path):
            return 0
        check_size(path, size, _MOST_BYTES)
        lines = 0
        with suppress(OSError), path.open("rb") as file:
            while block := file.read(2**20):
                lines += block.count(b"\n")
        context.check_room(lines, "file")
        return lines

    def resolve(self, context: Context) -> Group:
        path = context.input_file(self.file)
        try:
            text = None if earlier_run.is_run_file(path) else read_text(path, _MOST_BYTES)
        except OSError as error:
            context.fail(f"cannot read {path}: {error.strerror}", "file")
        kind = _RUN if text is None else _HORIZONS if is_horizons(text) else _TABLE
        for key, kinds in _KEYS_FOR_SOME.items():
            if key in self.model_fields_set and kind not in kinds:
                context.fail(f"is for {' or '.join(kinds)}, but {path.name} is {kind}", key)
        if text is None:
            bodies = self._named(earlier_run.read_frame(path, self.frame, self.units, context))
        elif kind == _HORIZONS:
            read = horizons.read_body(export := Export(path, text), self.name, self.date, context)
            bodies = self.placed(self._overruled(read), context)
            horizons.leave_center(export, read, bodies, context.sky)
            return context.group(bodies)
        else:
            return self._from_table(path, text, context)
        return context.group(self.placed(self._overruled(bodies), context))

    def _from_table(self, path: Path, text: str, context: Context) -> Group:
        context.check_room(text.count("\n"), "file")
        table = read_table(path, text, self.columns, self.units, self.mass is None, context)
        bodies = self._named(self._overruled(table.bodies))
        if table.elements:
            bodies = self._on_orbits(bodies, table, context)
        else:
            bodies = self.placed(bodies, context)
        return Group.at(bodies, Problem("", file=str(path)), table.lines)

    def _on_orbits(self, bodies: Bodies, table: Table, context: Context) -> Bodies:
        context.fail("has orbital elements, which are for `mode: nbody`", "file")

    def _named(self, bodies: Bodies) -> Bodies:
        if self.name is None:
            return bodies
        names = (f"{self.name}{own or number}" for number, own in enumerate(bodies.names))
        return replace(bodies, names=tuple(names))

    def _overruled(self, bodies: Bodies) -> Bodies:
        masses = bodies.masses if self.mass is None else np.full(len(bodies), self.mass)
        # In the uniform mode it may be an array, which that mode deals with.
        radius = self.radius if isinstance(self.radius, float) else None
        traits = bodies.traits | radius_trait(radius, len(bodies))
        return replace(bodies, masses=masses, traits=traits)


class FileEntry(Orbiting, PlainFile):
    def _on_orbits(self, bodies: Bodies, table: Table, context: Context) -> Bodies:
        """`orbit` says what they go round, and gives any element that they share."""
        orbit = self.orbit or Orbit.model_construct()
        bodies = on_own_orbits(bodies, orbit, context, table.elements, table.problem)
        return Movable.placed(self, bodies, context)
