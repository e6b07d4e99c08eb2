"""Operators and functions on packs. Each emits its instructions in a fixed order."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from nbody.core.jit import inline
from nbody.core.simd.pack import (
    Pack,
    PackType,
    broadcast_type,
    from_registers,
    pack_type,
    shape,
    splat,
    to_registers,
)


def _call_llvm(builder: Any, name: str, *registers: Any) -> Any:
    kind = registers[0].type
    suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
    prototype = ir.FunctionType(kind, [kind] * len(registers))
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}")
    return builder.call(function, registers)


def _components(context: Any, builder: Any, signature: Any, values: Any) -> list[tuple[Any, ...]]:
    """The operands' registers, broadcast together and grouped by component."""
    common = broadcast_type(*signature.args)
    operands = [
        to_registers(context, builder, value, given, common)
        for value, given in zip(values, signature.args, strict=True)
    ]
    return list(zip(*operands, strict=True))


def _elementwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        components = _components(context, builder, signature, values)
        return from_registers(builder, [emit(builder, *operands) for operands in components])

    return generate


def _define_operator(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def result_type(left: Any, right: Any) -> Any:
        is_pack = isinstance(left, PackType) or isinstance(right, PackType)
        return broadcast_type(left, right) if is_pack else None

    type_callable(function)(lambda context: result_type)
    for operands in (PackType, PackType), (PackType, types.Number), (types.Number, PackType):
        lower_builtin(function, *operands)(_elementwise(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the processor has it."""
    generate = _elementwise(lambda builder, *operands: _call_llvm(builder, "fmuladd", *operands))
    return broadcast_type(a, b, c)(a, b, c), generate


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    return a(a), _elementwise(lambda builder, operand: _call_llvm(builder, "sqrt", operand))


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    return broadcast_type(a, b)(a, b), _elementwise(_choose("<"))


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return broadcast_type(a, b)(a, b), _elementwise(_choose(">"))


def _choose(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if a < b; and `otherwise` if not, or if either is NaN."""

    def emit(builder: Any, a: Any, b: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), *choices)

    return broadcast_type(a, b, then, otherwise)(a, b, then, otherwise), _elementwise(emit)


@intrinsic
def component(typing: Any, a: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen, *others = to_registers(context, builder, values[0], a, a)
        for k, register in enumerate(others, 1):
            is_it = builder.icmp_signed("==", values[1], values[1].type(k))
            chosen = builder.select(is_it, register, chosen)
        return from_registers(builder, [chosen])

    return pack_type(1, shape(a)[1])(a, types.int64), generate


@intrinsic
def dot(typing: Any, a: Any, b: Any) -> Any:
    """The scalar product in each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, *rest = _components(context, builder, signature, values)
        total = builder.fmul(*first)
        for operands in rest:
            total = _call_llvm(builder, "fmuladd", *operands, total)
        return from_registers(builder, [total])

    return pack_type(1, shape(broadcast_type(a, b))[1])(a, b), generate


@intrinsic
def join(typing: Any, a: Any, b: Any) -> Any:
    """The components of `a`, then those of `b`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = to_registers(context, builder, values[0], a, a)
        return from_registers(builder, first + to_registers(context, builder, values[1], b, b))

    return pack_type(shape(a)[0] + shape(b)[0], shape(a)[1])(a, b), generate


@inline
def xyz(x: Pack, y: Pack, z: Pack) -> Pack:
    return join(join(x, y), z)


@inline
def parts(a: Pack) -> tuple[Pack, Pack, Pack]:
    return component(a, 0), component(a, 1), component(a, 2)


@inline
def cross(a: Pack, b: Pack) -> Pack:
    (ax, ay, az), (bx, by, bz) = parts(a), parts(b)
    return xyz(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


@inline
def norm(a: Pack) -> Pack:
    return sqrt(dot(a, a))


@intrinsic
def repeat(typing: Any, a: Any, like: Any) -> Any:
    """`a`, with as many components as `like`."""
    return broadcast_type(a, like)(a, like), _elementwise(lambda builder, operand, _: operand)


@intrinsic
def _rough_root(typing: Any, a: Any, inverse_n: Any) -> Any:
    """Within 6%: a float's bits, read as a whole number, are nearly its logarithm."""

    def emit(builder: Any, operand: Any, share: Any) -> Any:
        lanes = getattr(operand.type, "count", 1)
        whole = ir.IntType(64) if lanes == 1 else ir.VectorType(ir.IntType(64), lanes)
        one = splat(builder, ir.DoubleType()(1023 * 2.0**52), lanes)
        logarithm = builder.fsub(builder.sitofp(builder.bitcast(operand, whole), operand.type), one)
        bits = builder.fptosi(builder.fadd(builder.fmul(logarithm, share), one), whole)
        return builder.bitcast(bits, operand.type)

    return a(a, types.float64), _elementwise(emit)


@inline
def root(a: Pack, n: int) -> Pack:
    """The nth root to about 1e-4, at a fraction of the cost of `pow` in each lane."""
    guess = _rough_root(a, 1 / n)
    for _ in range(2):
        power = guess
        for _ in range(n - 2):
            power = power * guess
        guess = fma(n - 1, guess, a / power) * (1 / n)
    return guess


@intrinsic
def keep_pairs(typing: Any, a: Any, fixed: Any, first: Any, stop: Any) -> Any:
    """`a`, whose lanes pair body `fixed` with those from `first` on, where that is a real pair.

    A lane becomes zero if its body is `fixed` itself, or is `stop` or beyond.
    """
    lanes = shape(a)[1]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fixed, first, stop = (splat(builder, index, lanes) for index in values[1:])
        body = first if lanes == 1 else builder.add(first, first.type(list(range(lanes))))
        keep = builder.and_(
            builder.icmp_signed("<", body, stop), builder.icmp_signed("!=", body, fixed)
        )
        registers = to_registers(context, builder, values[0], a, a)
        return from_registers(builder, [builder.select(keep, r, r.type(None)) for r in registers])

    return a(a, types.int64, types.int64, types.int64), generate


@intrinsic
def negative_lanes(typing: Any, a: Any) -> Any:
    """A whole number whose bit k is set if lane k is below zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (register,) = to_registers(context, builder, values[0], a, a)
        is_negative = builder.fcmp_ordered("<", register, register.type(None))
        return builder.zext(builder.bitcast(is_negative, ir.IntType(shape(a)[1])), ir.IntType(64))

    return types.int64(a), generate


@intrinsic
def fold_to(typing: Any, a: Any, lanes: Any) -> Any:
    """`a` in that many lanes at most, by adding its halves as often as needed."""

    def half(builder: Any, register: Any, which: int) -> Any:
        size = register.type.count // 2
        if size == 1:
            return builder.extract_element(register, ir.IntType(32)(which))
        mask = ir.VectorType(ir.IntType(32), size)([which * size + k for k in range(size)])
        return builder.shuffle_vector(register, register, mask)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        registers = to_registers(context, builder, values[0], a, a)
        while getattr(registers[0].type, "count", 1) > len(lanes):
            registers = [builder.fadd(half(builder, r, 0), half(builder, r, 1)) for r in registers]
        return from_registers(builder, registers)

    components, have = shape(a)
    return pack_type(components, min(have, len(lanes)))(a, lanes), generate
