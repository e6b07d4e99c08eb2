"""The addresses of functions that are compiled by themselves, for kernels to `call_at`."""

from collections.abc import Callable
from typing import Any

import numba

from nbody.core.jit import callback

_callbacks: dict[Any, Any] = {}


def address_of(function: Callable[..., float], *examples: Any) -> int:
    """Of its `callback` for arguments like those. Their classes must tell their types apart."""
    key = function, *map(type, examples)
    if key not in _callbacks:
        signature = numba.float64(*map(numba.typeof, examples))
        _callbacks.setdefault(key, callback(function, signature))
    return int(_callbacks[key].address)
