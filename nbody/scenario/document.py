"""A scenario before it is checked: nested values, and the line that each came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from nbody.errors import Problem, ScenarioError
from nbody.scenario.rivals import rivals_of

KeyPath: TypeAlias = tuple[str | int, ...]


@dataclass
class Document:
    values: Any
    file: Path | None = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    changed: list[KeyPath] = field(default_factory=list)
    tables: set[Path] = field(default_factory=set)  # the other files that it reads

    @property
    def files(self) -> set[Path]:
        return self.tables | ({self.file} if self.file else set())

    def copy(self) -> "Document":
        """One that later edits to the caller's dict or arrays do not reach."""
        values = self.values if self.file else _copied(self.values)
        return Document(values, self.file, self.lines, list(self.changed), set(self.tables))

    def problem(self, path: KeyPath, cause: str) -> Problem:
        """A problem at `path`, on its line or on that of the nearest key that encloses it."""
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
        key = key.removeprefix(".")
        if not key.isprintable():
            key = repr(key)
        if self.file is None or any(path[: len(change)] == change for change in self.changed):
            return Problem(cause, key or None)
        while path and path not in self.lines:
            path = path[:-1]
        return Problem(cause, key or None, str(self.file), self.lines.get(path, 1))

    def change(self, dotted_key: str, value: Any) -> None:
        """Set a key such as `time.end`, `bodies.1.mass` or `bodies.Earth.mass`."""
        parts = dotted_key.replace("[", ".").replace("]", "").split(".")
        self.values = self._with_change(self.values, (), parts, value)

    def _with_change(self, node: Any, path: KeyPath, parts: list[str], value: Any) -> Any:
        """Copies what it changes, which may be the caller's dict or shared by a YAML alias."""
        if not parts:
            self.changed.append(path)
            return value
        if isinstance(node, list | tuple):
            index, items = self._index(node, path, parts[0]), list(node)
            items[index] = self._with_change(node[index], (*path, index), parts[1:], value)
            return items
        if node is not None and not isinstance(node, Mapping):
            raise ScenarioError(self.problem(path, f"has no part {parts[0]!r} to change"))
        # A change takes away the keys that would contradict it.
        rivals = rivals_of(str(path[-1]), parts[0]) if path else []
        rivals = [key for key in rivals if (*path, key) not in self.changed]
        path = (*path, parts[0])
        if node is None or parts[0] not in node:
            self.changed.append(path)
        kept = {key: item for key, item in (node or {}).items() if key not in rivals}
        return {**kept, parts[0]: self._with_change(kept.get(parts[0]), path, parts[1:], value)}

    def _index(self, items: list[Any] | tuple[Any, ...], path: KeyPath, part: str) -> int:
        for index, item in enumerate(items):
            if isinstance(item, Mapping) and str(item.get("name", item.get("model"))) == part:
                return index
        if part.isdecimal() and int(part) < len(items):
            return int(part)
        cause = f"has no entry {part!r} to change; give a name, or a number below {len(items)}"
        raise ScenarioError(self.problem(path, cause))


def _copied(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_copied(item) for item in value]
    return value.copy() if isinstance(value, np.ndarray) else value
