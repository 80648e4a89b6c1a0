"""A layer of stochastic units, for kernels: from sums to probabilities, and their random words."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from spillbit.fixed.format import DITHER_BITS
from spillbit.fixed.sigmoid import probability
from spillbit.kernels import simd
from spillbit.kernels.jit import inline, uncounted

Raw = NDArray[np.int32]

STIR_SHIFT = 3
"""Stirring multiplies a word by 9, with one addition. That makes words which are close drift apart."""
OFFSET_STRIDE = 162_013
"""The golden ratio's share of 2^18. Its multiples are spread more evenly than random numbers."""


class FractionBits(Protocol):
    @property
    def weight_bits(self) -> int: ...
    @property
    def bias_bits(self) -> int: ...
    @property
    def probability_bits(self) -> int: ...
    @property
    def offset_bits(self) -> int: ...


@uncounted
def probabilities(
    sums: NDArray[Any], sum_bits: int, biases: Raw, out: Raw, dropped: Raw | None, table: Raw, c: FractionBits
) -> None:
    """A layer's probabilities from its sums, which have `sum_bits` more fraction bits than weights.

    The sums' type must hold the activations. `dropped` gets the bits that the sigmoid rounds away.
    """
    bits = c.probability_bits
    more, bias_more = c.weight_bits - bits, c.bias_bits - bits
    for i in range(0, len(out), simd.WORDS):
        net = simd.read(sums, i) >> sum_bits + max(more, 0) << max(-more, 0)
        bias = simd.convert(simd.read(biases, i) >> max(bias_more, 0), sums) << max(-bias_more, 0)
        p, spilled = probability(net + bias, table, bits, c.offset_bits)
        simd.write(out, i, p)
        if dropped is not None:
            simd.write(dropped, i, spilled)


@inline
def stir(word: int, other: int, spilled: int, bits: int) -> int:
    """A unit's next word. The rotation brings the low bits, which no comparison has looked at, to the top.

    `other` keeps the word moving when nothing spills: a count in learning, the neighbour's word in sampling.
    """
    mask, turn = (1 << bits) - 1, bits >> 1
    total = ((word << STIR_SHIFT) + word + spilled + other + 1) & mask
    return (total << turn | total >> (bits - turn)) & mask


@inline
def dither_offset(steps: int, unit: int) -> int:
    """A visible unit's part of a dither. With its bits reversed, the count of steps spreads evenly over time.

    Unit -1 gives that reversed count alone.
    """
    start = 0
    for bit in range(DITHER_BITS):
        start = start << 1 | steps >> bit & 1
    return (start + OFFSET_STRIDE * (unit + 1)) & ((1 << DITHER_BITS) - 1)


@inline
def as_dither(word: int, bits: int) -> int:
    """A hidden unit's part of a dither, from its random word."""
    return word << (DITHER_BITS - bits)
