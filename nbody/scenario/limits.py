"""How many bodies there may be."""

from functools import cache

MOST_BODIES = 50_000_000

# At the peak of reading a scenario, with the bodies' names.
_BYTES_PER_BODY = 500
_ALWAYS_FIT = 100_000


@cache
def _memory() -> int:
    import psutil

    return int(psutil.virtual_memory().total)


def why_too_many(count: int) -> str | None:
    if count > MOST_BODIES:
        return f"makes {count:,} bodies, and the limit is {MOST_BODIES:,}"
    if count > _ALWAYS_FIT and count * _BYTES_PER_BODY > _memory():
        return (
            f"makes {count:,} bodies, which need about {count * _BYTES_PER_BODY / 1e9:,.1f} GB, "
            f"and there are {_memory() / 1e9:,.1f} GB of memory"
        )
    return None
