"""Every compiler flag, the disk cache, and the dispatch that lets parts plug into the loop.

No kernel uses `fastmath`. It erases compensated sums and tests for NaN, and it lets the compiler
round differently in the serial and the threaded copy of a loop. Vectors and fused multiply-adds
are written out instead, with `nbody.kernels.simd`.
"""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import intrinsic, overload
from platformdirs import user_cache_path

from nbody.kernels.linking import LinkOnly

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# NumPy's error model gives inf and NaN instead of a branch at each division. The private
# `_nrt=False` turns off reference counting, which would cost more than a two-body step; the
# price is that kernels cannot allocate.
_FLAGS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INTERNAL = {**_FLAGS, "no_cpython_wrapper": True, "pipeline_class": LinkOnly}
_INLINE = {**_INTERNAL, "forceinline": True}


def _compiled(function: F, **flags: Any) -> F:
    """Numba would compile it again for each constant that it is called with."""
    dispatcher = numba.njit(**flags)(function)
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda arguments, keywords: template_for(
        tuple(map(numba.types.unliteral, arguments)), keywords
    )
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile a helper into each kernel that calls it."""
    return _compiled(function, **_INLINE)


def helper(function: F) -> F:
    """Compile a helper once: for one that is large, and called from several places."""
    return _compiled(function, **_INTERNAL)


def spliced(function: F) -> F:
    """Paste a function into its caller before compiling: for one that calls large helpers.

    Compiled by itself, it would have all that it calls optimised once more.
    """
    return _compiled(function, **_INTERNAL, inline="always")


_implementations: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}


def operation(declaration: F) -> F:
    """Declare a function whose body is picked, at compile time, by its first argument's class.

    Parts (methods, step schemes, gravity solvers) are NamedTuples. Unlike functions passed as
    arguments they keep the disk cache working, and only the parts in use are compiled. The
    declaration's own body serves the parts that have none.
    """
    by_class = _implementations[declaration] = {}

    def pick(part: Any, *_: Any) -> Callable[..., Any]:
        return by_class.get(part.instance_class, declaration)

    overload(declaration, jit_options=_INLINE, strict=False, prefer_literal=False)(pick)
    return declaration


def implements(declaration: Callable[..., Any], *parts: type) -> Callable[[F], F]:
    """Make the decorated function the body of an `operation` for the given classes of part."""

    def register(function: F) -> F:
        _implementations[declaration].update(dict.fromkeys(parts, function))
        return function

    return register


@cache
def kernels_hash() -> str:
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _cache_directory() -> Path | None:
    """Where compiled code is kept, or None if that place cannot be written.

    Numba notices a change only in a kernel's own file, not in what the kernel calls or in the
    flags, so the directory is named after a hash of all the kernel sources.
    """
    root = Path(numba.config.CACHE_DIR or user_cache_path())
    directory = root / "nbody" / f"{kernels_hash()}-{numba.__version__}"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        return None
    return directory


@contextmanager
def _caching_in(directory: Path) -> Iterator[None]:
    with global_compiler_lock:
        users_directory, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(directory)
        try:
            yield
        finally:
            numba.config.CACHE_DIR = users_directory


class _Announcer(event.Listener):  # type: ignore[misc]
    """Makes each waiting announcement, if Numba finds nothing cached and starts to compile."""

    waiting: ClassVar[list[Callable[[], None]]] = []

    def on_start(self, _: Any) -> None:
        while self.waiting:
            self.waiting.pop()()

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def on_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call that once, on whichever thread, if any kernel has to be compiled in the meantime."""
    _Announcer.waiting.append(announce)
    try:
        yield
    finally:
        with suppress(ValueError):
            _Announcer.waiting.remove(announce)


def _announcing() -> Any:
    return event.install_listener("numba:compile", _Announcer())


def callback(function: Callable[..., Any], signature: Any, is_ours: bool = True) -> Any:
    """Compile a function by itself, for kernels to call at its `address`.

    The caller's machine code then serves whichever function it is given, even a user's.
    """
    if is_ours and (directory := _cache_directory()):
        with suppress(OSError), _caching_in(directory), _announcing():
            return numba.cfunc(signature, error_model="numpy", _nrt=False, cache=True)(function)
    return numba.cfunc(signature, error_model="numpy")(function)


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


def _type_key(value: Any) -> Any:
    """All that a value's Numba type depends on."""
    if isinstance(value, tuple):
        return type(value), *map(_type_key, value)
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return type(value)


def _load_overload(cache: Any, signature: Any, context: Any) -> Any:
    """As Numba does, but without importing all that it could compile, which includes SciPy."""
    rtsys.initialize(context)
    with cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


class Kernel(Generic[P, R]):
    """Decorates an entry point from Python: cached on disk, and run without the GIL."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._dispatcher = numba.njit(**_FLAGS, nogil=True)(function)
        self._entry_points: dict[Any, Callable[P, R]] = {}
        if directory := _cache_directory():
            with _caching_in(directory):
                self._dispatcher.enable_caching()
            # Numba takes no lock on its cache: two processes that finish different parts at the
            # same time could each file their code under the other's signature.
            cache = self._dispatcher._cache
            cache.save_overload = FileLock(directory / "lock")(cache.save_overload)
            cache.load_overload = partial(_load_overload, cache)

    def compiled_for(self, *arguments: Any) -> Callable[P, R]:
        """The machine code for arguments of exactly these types. It does not check them again."""
        # Numba takes a millisecond to type the parts of a run, which a sweep pays for each member.
        if (key := _type_key(arguments)) not in self._entry_points:
            self._entry_points[key] = self._compile(tuple(map(numba.typeof, arguments)))
        return self._entry_points[key]

    def _compile(self, signature: tuple[Any, ...]) -> Callable[P, R]:
        if signature not in self._dispatcher.overloads:
            # Cached code that calls a threaded helper crashes unless the thread pool is loaded.
            numba.get_num_threads()
            with _announcing():
                try:
                    self._dispatcher.compile(signature)
                except OSError:
                    # The code works even when a full disk keeps it out of the cache.
                    if signature not in self._dispatcher.overloads:
                        raise
        return cast(Callable[P, R], self._dispatcher.overloads[signature].entry_point)
