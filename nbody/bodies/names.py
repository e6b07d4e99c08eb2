"""The names of very many bodies. As a tuple of strings they would outweigh the bodies' states."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, cast

import numpy as np

from nbody.arrays import in_parts

_MANY = 100_000


class CompactNames(Sequence[str]):
    """Acts as the tuple would, and keeps them all in one string."""

    def __init__(self, names: Sequence[str]) -> None:
        self._text, sizes = "".join(names), np.fromiter(map(len, names), np.int64, len(names))
        self._starts = np.append(0, sizes.cumsum()).astype(np.min_scalar_type(len(self._text)))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: Any) -> Any:
        chosen, text, starts = range(len(self))[index], self._text, self._starts
        if isinstance(chosen, int):
            return text[starts[chosen] : starts[chosen + 1]]
        if chosen.step != 1:
            return tuple(map(self.__getitem__, chosen))
        return tuple(
            [text[a:b] for a, b in pairwise(starts[chosen.start : chosen.stop + 1].tolist())]
        )

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self[part] for part in in_parts(len(self)))

    def index(self, name: Any, start: int = 0, stop: int | None = None) -> int:
        return range(len(self))[start:stop][int(self[start:stop].index(name))]

    def __add__(self, more: tuple[str, ...]) -> tuple[str, ...]:
        return compacted((*self, *more)) if more else cast(tuple[str, ...], self)

    def __radd__(self, earlier: tuple[str, ...]) -> tuple[str, ...]:
        return compacted((*earlier, *self))

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, tuple | CompactNames) and self[:] == other[:])

    def __hash__(self) -> int:
        return hash(self[:])


def compacted(names: Sequence[str]) -> tuple[str, ...]:
    return cast(tuple[str, ...], CompactNames(names)) if len(names) > _MANY else tuple(names)
