"""Numba decorators for kernels that are compiled once and cached on disk."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from spillbit.kernels.disk_cache import cache_on_disk

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _PieceLibrary(JITCodeLibrary):
    """A piece runs only inside kernels, which take its LLVM IR. Numba would also give it machine code of its own."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # It keeps the copy that kernels take.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM emits no code for these.
        super()._finalize_final_module()


class _PieceCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _PieceLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def inline(function: Callable[..., Any]) -> Any:
    """A small piece of a kernel."""
    return register_jitable(forceinline=True, pipeline_class=_PieceCompiler, **_OPTIONS)(function)


def uncounted(function: Callable[..., Any]) -> Any:
    """As `inline`, but its views of arrays cost no atomic reference counts. It may not allocate or return an array."""
    return register_jitable(forceinline=True, pipeline_class=_PieceCompiler, _nrt=False, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """An entry point from Python. It releases the GIL."""
    return cache_on_disk(numba.njit(function, nogil=True, **_OPTIONS))
