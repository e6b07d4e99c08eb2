"""The Numba type of a pack, and its form in LLVM: an array of vector registers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import lower_cast, models, register_model

from nbody.core.simd.register import Register


class Shape(NamedTuple):
    """A plain number has the defaults."""

    components: int = 1
    lanes: int = 1
    terms: int = 1  # the value, and then its derivatives
    bits: int = 64  # a single lane is always double

    @property
    def type(self) -> Any:
        return types.float64 if self == Shape() else PackType(self)

    @property
    def register(self) -> Any:
        number = ir.DoubleType() if self.bits == 64 else ir.FloatType()
        return number if self.lanes == 1 else ir.VectorType(number, self.lanes)


class PackType(types.Type):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        super().__init__(f"Pack{tuple(shape)}")

    def unify(self, context: Any, other: Any) -> Any:
        """Lets a sum of packs start from 0.0."""
        is_like = other == types.float64 or isinstance(other, PackType)
        return broadcast(self, other).type if is_like else None


def shape_of(numba_type: Any) -> Shape:
    return numba_type.shape if isinstance(numba_type, PackType) else Shape()


def broadcast(*operands: Any) -> Shape:
    components, lanes, terms, bits = zip(*map(shape_of, operands), strict=True)
    return Shape(max(components), max(lanes), max(terms), min(bits))


@register_model(PackType)
class PackModel(models.PrimitiveModel):
    """All the components of one term come before those of the next, as in a table's rows."""

    def __init__(self, manager: Any, pack: PackType) -> None:
        shape = pack.shape
        super().__init__(
            manager, pack, ir.ArrayType(shape.register, shape.components * shape.terms)
        )


def splat(builder: Any, value: Any, lanes: int) -> Any:
    """A register with `value` in every lane."""
    if lanes == 1:
        return value
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes)(None))


def unpacked(context: Any, builder: Any, value: Any, given: Any) -> list[Any]:
    if isinstance(given, PackType):
        return [builder.extract_value(value, k) for k in range(value.type.count)]
    return [context.cast(builder, value, given, types.float64)]


def packed(builder: Any, values: Sequence[Any]) -> Any:
    if len(values) == 1 and values[0].type == ir.DoubleType():
        return values[0]
    pack = ir.ArrayType(values[0].type, len(values))(ir.Undefined)
    for k, value in enumerate(values):
        pack = builder.insert_value(pack, value, k)
    return pack


def to_registers(context: Any, builder: Any, value: Any, given: Any, like: Shape) -> list[Register]:
    """One for each of its own components, with the lanes, terms and precision of `like`."""
    own, values = shape_of(given), unpacked(context, builder, value, given)
    if own.bits != like.bits:
        values = [builder.fptrunc(v, own._replace(bits=like.bits).register) for v in values]
    if own.lanes == 1:
        values = [splat(builder, v, like.lanes) for v in values]
    return [
        Register(builder, values[k :: own.components], like.terms) for k in range(own.components)
    ]


def from_registers(builder: Any, registers: Sequence[Register]) -> Any:
    by_term = zip(*(register.padded() for register in registers), strict=True)
    return packed(builder, [value for term in by_term for value in term])


@lower_cast(types.Float, PackType)
@lower_cast(PackType, PackType)
def _widened(context: Any, builder: Any, given: Any, wanted: Any, value: Any) -> Any:
    registers = to_registers(context, builder, value, given, wanted.shape)
    return from_registers(builder, registers * (wanted.shape.components // len(registers)))
