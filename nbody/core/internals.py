"""Every use of Numba's private parts. Each is a shortcut, with a slower public way round it.

On a Numba that is newer than those tested, each shortcut is tried on a small kernel first. One that
fails is left out, with a warning. The results have the same bits either way.
"""

import copy
import functools
import gc
import hashlib
import pickle
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numba
import numpy as np
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, overload_attribute

from nbody import cache
from nbody.core.compiling import sources_hash
from nbody.machine import check_address_space

_NEWEST_TESTED = 0, 68
_FOLDER = f"{sources_hash([__name__])}-{numba.__version__}-{sys.implementation.cache_tag}"
_BYTES_TO_COMPILE = 300 * 10**6

Function = Callable[..., Any]


def _public_kernel(function: Function, arguments: Any, flags: Mapping[str, Any]) -> Any:
    return numba.njit([arguments], **flags)(function)


def _public_callback(function: Function, signature: Any, flags: Mapping[str, Any]) -> Any:
    return numba.cfunc(signature, **flags)(function)


def _public_fields(owner: type, type_of: Function, load: Function) -> Callable[[str], None]:
    @functools.cache
    def declare(name: str) -> None:
        @intrinsic
        def get(typing: Any, part: Any) -> Any:
            return type_of(part, name)(part), lambda c, b, _, given: load(c, b, part, *given, name)

        overload_attribute(owner, name)(
            lambda part: None if type_of(part, name) is None else lambda part: get(part)
        )

    return declare


@dataclass(frozen=True)
class Compiler:
    """The ways to compile. The defaults use only what Numba documents."""

    # NumPy's error model gives inf and NaN instead of a branch at each division.
    flags: dict[str, Any] = field(default_factory=lambda: {"error_model": "numpy"})
    # Beyond those. Left unset, `forceinline` would be that of whichever function calls it first.
    helper_flags: dict[str, Any] = field(default_factory=lambda: {"forceinline": False})
    prepare_helper: Callable[[Any], None] = lambda dispatcher: None
    # Of a class of Numba types, with `type_of(type, name)` and `load(context, builder, type, value,
    # name)`. Returns a function that must be told of each name.
    fields: Callable[[type, Function, Function], Callable[[str], None]] = _public_fields
    kernel: Callable[[Function, Any, Mapping[str, Any]], Any] = _public_kernel
    callback: Callable[[Function, Any, Mapping[str, Any]], Any] = _public_callback


def _without_reference_counts(compiler: Compiler) -> Compiler:
    """Counting would cost more than a two-body step. The price is that kernels cannot allocate."""
    return replace(compiler, flags=compiler.flags | {"_nrt": False})


def _pipeline(compiler: Compiler) -> Any:
    from numba.core import compiler as pipelines

    return compiler.flags.get("pipeline_class", pipelines.Compiler)


def _with_pipeline(compiler: Compiler, pipeline: type) -> Compiler:
    return replace(compiler, flags=compiler.flags | {"pipeline_class": pipeline})


def _within(compiler: Compiler, context: Callable[[], AbstractContextManager[None]]) -> Compiler:
    """Compiles in that context. Numba holds a lock meanwhile, so others' code is not touched."""

    class Pipeline(_pipeline(compiler)):  # type: ignore[misc]
        def __init__(self, *arguments: Any) -> None:
            with context():
                super().__init__(*arguments)

        def compile_extra(self, function: Function) -> Any:
            with context():
                return super().compile_extra(function)

    return _with_pipeline(compiler, Pipeline)


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _without_collecting_garbage(compiler: Compiler) -> Compiler:
    """Nearly all that Numba makes stays in use, and Python would go through it again and again."""

    @contextmanager
    def paused() -> Iterator[None]:
        resume = gc.enable if gc.isenabled() else gc.disable
        gc.disable()
        try:
            yield
        finally:
            resume()

    return _within(compiler, paused)


def _without_importing_blas(compiler: Compiler) -> Compiler:
    """Numba imports SciPy's linear algebra to see whether it is there. It is: nbody requires it."""
    return _within(
        compiler, lambda: _replaced(import_module("numba.np.linalg"), "ensure_blas", lambda: None)
    )


def _without_lifetimes(compiler: Compiler) -> Compiler:
    """Numba works out, seven times, where each variable dies, so as to count references to it."""
    from numba.core import postproc, transforms, typed_passes

    class Pipeline(_pipeline(compiler)):  # type: ignore[misc]
        def define_pipelines(self) -> Any:
            (manager,) = super().define_pipelines()
            # The first merges arithmetic on whole arrays, which allocates. The second adds `del`s.
            idle = typed_passes.NopythonRewrites, typed_passes.IRLegalization
            manager.passes = [each for each in manager.passes if each[0] not in idle]
            manager.finalize()
            return [manager]

    def run(self: Any, emit_dels: bool = False, **options: Any) -> None:
        if emit_dels or self.func_ir.is_generator:
            return in_full(self, emit_dels, **options)
        self.func_ir.blocks = transforms.canonicalize_cfg(self.func_ir.blocks)
        self.func_ir.variable_lifetime = postproc.VariableLifetime(self.func_ir.blocks)
        self.func_ir.generator_info = None

    if compiler.flags.get("_nrt", True):  # references are counted after all
        return compiler
    in_full: Callable[..., None] = postproc.PostProcessor.run
    compiler = _with_pipeline(compiler, Pipeline)
    return _within(compiler, lambda: _replaced(postproc.PostProcessor, "run", run))


