"""Every use of Numba's private parts. Each is a shortcut, with a slower public way round it.

On a Numba that is newer than those tested, each shortcut is tried on a small kernel first. One that
fails is left out, with a warning. The results have the same bits either way.
"""

import hashlib
import pickle
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

from nbody import cache
from nbody.core.compiling import sources_hash
from nbody.core.instructions import call_at
from nbody.machine import check_address_space

_NEWEST_TESTED = 0, 68
_FOLDER = f"{sources_hash([__name__])}-{numba.__version__}-{sys.implementation.cache_tag}"
_BYTES_TO_COMPILE = 300 * 10**6

Function = Callable[..., Any]


def _public_kernel(function: Function, arguments: Any, flags: Mapping[str, Any]) -> Any:
    return numba.njit([arguments], **flags)(function)


def _public_callback(function: Function, signature: Any, flags: Mapping[str, Any]) -> Any:
    return numba.cfunc(signature, **flags)(function)


@dataclass(frozen=True)
class Compiler:
    """The ways to compile. The defaults use only what Numba documents."""

    # NumPy's error model gives inf and NaN instead of a branch at each division.
    flags: dict[str, Any] = field(default_factory=lambda: {"error_model": "numpy"})
    helper_flags: dict[str, Any] = field(default_factory=dict)  # beyond those
    prepare_helper: Callable[[Any], None] = lambda dispatcher: None
    as_task: Any = None  # without it, kernels stay on one thread
    kernel: Callable[[Function, Any, Mapping[str, Any]], Any] = _public_kernel
    callback: Callable[[Function, Any, Mapping[str, Any]], Any] = _public_callback


def _without_reference_counts(compiler: Compiler) -> Compiler:
    """Counting would cost more than a two-body step. The price is that kernels cannot allocate."""
    return replace(compiler, flags=compiler.flags | {"_nrt": False})


def _optimising_once(compiler: Compiler) -> Compiler:
    """Numba optimises each function together with all that it calls, and makes machine code of it.

    For a function ten calls below the entry point that is done ten times over, and only the last is
    used. Here a helper stays in LLVM's own form until an entry point links it.
    """
    from numba.core import codegen
    from numba.core import compiler as pipelines

    class Library(codegen.JITCodeLibrary):
        def _optimize_final_module(self) -> None:
            pass

        def _finalize_final_module(self) -> None:
            # All that Numba needs in memory is the variable that notes a function's environment.
            stub = ir.Module(self.name)
            for variable in self._final_module.global_variables:
                if "NumbaEnv" in variable.name:
                    pointer = ir.GlobalVariable(stub, cgutils.voidptr_t, variable.name)
                    pointer.linkage, pointer.initializer = "common", pointer.value_type(None)
            self.codegen._add_module(binding.parse_assembly(str(stub)))
            self._finalize_dynamic_globals()
            self._finalized = True

    class LinkOnly(pipelines.Compiler):
        def compile_extra(self, function: Any) -> Any:
            self.state.library = Library(self.state.targetctx.codegen(), function.__qualname__)
            return super().compile_extra(function)

    flags = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True, "pipeline_class": LinkOnly}
    return replace(compiler, helper_flags=flags)


def _one_helper_for_all_constants(compiler: Compiler) -> Compiler:
    """Numba would compile a helper again for each constant that it is called with."""

    def prepare_helper(dispatcher: Any) -> None:
        template_for = dispatcher.get_call_template
        dispatcher.get_call_template = lambda arguments, keywords: template_for(
            tuple(map(numba.types.unliteral, arguments)), keywords
        )

    return replace(compiler, prepare_helper=prepare_helper)


def _threads(compiler: Compiler) -> Compiler:
    """Gives a helper an address, so that other threads can call it."""

    @intrinsic
    def as_task(typing: Any, function: Any, arguments: Any) -> Any:
        """The addresses of a C function (packed, index, count), and of `packed`.

        It calls the helper `function(*arguments, index, count)`, and returns zero. The packed
        arguments last until the caller returns.
        """
        signature = function.get_call_type(typing, (*arguments, numba.int64, numba.int64), {})
        compiled, whole = function.dispatcher.overloads[signature.args], ir.IntType(64)

        def generate(context: Any, builder: Any, typed: Any, values: Any) -> Any:
            context.add_linking_libs([compiled.library])
            packed, module = cgutils.alloca_once_value(builder, values[1]), builder.module
            prototype = ir.FunctionType(whole, [whole] * 3)
            task = ir.Function(module, prototype, module.get_unique_name("task"))
            task.linkage, inside = "internal", ir.IRBuilder(task.append_basic_block())
            given = inside.load(inside.inttoptr(task.args[0], packed.type))
            every = [*cgutils.unpack_tuple(inside, given), *task.args[1:]]
            context.call_internal_no_propagate(inside, compiled.fndesc, signature, every)
            inside.ret(whole(0))
            addresses = [builder.ptrtoint(pointer, whole) for pointer in (task, packed)]
            return context.make_tuple(builder, typed.return_type, addresses)

        return numba.types.UniTuple(numba.int64, 2)(function, arguments), generate

    return replace(compiler, as_task=as_task)


