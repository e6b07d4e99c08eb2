"""The kinds of entry in the n-body mode. A new one is a subclass of Entry, added to KINDS."""

from nbody.entries.base import Entry
from nbody.entries.inline import ArrayEntry, BodyEntry
from nbody.entries.nested import NestedEntry
from nbody.formats.entry import FileEntry
from nbody.models import MODELS, UnknownModel

KINDS: tuple[type[Entry], ...] = (
    *MODELS,
    UnknownModel,
    FileEntry,
    NestedEntry,
    ArrayEntry,
    BodyEntry,
)
