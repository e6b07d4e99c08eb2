"""Parts: the objects that Python builds and kernels work on, and the calls from one to another.

A part is laid out once, as a row of 8-byte words, and kernels are given its address. So passing it
costs nothing however much it holds, and a function of it can be compiled by itself.
"""

import ctypes
import hashlib
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, dataclass_transform

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from nbody.core.jit import callback

_WORD = ir.IntType(64)


@dataclass_transform(frozen_default=True, eq_default=False)
class Part:
    """A frozen dataclass, whose fields kernels can read. What changes is kept in its arrays.

    A field is a number, a contiguous array, a part, a list of `Call`s to `run`, or a tuple of any
    of those. A lone `Call` is seen as two addresses: its function's and its part's.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)

    def saved(self) -> tuple[Any, ...]:
        """The arrays, parts and lists of calls that hold what it remembers from step to step."""
        return ()

    def _fields(self) -> tuple[type, dict[str, Any]]:
        """The class by which `operation` picks a body, and what kernels see."""
        return type(self), {name: getattr(self, name) for name in self.__match_args__}  # type: ignore[attr-defined]

    @cached_property
    def _memory(self) -> tuple[Any, Any, list[Any]]:
        (kind, fields), words, owned = self._fields(), list[Any](), list[Any]()
        given = [_lay_out(value, words, owned) for value in fields.values()]
        numba_type = _part_type(kind, tuple(fields), *given)
        memory = (ctypes.c_int64 * len(words))()
        struct.pack_into(numba_type.format, memory, 0, *words)
        return numba_type, memory, owned

    @cached_property
    def address(self) -> int:
        """Asking for it compiles all that the part calls."""
        return ctypes.addressof(self._memory[1])


class Parameters(Part):
    """Named numbers, for the function of that `owner` which a kernel calls with `own_function`."""

    owner: type
    values: dict[str, Any]

    def _fields(self) -> tuple[type, dict[str, Any]]:
        return self.owner, self.values


class Call:
    """`function(part, *arguments)`, for arguments of the types of those examples.

    One that `is_deferred` is not compiled, and is passed over, until it is told to `link`.
    """

    def __init__(
        self, function: Callable[..., None], part: Part, *examples: Any, is_deferred: bool = False
    ) -> None:
        self.part, self.is_deferred, self.words = part, is_deferred, (ctypes.c_int64 * 2)()
        self._function, self._examples = function, examples

    def link(self) -> None:
        if not self.words[0]:
            address = address_of(self._function, self.part, *self._examples, result=types.void)
            self.words[:] = [address, self.part.address]


_callbacks: dict[Any, Any] = {}


def address_of(function: Callable[..., Any], *examples: Any, result: Any = types.float64) -> int:
    """Of that function, compiled by itself. An example may also be a Numba type."""
    given = (each if isinstance(each, types.Type) else _lay_out(each, [], []) for each in examples)
    if (key := (function, *given)) not in _callbacks:
        _callbacks.setdefault(key, callback(function, result(*key[1:])))
    return int(_callbacks[key].address)


def saved_arrays(items: Iterable[Any], seen: set[int] | None = None) -> Iterator[np.ndarray]:
    """All that those parts declare, each once, in an order that depends only on the scenario."""
    seen = set() if seen is None else seen
    for item in items:
        if isinstance(item, np.ndarray):
            yield item
        elif isinstance(item, list):
            yield from saved_arrays((call.part for call in item), seen)
        elif id(item) not in seen:
            seen.add(id(item))
            yield from saved_arrays(item.saved(), seen)


def _format(given: Any) -> str:
    if isinstance(given, types.BaseTuple):
        return "".join(map(_format, given))
    return "d" if given == types.float64 else "q" * (1 + getattr(given, "ndim", 0))


class PartType(types.Type):
    def __init__(self, kind: type, names: tuple[str, ...], given: tuple[Any, ...]) -> None:
        self.instance_class, self.names, self.types = kind, names, given
        self.format = "".join(map(_format, given))
        digest = hashlib.sha256(repr((kind.__module__, names, *map(str, given))).encode())
        super().__init__(f"{kind.__name__}_{digest.hexdigest()[:12]}")


@register_model(PartType)
class _PartModel(models.PrimitiveModel):
    def __init__(self, manager: Any, part: PartType) -> None:
        super().__init__(manager, part, _WORD.as_pointer())


# The address of the addresses of some calls' words, of which the last is zero.
_CALLS = PartType(Call, (), ())
_NUMBERS = {
    **dict.fromkeys((bool, np.bool_), types.boolean),
    **dict.fromkeys((int, np.int64), types.int64),
    **dict.fromkeys((float, np.float64), types.float64),
}


@cache
def _part_type(kind: type, names: tuple[str, ...], *given: Any) -> PartType:
    return PartType(kind, names, given)


@cache
def _array_type(dtype: np.dtype, dimensions: int) -> Any:
    return types.Array(numba.from_dtype(dtype), dimensions, "C")


@cache
def _tuple_type(kind: type, *given: Any) -> Any:
    return types.BaseTuple.from_types(given, kind)


def _lay_out(value: Any, words: list[Any], owned: list[Any]) -> Any:
    """Add its words, and any memory that they point to. Returns its Numba type."""
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("a part's arrays must be contiguous")
        words += value.ctypes.data, *value.shape
        return _array_type(value.dtype, value.ndim)
    if isinstance(value, Part):
        words.append(value.address)
        return value._memory[0]
    if isinstance(value, tuple):
        return _tuple_type(type(value), *[_lay_out(item, words, owned) for item in value])
    if isinstance(value, Call):
        value.link()
        return _lay_out(tuple(value.words), words, owned)
    if isinstance(value, list):
        for call in value:
            if not call.is_deferred:
                call.link()
        owned.append(
            (ctypes.c_int64 * (len(value) + 1))(*[ctypes.addressof(c.words) for c in value])
        )
        words.append(ctypes.addressof(owned[-1]))
        return _CALLS
    words.append(value.item() if isinstance(value, np.generic) else value)
    return _NUMBERS[type(value)]


def _load(context: Any, builder: Any, given: Any, words: Iterator[Any]) -> Any:
    if isinstance(given, types.BaseTuple):
        return context.make_tuple(
            builder, given, [_load(context, builder, t, words) for t in given]
        )
    word, wanted = next(words), context.get_value_type(given)
    if isinstance(given, types.Array):
        array = context.make_array(given)(context, builder)
        strides = [size := _WORD(context.get_abi_sizeof(context.get_data_type(given.dtype)))]
        shape = [next(words) for _ in range(given.ndim)]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        data = builder.inttoptr(word, array.data.type)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
        )
        return array._getvalue()
    if isinstance(given, PartType):
        return builder.inttoptr(word, wanted)
    return builder.trunc(word, wanted) if given == types.boolean else builder.bitcast(word, wanted)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = PartType

    def resolve(self, part: PartType, name: str) -> Any:
        return dict(zip(part.names, part.types, strict=True)).get(name)


@lower_getattr_generic(PartType)
def _field(context: Any, builder: Any, part: PartType, address: Any, name: str) -> Any:
    index = part.names.index(name)

    def words() -> Iterator[Any]:
        for k in range(len("".join(map(_format, part.types[:index]))), len(part.format)):
            word = builder.load(builder.gep(address, [_WORD(k)], inbounds=True))
            # So that a store to a table does not make the compiler read the field again.
            word.set_metadata("invariant.load", builder.module.add_metadata([]))
            yield word

    return _load(context, builder, part.types[index], words())


typeof_impl.register(Part)(lambda part, context: part._memory[0])


@unbox(PartType)
def _unbox(part: PartType, given: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(given, "address")
    word = c.pyapi.long_as_longlong(address)
    c.pyapi.decref(address)
    return NativeValue(c.builder.inttoptr(word, _WORD.as_pointer()))


@intrinsic
def run(typing: Any, calls: Any, *arguments: Any) -> Any:
    """In a kernel: make each of a list of calls in turn, with those arguments after its part."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given, pointer = cgutils.unpack_tuple(builder, values[1]), _WORD.as_pointer()
        prototype = ir.FunctionType(ir.VoidType(), [pointer, *(each.type for each in given)])
        before = builder.block
        test, body, end = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        place = builder.phi(pointer)
        words = builder.inttoptr(builder.load(place), pointer)
        builder.cbranch(cgutils.is_null(builder, words), end, body)
        builder.position_at_end(body)
        function, part = (builder.load(builder.gep(words, [_WORD(k)])) for k in range(2))
        with builder.if_then(cgutils.is_not_null(builder, function), likely=True):
            callee = builder.inttoptr(function, prototype.as_pointer())
            builder.call(callee, [builder.inttoptr(part, pointer), *given])
        place.add_incoming(values[0], before)
        place.add_incoming(builder.gep(place, [_WORD(1)]), builder.block)
        builder.branch(test)
        builder.position_at_end(end)
        return context.get_dummy_value()

    return types.void(calls, types.StarArgTuple.from_types(arguments)), generate
