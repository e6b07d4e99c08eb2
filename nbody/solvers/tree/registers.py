"""Turns a formula in plain Python into a SIMD loop over sources, in single or double precision.

The formula is run once, at compile time, on objects that emit an instruction for each operator.
`nbody.core.simd` would not do here, since its packs are all doubles.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nbody.core.simd.pack import splat

# Rows of a table of targets, whose width is a multiple of MOST_LANES. The position comes first.
OWN = 3  # the row of the sources that is the target itself, or −1
NEAREST = 4  # the greatest 1/r so far
SUMS = 5
SUM_COUNT = 5
TARGET_ROWS = SUMS + SUM_COUNT

MOST_LANES = 8
_REGISTER_BITS = 256
# 1/r is begun this many sources early, or the rest would wait for the root and the division.
_AHEAD = 2


@dataclass
class Register:
    """One number for each of several targets."""

    builder: Any
    value: Any

    def _with(self, value: Any) -> "Register":
        return Register(self.builder, value)

    def _of(self, other: "Register | float") -> Any:
        kind = self.value.type
        return other.value if isinstance(other, Register) else kind([other] * kind.count)

    def _call(self, name: str, *others: "Register | float") -> "Register":
        kind = self.value.type
        function = cgutils.get_or_insert_function(
            self.builder.module,
            ir.FunctionType(kind, [kind] * (1 + len(others))),
            f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}",
        )
        return self._with(self.builder.call(function, [self.value, *map(self._of, others)]))

    def __add__(self, other: "Register") -> "Register":
        return self._with(self.builder.fadd(self.value, other.value))

    def __sub__(self, other: "Register") -> "Register":
        return self._with(self.builder.fsub(self.value, other.value))

    def __mul__(self, other: "Register") -> "Register":
        return self._with(self.builder.fmul(self.value, other.value))

    def fma(self, factor: "Register | float", term: "Register") -> "Register":
        return self._call("fmuladd", factor, term)

    def inverse_root(self) -> "Register":
        """Not the processor's estimate, whose bits differ from one maker to the next."""
        return self._with(self.builder.fdiv(self._of(1.0), self._call("sqrt").value))

    def where(self, comparison: str, other: "Register", *choices: "Register | float") -> "Register":
        holds = self.builder.fcmp_unordered(comparison, self.value, other.value)
        return self._with(self.builder.select(holds, *map(self._of, choices)))


Registers = Sequence[Register]
# The new sums, given a column of the source, its position from the targets, 1/r and the old sums.
Formula = Callable[[Callable[[int], Register], Registers, Register, Registers], Registers]


class _Emitter:
    """The loop for one register of targets."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self._context, self._builder = context, builder
        self._sources, self._targets = (
            (signature.args[k], context.make_array(signature.args[k])(context, builder, values[k]))
            for k in (0, 2)
        )
        self._count, self._dtype = values[1], signature.args[0].dtype
        self.lanes = _REGISTER_BITS // self._dtype.bitwidth
        self._softening_squared = self._repeated(values[4], types.float64)

    def _repeated(self, value: Any, given: Any) -> Register:
        value = self._context.cast(self._builder, value, given, self._dtype)
        return Register(self._builder, splat(self._builder, value, self.lanes))

    def _pointer(self, table: Any, *index: Any) -> Any:
        indices = [cgutils.intp_t(i) if isinstance(i, int) else i for i in index]
        return cgutils.get_item_pointer(self._context, self._builder, *table, indices)

    def _source(self, j: Any, column: int) -> Register:
        value = self._builder.load(self._pointer(self._sources, j, column))
        return self._repeated(value, self._dtype)

    def emit(self, formula: Formula, skips_own: bool, first: Any) -> None:
        builder, kind = self._builder, self._softening_squared.value.type
        last = builder.sub(self._count, self._count.type(1))
        rows = [
            builder.bitcast(self._pointer(self._targets, row, first), kind.as_pointer())
            for row in range(TARGET_ROWS)
        ]
        target = [Register(builder, builder.load(row, align=4)) for row in rows]

        def offset(j: Any) -> Registers:
            return [self._source(j, axis) - target[axis] for axis in range(3)]

        def inverse_r(j: Any) -> Register:
            j = builder.select(builder.icmp_signed("<", j, last), j, last)
            total = self._softening_squared
            for part in offset(j):
                total = part.fma(part, total)
            inverse = total.inverse_root()
            if skips_own:
                return target[OWN].where("!=", self._repeated(j, types.intp), inverse, 0.0)
            return inverse

        begun = [inverse_r(last.type(k)) for k in range(_AHEAD)]
        carried = [cgutils.alloca_once_value(builder, r.value) for r in begun + target[NEAREST:]]
        with cgutils.for_range(builder, self._count) as loop:
            j, old = loop.index, [Register(builder, builder.load(slot)) for slot in carried]
            (g, *waiting), (nearest, *sums) = old[:_AHEAD], old[_AHEAD:]
            new = [*waiting, inverse_r(builder.add(j, j.type(_AHEAD)))]
            new.append(nearest.where(">", g, nearest, g))
            new += formula(lambda column: self._source(j, column), offset(j), g, sums)
            for register, slot in zip(new, carried, strict=True):
                builder.store(register.value, slot)
        for slot, row in zip(carried[_AHEAD:], rows[NEAREST:], strict=True):
            builder.store(builder.load(slot), row, align=4)


def loop_over(formula: Formula, skips_own: bool = False) -> Any:
    """A function for kernels, of (sources, how many, targets, how many, softening²)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter, zero = _Emitter(context, builder, signature, values), cgutils.intp_t(0)
        with (
            builder.if_then(builder.icmp_signed(">", values[1], zero)),
            cgutils.for_range_slice(builder, zero, values[3], zero.type(emitter.lanes)) as (i, _),
        ):
            emitter.emit(formula, skips_own, i)
        return context.get_dummy_value()

    def typed(typing: Any, sources: Any, count: Any, targets: Any, width: Any, soft: Any) -> Any:
        return types.void(sources, types.intp, targets, types.intp, types.float64), generate

    return intrinsic(typed)