def _modules_in(numba_types: Iterable[Any]) -> Iterator[str]:
    """Those that define the parts among them, and so what the parts do."""
    for each in numba_types:
        if hasattr(each, "instance_class"):
            yield each.instance_class.__module__
        yield from _modules_in(getattr(each, "types", ()))


def _cache_on_disk(compiler: Compiler) -> Compiler:
    """In `nbody.cache`. Numba's own crashes on a damaged file, and ignores a read-only folder."""
    from numba.core.caching import NullCache
    from numba.core.ccallback import CFunc
    from numba.core.compiler import CompileResult
    from numba.core.runtime import rtsys

    class Cache(NullCache):
        """Of a function that is at the top of its module, and so known by its name."""

        def __init__(self, function: Function) -> None:
            self._function = function

        def _name(self, signature: Any, codegen: Any) -> str:
            function, options = self._function, (numba.config.BOUNDSCHECK, numba.config.OPT)
            # Numba's own cache would not notice a change in the file of a function that it calls.
            modules = function.__module__, *_modules_in(getattr(signature, "args", signature))
            key = modules, sources_hash(modules), str(signature), codegen.magic_tuple(), options
            digest = hashlib.sha256(repr(key).encode()).hexdigest()[:20]
            return f"{_FOLDER}/{function.__name__}-{digest}"

        def load_overload(self, signature: Any, context: Any) -> Any:
            """Unlike Numba's, without importing all that it could compile, SciPy included."""
            if (data := cache.read(self._name(signature, context.codegen()))) is None:
                check_address_space(_BYTES_TO_COMPILE)
                return None
            rtsys.initialize(context)
            return CompileResult._rebuild(context, *pickle.loads(data))

        def save_overload(self, signature: Any, compiled: Any) -> None:
            if not compiled.library.has_dynamic_globals:  # addresses that hold only in this process
                data = numba.core.serialize.dumps(compiled._reduce())
                cache.write(self._name(signature, compiled.codegen), data)

    def kernel(function: Function, arguments: Any, flags: Mapping[str, Any]) -> Any:
        """The machine code itself, which does not spend a millisecond on its arguments' types."""
        dispatcher = numba.njit(**flags, no_cfunc_wrapper=True)(function)
        dispatcher._cache = Cache(function)
        entry_point = dispatcher.compile(arguments)
        owners.append(dispatcher)
        return entry_point

    def callback(function: Function, signature: Any, flags: Mapping[str, Any]) -> Any:
        compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, dict(flags))
        compiled._cache = Cache(function)
        compiled.compile()
        return compiled

    owners: list[Any] = []  # of the entry points, which go when their dispatchers do
    return replace(compiler, kernel=kernel, callback=callback)


# The cache comes last, or it would answer the trials of the others.
_SHORTCUTS = (
    _without_reference_counts,
    _optimising_once,
    _one_helper_for_all_constants,
    _threads,
    _cache_on_disk,
)


def _try_out(compiler: Compiler) -> None:
    """Raises, unless it gets a small sum right: compiled afresh, and then from any cache."""

    @numba.njit(**compiler.flags, **compiler.helper_flags)
    def add(total: Any, first: int, second: int) -> None:
        total[0] += first * second

    def directly(total: Any) -> None:
        add(total, 6, 7)

    def as_a_task(total: Any) -> None:
        address, packed = as_task(add, (total,))
        call_at(address, 0, (packed, 6, 7))

    def halve(x: float) -> float:
        return x / 2

    compiler.prepare_helper(add)
    as_task, total = compiler.as_task, np.zeros(1)
    for calls, function in enumerate([directly, as_a_task if as_task else directly] * 2, 1):
        compiler.kernel(function, (numba.typeof(total),), compiler.flags)(total)
        half = compiler.callback(halve, numba.float64(numba.float64), compiler.flags)
        if half.ctypes(total[0]) != 21 * calls:
            raise ArithmeticError("a trial gave the wrong answer")


def best_compiler() -> Compiler:
    """With every shortcut that works."""
    version = tuple(map(int, re.findall(r"\d+", numba.__version__)[:2]))
    is_known = version <= _NEWEST_TESTED or cache.read(f"{_FOLDER}/tried") is not None
    compiler, failures = Compiler(), []
    for shortcut in _SHORTCUTS:
        try:
            faster = shortcut(compiler)
            if not is_known:
                _try_out(faster)
            compiler = faster
        except MemoryError:
            raise
        except Exception as error:
            failures.append(f"{shortcut.__name__[1:].replace('_', ' ')}: {type(error).__name__}")
    if failures:
        major, minor = _NEWEST_TESTED
        cause = (
            f"Numba {numba.__version__} has changed what nbody relies on for speed "
            f"({'; '.join(failures)}). The results are the same, but come more slowly. Upgrade "
            f'nbody-hermite, or: pip install "numba<{major}.{minor + 1}"'
        )
        warnings.warn(cause, RuntimeWarning, stacklevel=2)
    elif not is_known:
        cache.write(f"{_FOLDER}/tried", b"")
    return compiler
