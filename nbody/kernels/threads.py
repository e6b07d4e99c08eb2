"""How many threads a kernel may use, and safe entry into Numba's thread pool."""

import operator
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


class _Pool:
    # Numba's fallback pool aborts the process if two Python threads enter it together.
    lock = threading.Lock()
    used = False
    # GNU OpenMP kills a forked child that enters a pool which its parent has used.
    inherited = False

    @classmethod
    def after_fork(cls) -> None:
        cls.lock = threading.Lock()
        cls.inherited = cls.used


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Pool.after_fork)


def thread_count(requested: int | None) -> int:
    """The threads to use: every core for None, and never more than there are."""
    available: int = 1 if _Pool.inherited else numba.config.NUMBA_NUM_THREADS
    if requested is None:
        return available
    if operator.index(requested) < 1:
        raise ValueError(f"threads must be at least 1, or None for every core, not {requested}")
    return min(operator.index(requested), available)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Size the pool for one kernel call, and leave the caller's own Numba setting as it was."""
    if count == 1:
        yield
        return
    with _Pool.lock:
        _Pool.used = True
        previous = numba.get_num_threads()
        numba.set_num_threads(count)
        try:
            yield
        finally:
            numba.set_num_threads(previous)


@intrinsic  # type: ignore[untyped-decorator]
def share_out(typing: Any, function: Any, arguments: Any, shares: Any) -> Any:
    """In a kernel, call the helper `function(*arguments, share, shares)`, each share on a thread.

    It enters Numba's pool as `prange` does, but without taking the GIL, allocating, or compiling
    the helper again. A single share is done without the pool.
    """
    whole, size, pointer = numba.intp, cgutils.intp_t, cgutils.voidptr_t
    signature = function.get_call_type(typing, (*arguments, whole, whole), {})
    compiled = function.dispatcher.overloads[signature.args]

    def worker(context: Any, module: Any, given: Any) -> Any:
        """A gufunc's loop over one array. Its items are bytes, whose addresses are the shares."""
        prototype = [size.as_pointer()] * 3 + [given.type]
        loop = ir.Function(
            module, ir.FunctionType(ir.VoidType(), prototype), module.get_unique_name("loop")
        )
        loop.linkage, builder = "internal", ir.IRBuilder(loop.append_basic_block())
        first, count, _, packed = map(builder.load, loop.args)
        *values, total = cgutils.unpack_tuple(builder, packed)
        with cgutils.for_range(builder, builder.add(first, count), start=first) as share:
            context.call_internal_no_propagate(
                builder, compiled.fndesc, signature, [*values, share.index, total]
            )
        builder.ret_void()
        return loop

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        context.add_linking_libs([compiled.library])
        every = [*cgutils.unpack_tuple(builder, values[1]), values[2]]
        given = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, every))
        loop = worker(context, builder.module, given)
        # The array's address, length and stride.
        array = [cgutils.alloca_once_value(builder, n) for n in (size(0), values[2], size(1))]
        with builder.if_else(builder.icmp_signed("==", values[2], size(1))) as (alone, shared):
            with alone:
                builder.call(loop, [*array, given])
            with shared:
                prototype = ir.FunctionType(ir.VoidType(), [pointer] * 5 + [size] * 3)
                pool = cgutils.get_or_insert_function(
                    builder.module, prototype, "numba_parallel_for"
                )
                pointers = [builder.bitcast(each, pointer) for each in (loop, *array, given)]
                builder.call(pool, [*pointers, size(0), size(1), values[2]])
        return context.get_dummy_value()

    return numba.void(function, arguments, whole), generate