def _typing_each_call_once(compiler: Compiler) -> Compiler:
    """Numba tries dozens of meanings of `+` at each one, and again until the types settle."""
    from numba.core.targetconfig import ConfigStack
    from numba.core.types.functions import BaseFunction

    search, known = BaseFunction.get_call_type, dict[Any, Any]()

    def get_call_type(self: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        flags = ConfigStack().top()
        key = self, flags.nrt, flags.error_model, *arguments, *dict(keywords).items()
        if key not in known:
            signature = search(self, context, arguments, keywords)
            known[key] = signature, self.get_impl_key(signature)
        signature, implementation = known[key]
        self._impl_keys[signature.args] = implementation  # others' code may have chosen another
        return signature

    return _within(compiler, lambda: _replaced(BaseFunction, "get_call_type", get_call_type))


def _measuring_each_type_once(compiler: Compiler) -> Compiler:
    """Numba has LLVM parse a new module each time that it needs the size of an array's items."""
    from numba.core.base import BaseContext

    measure, sizes = BaseContext.get_abi_sizeof, dict[str, int]()

    def get_abi_sizeof(self: Any, kind: Any) -> int:
        return sizes.get(str(kind)) or sizes.setdefault(str(kind), measure(self, kind))

    return _within(compiler, lambda: _replaced(BaseContext, "get_abi_sizeof", get_abi_sizeof))


def _optimising_once(compiler: Compiler) -> Compiler:
    """Numba optimises each function together with all that it calls, and makes machine code of it.

    For a function ten calls below the entry point that is done ten times over, and only the last is
    used. Here a helper stays by itself, in LLVM's own form, until an entry point links it.
    """
    from numba.core import codegen

    class Library(codegen.JITCodeLibrary):
        def finalize(self) -> None:
            self._finalize_dynamic_globals()
            self._finalized = True

        def after_callees(self, found: dict[Any, None]) -> dict[Any, None]:
            for library in self._linking_libraries:
                if isinstance(library, Library) and library not in found:
                    library.after_callees(found)
                found[library] = None
            found[self] = None
            return found

        def alone(self) -> Any:
            return super()._get_module_for_linking()

        def _get_module_for_linking(self) -> Any:
            # Each after all that call it, since LLVM leaves out what nothing refers to yet.
            first, *others = (
                each.alone() if isinstance(each, Library) else each._get_module_for_linking()
                for each in reversed(self.after_callees({}))
            )
            whole = first.clone()
            for module in others:
                whole.link_in(module, preserve=True)
            return whole

    class LinkOnly(_pipeline(compiler)):  # type: ignore[misc]
        def compile_extra(self, function: Any) -> Any:
            generator = copy.copy(self.state.targetctx.codegen())
            generator.set_env = lambda *_: None  # there is no machine code to tell
            self.state.library = Library(generator, function.__qualname__)
            return super().compile_extra(function)

    flags = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True, "pipeline_class": LinkOnly}
    return replace(compiler, helper_flags=compiler.helper_flags | flags)


def _one_helper_for_all_constants(compiler: Compiler) -> Compiler:
    """Numba would compile a helper again for each constant that it is called with."""

    def prepare_helper(dispatcher: Any) -> None:
        template_for = dispatcher.get_call_template
        dispatcher.get_call_template = lambda arguments, keywords: template_for(
            tuple(map(numba.types.unliteral, arguments)), keywords
        )

    return replace(compiler, prepare_helper=prepare_helper)


def _fields_by_template(compiler: Compiler) -> Compiler:
    """The public way compiles a small function for each field of each type of part."""
    from numba.core.typing.templates import AttributeTemplate

    def fields(owner: type, type_of: Function, load: Function) -> Callable[[str], None]:
        members = {"key": owner, "resolve": staticmethod(type_of)}
        infer_getattr(type("Fields", (AttributeTemplate,), members))
        lower_getattr_generic(owner)(load)
        return lambda name: None

    return replace(compiler, fields=fields)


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
        options, types = dict(flags), (signature.args, signature.return_type)
        pipeline = options.pop("pipeline_class", _pipeline(Compiler()))
        compiled: Any = CFunc(function, types, {}, options, pipeline)
        compiled._cache = Cache(function)
        compiled.compile()
        return compiled

    owners: list[Any] = []  # of the entry points, which go when their dispatchers do
    return replace(compiler, kernel=kernel, callback=callback)


# The cache comes last, or it would answer the trials of the others.
_SHORTCUTS = (
    _without_reference_counts,
    _without_collecting_garbage,
    _without_importing_blas,
    _without_lifetimes,
    _typing_each_call_once,
    _measuring_each_type_once,
    _optimising_once,
    _one_helper_for_all_constants,
    _fields_by_template,
    _cache_on_disk,
)


def _try_out(compiler: Compiler) -> None:
    """Raises, unless it gets a small sum right: compiled afresh, and then from any cache."""

    @numba.njit(**compiler.flags | compiler.helper_flags)
    def add(total: Any, first: int, second: int) -> None:
        total[0] += first * second

    def directly(total: Any) -> None:
        add(total, 6, 7)

    def halve(x: float) -> float:
        return x / 2

    compiler.prepare_helper(add)
    total = np.zeros(1)
    for calls in 1, 2:
        compiler.kernel(directly, (numba.typeof(total),), compiler.flags)(total)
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
