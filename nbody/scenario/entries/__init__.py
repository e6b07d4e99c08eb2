"""The kinds of entry in `bodies`. A new kind is a subclass of Entry, added to KINDS."""

from collections.abc import Mapping
from typing import Any

from nbody.scenario.entries.base import Entry
from nbody.scenario.entries.inline import ArrayEntry, BodyEntry
from nbody.scenario.entries.table import TableEntry

KINDS: tuple[type[Entry], ...] = (TableEntry, ArrayEntry, BodyEntry)


def kind_of(given: Any) -> type[Entry]:
    return next(k for k in KINDS if k.recognizes(given if isinstance(given, Mapping) else {}))
