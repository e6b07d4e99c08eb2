"""The kinds of entry in `bodies`. A new kind is a subclass of Entry, added to KINDS."""

from nbody.scenario.entries.base import Entry
from nbody.scenario.entries.inline import ArrayEntry, BodyEntry
from nbody.scenario.entries.table import TableEntry

KINDS: tuple[type[Entry], ...] = (TableEntry, ArrayEntry, BodyEntry)
