"""A decorator for the pieces of a kernel's hot loop."""

from collections.abc import Callable
from typing import Any

from numba.extending import register_jitable


def uncounted(function: Callable[..., Any]) -> Any:
    """As `inline`, but its views of arrays cost no atomic reference counts. It may not allocate or return an array."""
    return register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function)
