"""Calls from a kernel to code that was compiled by itself, and is known only by its address."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from nbody.kernels.jit import callback

_callbacks: dict[Any, Any] = {}


def address_of(function: Callable[..., float], *examples: Any) -> int:
    """Of its `callback` for arguments like those. Their classes must tell their types apart."""
    key = function, *map(type, examples)
    if key not in _callbacks:
        signature = numba.float64(*map(numba.typeof, examples))
        _callbacks.setdefault(key, callback(function, signature))
    return int(_callbacks[key].address)


@intrinsic  # type: ignore[untyped-decorator]
def call_at(typing: Any, address: Any, like: Any, arguments: Any) -> Any:
    """Call a `callback` with a tuple of exactly its argument types. Its result is `like` that."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        prototype = ir.FunctionType(values[1].type, map(context.get_value_type, arguments))
        function = builder.inttoptr(values[0], prototype.as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, values[2]))

    return like(numba.int64, like, arguments), generate
