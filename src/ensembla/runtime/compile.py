"""The only module that compiles: lazily, cached on disk, and safely between processes.

Kernels release the GIL and run without Numba's memory manager, so they cannot allocate and pay
for no reference counts. Callers pass every buffer, in C order.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.registry import CPUDispatcher
from numba.extending import overload

from ensembla.runtime.pipeline import InnerCompiler
from ensembla.runtime.progress import announce_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "nopython": True}
_INNER_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True}
# Parsing whole modules would slow every start. The linter allows no relative imports.
_OWN_IMPORT = re.compile(r"^ *(?:from|import) (ensembla[\w.]*)(?: import (\([^)]*|.*))?", re.M)
_PACKAGES = Path(__file__).parents[2]


def kernel(function: Function) -> Function:
    """Make an entry point that Python calls. Each new mix of argument types compiles it again."""
    options = {**_OPTIONS, "nogil": True}
    return cast(Function, _Kernel(function, targetoptions=options))


def inlined(function: Function) -> Function:
    """Make a function that only kernels call, and that is merged into each caller."""
    return _inner(function, forceinline=True)


def subroutine(function: Function) -> Function:
    """Make a function that only kernels call, and that stays a call: quicker to compile."""
    return _inner(function)


def _inner(function: Function, **options: Any) -> Function:
    options = {**_INNER_OPTIONS, **options}
    return cast(Function, _Inner(function, targetoptions=options, pipeline_class=InnerCompiler))


def by_first_argument(choices: Mapping[type, Any]) -> Callable[..., Any]:
    """Make a function that is chosen, at compile time, by its first argument's NamedTuple class."""

    def chosen(*arguments: Any) -> Any:
        raise TypeError("only kernels can call this function")

    options = {name: value for name, value in _INNER_OPTIONS.items() if name != "nopython"}

    @overload(
        chosen, {**options, "forceinline": True, "pipeline_class": InnerCompiler}, strict=False
    )
    def choose(*argument_types: Any) -> Callable[..., Any]:
        return choices[argument_types[0].instance_class]

    return chosen


def compiled_for(entry_point: Any, *examples: Any) -> Callable[..., Any]:
    """Return a kernel's machine code for arguments like these. Calls to it check no types."""
    return entry_point.compile(tuple(map(numba.typeof, examples)))


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a C-order, read-only view, so that a caller's array never forces another compile."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def cache_folder() -> Path:
    """Return the folder that holds compiled code."""
    if chosen := os.environ.get("ENSEMBLA_CACHE_DIR"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("ensembla")


@cache
def _source(name: str) -> str:
    """Return the text of one of this package's modules; none if `name` is not a module."""
    path = _PACKAGES.joinpath(*name.split("."))
    files = filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py")))
    return "".join(file.read_text("utf-8") for file in files)


@cache
def _imports(module: str) -> list[str]:
    """Return what a module imports from this package. In `from a import b`, b may be a module."""
    names = []
    for origin, members in _OWN_IMPORT.findall(_source(module)):
        names += [origin, *(f"{origin}.{member}" for member in re.findall(r"\w+", members))]
    return list(dict.fromkeys(filter(_source, names)))


@cache
def _fingerprint(module: str) -> str:
    """Hash a module and all that it imports from this package: Numba alone misses callees."""
    modules = [module]
    for name in modules:
        modules += [new for new in _imports(name) if new not in modules]
    setting = (sys.implementation.cache_tag, numba.__version__, numba.config.BOUNDSCHECK)
    return hashlib.sha256("".join([repr(setting), *map(_source, modules)]).encode()).hexdigest()[
        :20
    ]


class _DiskCache(FunctionCache):
    """Numba's cache, in a folder of our choosing, that never turns a disk fault into an error."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.folder = cache_folder() / _fingerprint(function.__module__)
        self._name = f"{function.__module__}.{function.__name__}"
        self.lock_path = self.folder / f"{self._name}.lock"
        self._py_func = function
        self._cache_path = str(self.folder)
        # Its constructor only looks for a writable folder, and raises where there is none.
        self._impl = CompileResultCacheImpl.__new__(CompileResultCacheImpl)
        self._cache_file = IndexDataCacheFile(self._cache_path, self._name, source_stamp=0)

    def holds(self, signature: Any, context: Any) -> bool:
        return self._read(signature, context) is not None

    def _read(self, signature: Any, context: Any) -> Any:
        try:
            return self._cache_file.load(self._index_key(signature, context.codegen()))
        except Exception:  # A damaged pickle can raise anything; compiling again mends it.
            with suppress(OSError):
                self._cache_file.flush()
            return None

    def load_overload(self, signature: Any, context: Any) -> Any:
        stored = self._read(signature, context)
        if stored is None:
            context.refresh()
            return None
        return self._impl.rebuild(context, stored)

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            with suppress(OSError):
                key = self._index_key(signature, result.codegen)
                self._cache_file.save(key, self._impl.reduce(result))


class _Inner(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Left alone, Numba compiles a callee again for each constant that it is called with.
        return super().get_call_template([numba.types.unliteral(a) for a in arguments], keywords)


class _Kernel(CPUDispatcher):
    def compile(self, signature: Any) -> Any:
        if not isinstance(self._cache, _DiskCache):  # type: ignore[has-type]
            self._cache = _DiskCache(self.py_func)
        if self._cache.holds(signature, self.targetctx):
            return super().compile(signature)
        with _one_at_a_time(self._cache.lock_path) as can_save:
            if not self._cache.holds(signature, self.targetctx):
                announce_compiling(can_save)
            return super().compile(signature)


@contextmanager
def _one_at_a_time(lock_path: Path) -> Iterator[bool]:
    """Hold a lock between processes, if the folder is writable; yield whether it is."""
    from filelock import FileLock

    with ExitStack() as stack:
        try:
            lock_path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock_path))
            writable = True
        except OSError:
            writable = False
        yield writable
