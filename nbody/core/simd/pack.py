"""The Numba type of a pack, and its form in LLVM: an array of vector registers."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_cast, models, register_model

Pack: TypeAlias = Any
"""For annotations. A pack exists only in compiled code; one component in one lane is a float."""


class PackType(types.Type):
    def __init__(self, components: int, lanes: int) -> None:
        self.components = components
        self.lanes = lanes
        super().__init__(f"Pack({components}, {lanes})")

    def unify(self, context: Any, other: Any) -> Any:
        """Lets a sum of packs start from 0.0."""
        return self if other == types.float64 else None


def pack_type(components: int, lanes: int) -> Any:
    return types.float64 if components == lanes == 1 else PackType(components, lanes)


def shape(numba_type: Any) -> tuple[int, int]:
    """(components, lanes); a plain number has one of each."""
    if isinstance(numba_type, PackType):
        return numba_type.components, numba_type.lanes
    return 1, 1


def broadcast_type(*operands: Any) -> Any:
    components, lanes = (max(sizes) for sizes in zip(*map(shape, operands), strict=True))
    return pack_type(components, lanes)


def register_type(lanes: int) -> Any:
    return ir.DoubleType() if lanes == 1 else ir.VectorType(ir.DoubleType(), lanes)


@register_model(PackType)
class PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: PackType) -> None:
        super().__init__(manager, pack, ir.ArrayType(register_type(pack.lanes), pack.components))


def splat(builder: Any, value: Any, lanes: int) -> Any:
    """A register with `value` in every lane."""
    if lanes == 1:
        return value
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes)(None))


def to_registers(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> list[Any]:
    """One register for each component of `value`, broadcast from its type to the wanted one."""
    components, lanes = shape(wanted)
    if isinstance(given, PackType):
        registers = [builder.extract_value(value, k) for k in range(given.components)]
    else:
        registers = [context.cast(builder, value, given, types.float64)]
    if shape(given)[1] == 1:
        registers = [splat(builder, register, lanes) for register in registers]
    return registers * components if len(registers) == 1 else registers


def from_registers(builder: Any, registers: Sequence[Any]) -> Any:
    if len(registers) == 1 and registers[0].type == ir.DoubleType():
        return registers[0]
    pack = ir.ArrayType(registers[0].type, len(registers))(ir.Undefined)
    for k, register in enumerate(registers):
        pack = builder.insert_value(pack, register, k)
    return pack


@lower_cast(types.Float, PackType)
def _float_to_pack(context: Any, builder: Any, given: Any, wanted: Any, value: Any) -> Any:
    return from_registers(builder, to_registers(context, builder, value, given, wanted))
