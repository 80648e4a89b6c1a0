"""Numba's cache of compiled kernels, made safe against an upgrade, a second run and a kill.

Numba notices changes to a kernel's own file only, and not to the pieces that it inlines from other files. Here the
cache is stamped with the whole package.

Numba also numbers a function's files of machine code, and writes its index of them first. Two runs that compile for
different types can take the same number, and a run that is killed between the two writes leaves the index pointing
at older code. Either would run the wrong code from then on. Here each file says what it holds.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.environment import Environment
from numba.core.runtime import rtsys

from spillbit.files.cache import code_digest


class _LabelledFiles(IndexDataCacheFile):
    def _label(self, key: Any) -> tuple[Any, ...]:
        return numba.__version__, self._source_stamp, key

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # With a full disk, the next run compiles again.
            super().save(key, (self._label(key), data))

    def _load_index(self) -> dict[Any, Any]:
        try:
            return super()._load_index()
        except AttributeError, ImportError:  # It names a type that an upgrade has renamed or moved.
            return {}

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[1] if entry and entry[0] == self._label(key) else None


def _without_module(environment: Any) -> Any:
    """Only code that calls back into Python reads its module's globals, and a kernel never does."""
    bare = Environment({"__name__": "builtins"})
    bare.consts[:], bare.env_name = environment.consts, environment.env_name
    return bare


class _KernelFiles(CompileResultCacheImpl):
    def reduce(self, result: Any) -> tuple[Any, ...]:
        """Loading would import the module of each function that the kernel uses. That of `max` brings SciPy."""
        *rest, environments = super().reduce(result)
        return *rest, tuple(map(_without_module, environments))


class _KernelCache(FunctionCache):
    _impl_class = _KernelFiles

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = code_digest(), self._impl.locator.get_source_stamp()
        self._cache_file = _LabelledFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba first imports all that it can compile, and SciPy's BLAS. Machine code needs only the runtime."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def cache_on_disk(dispatcher: Any) -> Any:
    """What `cache=True` does to a function from `numba.njit`. With no folder to write to, it compiles in memory."""
    with suppress(RuntimeError):  # Numba's error for that.
        dispatcher._cache = _KernelCache(dispatcher.py_func)
    return dispatcher
