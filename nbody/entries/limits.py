"""How many bodies there may be."""

from nbody.machine import size_text, usable_memory

MOST_BODIES = 50_000_000

# At the peak of reading a scenario, with the bodies' names.
_BYTES_PER_BODY = 500
_ALWAYS_FIT = 100_000


def why_too_many(count: int) -> str | None:
    if count > MOST_BODIES:
        return f"makes {count:,} bodies, and the limit is {MOST_BODIES:,}"
    if count > _ALWAYS_FIT and count * _BYTES_PER_BODY > (memory := usable_memory()):
        return (
            f"makes {count:,} bodies, which need about {size_text(count * _BYTES_PER_BODY)}, "
            f"and there are {size_text(memory)} of memory"
        )
    return None
