"""Single instructions that Numba's language lacks: a call by address, and those that threads need.

The atomic ones work on a whole number at an address, and are sequentially consistent: all threads
see all of them in one order, and see what was written before them.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WHOLE, _SMALL = ir.IntType(64), ir.IntType(32)


@intrinsic
def call_at(typing: Any, address: Any, like: Any, arguments: Any) -> Any:
    """Call a C function with a tuple of exactly its argument types. Its result is `like` that."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        prototype = ir.FunctionType(values[1].type, map(context.get_value_type, arguments))
        function = builder.inttoptr(values[0], prototype.as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, values[2]))

    return like(types.int64, like, arguments), generate


@intrinsic
def leading_zeros(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, values: builder.ctlz(values[0], cgutils.false_bit)


@intrinsic
def atomic_load(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[0], _WHOLE.as_pointer())
        return builder.load_atomic(pointer, "seq_cst", align=8)

    return types.int64(types.int64), generate


def _atomic_change(operation: str) -> Any:
    """A function for kernels, of an address and a number. It returns what was there before."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[0], _WHOLE.as_pointer())
        return builder.atomic_rmw(operation, pointer, values[1], "seq_cst")

    signature = types.int64(types.int64, types.int64)
    return intrinsic(lambda typing, address, value: (signature, generate))


atomic_add, atomic_swap = _atomic_change("add"), _atomic_change("xchg")

# By the start of LLVM's name for the target.
_PAUSES: dict[str, tuple[str, list[Any]]] = {
    "x86_64": ("llvm.x86.sse2.pause", []),
    **dict.fromkeys(("aarch64", "arm64"), ("llvm.aarch64.isb", [_SMALL(15)])),
}


@intrinsic
def pause(typing: Any) -> Any:
    """In a loop that waits, leaves the core to the other thread on it for some nanoseconds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        processor = binding.get_process_triple().partition("-")[0]
        name, operands = _PAUSES.get(processor, ("llvm.sideeffect", []))
        prototype = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), operands)
        return context.get_dummy_value()

    return types.void(), generate
