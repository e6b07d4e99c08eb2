"""The entry that reads bodies from a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from nbody.errors import Problem, ScenarioError
from nbody.scenario.entries.base import Context, Entry, Group
from nbody.scenario.section import measured
from nbody.scenario.tables.columns import checked_columns
from nbody.scenario.tables.reader import read_table
from nbody.scenario.units import LENGTH, SPEED
from nbody.scenario.values import Name, Vector


class TableEntry(Entry):
    file: Name
    columns: Annotated[list[str], PlainValidator(checked_columns)] | None = None
    position: Annotated[Vector, measured(LENGTH)] = (0.0, 0.0, 0.0)  # added to every row's
    velocity: Annotated[Vector, measured(SPEED)] = (0.0, 0.0, 0.0)

    @classmethod
    def recognizes(cls, given: Mapping[str, Any]) -> bool:
        return "file" in given or "columns" in given

    def resolve(self, context: Context) -> Group:
        folder = context.document.file.parent if context.document.file else Path()
        path = folder / (Path(self.file).expanduser() if self.file[:2] == "~/" else self.file)
        context.document.tables.add(path)
        try:
            bodies, lines = read_table(path, self.columns, context.units, context.G)
        except OSError as error:
            cause = f"cannot read {path}: {error.strerror}"
            raise ScenarioError(context.problem(cause, "file")) from None
        return Group(
            bodies.moved(np.array(self.position), np.array(self.velocity)),
            lambda row, cause: Problem(cause, None, str(path), lines[row]),
        )
