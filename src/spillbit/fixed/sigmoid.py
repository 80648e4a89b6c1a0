"""The sigmoid as an integer table with linear interpolation, shared by the model and the circuit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spillbit.kernels import simd
from spillbit.kernels.jit import uncounted

MIN_FRACTION_BITS, MAX_FRACTION_BITS = 4, 18
MAX_ERROR_STEPS = 1.75
"""Bound on the distance from the true sigmoid, in units of the last bit, for every input and format."""

SPAN_BITS = 4
"""The table covers magnitudes below 2**SPAN_BITS. Past that the sigmoid rounds to 0 or 1."""


def tail_table(tail: Callable[[float], float], bits: int, offset_bits: int) -> NDArray[np.int32]:
    """A falling function below 1. Each word is a segment: its start in the low `bits`, and its fall above them."""
    spacing_bits = bits - offset_bits
    knots = range(2 ** (SPAN_BITS + spacing_bits) + 1)
    tails = [min(round(2**bits * tail(knot / 2**spacing_bits)), 2**bits - 1) for knot in knots]
    return np.array([start | (start - end) << bits for start, end in pairwise(tails)], np.int32)


@dataclass(frozen=True)
class SigmoidTable:
    """Inputs and outputs both have `fraction_bits`. The table holds the tail, sigmoid(-|x|)."""

    fraction_bits: int

    @property
    def offset_bits(self) -> int:
        """Low bits of the input that interpolate. The spacing keeps that error under one last bit."""
        return self.fraction_bits - max(0, (self.fraction_bits - 5) // 2)

    @cached_property
    def entries(self) -> NDArray[np.int32]:
        return tail_table(lambda x: 1 / (1 + math.exp(x)), self.fraction_bits, self.offset_bits)

    @cached_property
    def softplus_entries(self) -> NDArray[np.int32]:
        """On the same knots: what softplus(x) has over max(x, 0)."""
        return tail_table(lambda x: math.log1p(math.exp(-x)), self.fraction_bits, self.offset_bits)

    @cached_property
    def exp_entries(self) -> NDArray[np.int32]:
        """On the same knots: exp(-|x|)."""
        return tail_table(lambda x: math.exp(-x), self.fraction_bits, self.offset_bits)


@uncounted
def _tail(x: Any, entries: NDArray[np.int32], bits: int, offset_bits: int) -> tuple[Any, Any]:
    """A `tail_table` at the magnitudes of a vector of 32 bits, and the bits that are rounded away."""
    magnitude, offsets = min(abs(x), (1 << bits + SPAN_BITS) - 1), (1 << offset_bits) - 1
    entry = simd.look_up(entries, magnitude >> offset_bits)
    fall = simd.multiply_halves(entry >> bits, magnitude & offsets)  # Both factors fit a low half.
    return (entry & (1 << bits) - 1) - (fall + (1 << offset_bits >> 1) >> offset_bits), fall & offsets


@uncounted
def _in_32_bits(x: Any) -> Any:
    """Every table ends long before these limits."""
    return simd.convert(min(max(x, 1 - 2**31), 2**31 - 1), np.int32)


@uncounted
def probability(x: Any, entries: NDArray[np.int32], bits: int, offset_bits: int) -> tuple[Any, Any]:
    """The sigmoid of a vector, and the bits that are rounded away. The other arguments are a `SigmoidTable`'s."""
    narrow = _in_32_bits(x)
    (small, dropped), sign = _tail(narrow, entries, bits, offset_bits), narrow >> 31
    return small & sign | (1 << bits) - small & ~sign, dropped


@uncounted
def tails(
    activations: NDArray[Any], out: NDArray[np.int32], entries: NDArray[np.int32], bits: int, offset_bits: int
) -> None:
    """Fill `out` from a `tail_table` at each magnitude."""
    for i in range(0, len(out), simd.WORDS):
        simd.write(out, i, _tail(_in_32_bits(simd.read(activations, i)), entries, bits, offset_bits)[0])


@uncounted
def sigmoid(
    activations: NDArray[Any], out: NDArray[np.int32], entries: NDArray[np.int32], bits: int, offset_bits: int
) -> None:
    """Fill `out` with each one's `probability`."""
    for i in range(0, len(out), simd.WORDS):
        simd.write(out, i, probability(simd.read(activations, i), entries, bits, offset_bits)[0])
