"""Rounding and overflow of raw integers, for kernels, on scalars or vectors. `circuit.py` does the same in gates."""

from spillbit.fixed.format import DITHER_BITS, Overflow, Rounding
from spillbit.kernels.jit import inline

FLOOR, NEAREST, NEAREST_EVEN, STOCHASTIC = (int(rounding) for rounding in Rounding)
WRAP = int(Overflow.WRAP)


@inline
def aligned(dither: int, dropped_bits: int) -> int:
    """A dither as a fraction of `dropped_bits` bits."""
    return dither << max(dropped_bits - DITHER_BITS, 0) >> max(DITHER_BITS - dropped_bits, 0)


@inline
def rescale(raw: int, dropped_bits: int, rounding: int, dither: int = 0) -> int:
    """Drop fraction bits, or append zeros if `dropped_bits` is negative. Only stochastic rounding uses `dither`."""
    dropped, appended = max(dropped_bits, 0), max(-dropped_bits, 0)
    half = (1 << dropped) >> 1 if rounding in (NEAREST, NEAREST_EVEN) else 0
    added = half + (aligned(dither, dropped) & (-1 if rounding == STOCHASTIC else 0))
    to_even = 1 if rounding == NEAREST_EVEN and dropped > 0 else 0
    return (raw + added - (to_even & ~(raw >> dropped))) >> dropped << appended


@inline
def confine(raw: int, width: int, overflow: int) -> int:
    """Bring a value into `width` signed bits."""
    limit = 1 << (width - 1)
    wrapped = ((raw + limit) & (2 * limit - 1)) - limit
    return wrapped if overflow == WRAP else min(max(raw, -limit), limit - 1)
