"""The inner loops of online learning in fixed point: one hidden unit's row of weights, a vector at a time.

Weights of 8 or 16 bits are multiplied as 16-bit values, and summed in 32 bits for as long as that cannot overflow.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spillbit.fixed.model import FLOOR, NEAREST, NEAREST_EVEN, STOCHASTIC, WRAP, aligned, confine, rescale
from spillbit.kernels import simd
from spillbit.kernels.jit import inline, uncounted
from spillbit.rbm.model.arithmetic import Constants

Integers = NDArray[Any]

UNKNOWN_BOUND = 1 << 40
"""A bound above every weight, for a row that is not measured."""
_COUNTED_WEIGHTS = simd.WORDS << 14
"""So many can overflow before a count of 16 bits does."""


class Operands(NamedTuple):
    """What the update needs of each visible unit.

    `pairs` has u0 and u1, each in half of a value. `offsets` are the dither's, whole, and `aligned` with the update.
    """

    pairs: Integers
    offsets: Integers
    aligned: Integers


@inline
def zeros(width: int, dtype: type) -> Integers:
    return simd.aligned_zeros(1, width, dtype)[0]


class Inputs(NamedTuple):
    """The visible units' values, in the type that they are multiplied in, and room to list vectors of them."""

    values: Integers
    starts: Integers


@inline
def new_inputs(weights: Integers) -> Inputs:
    return Inputs(zeros(weights.shape[1], simd.factor_type(weights)), np.empty(weights.shape[1], np.uint32))


@uncounted
def fill_inputs(values: Integers, inputs: Inputs) -> int:
    """Also lists where the vectors start that are not all zero, and returns their number."""
    count = 0
    for i in range(0, len(inputs.values), simd.WORDS):
        simd.store(inputs.values, i, simd.load(values, i))
        inputs.starts[count] = i
        count += simd.ored(simd.load(values, i)) != 0
    return count


@inline
def new_operands(width: int) -> Operands:
    return Operands(zeros(width, np.int32), zeros(width, np.int32), zeros(width, np.int32))


@inline
def move_bias(old: int, change: int, dropped_bits: int, dither: int, c: Constants) -> tuple[int, bool]:
    """A bias after a change, and whether it overflowed."""
    exact = old + rescale(change, dropped_bits, c.rounding, dither)
    stored = confine(exact, c.bias_width, c.overflow)
    return stored, stored != exact


@inline
def narrowed(value: int, dropped_bits: int, dither: int, c: Constants) -> int:
    """An operand or a factor of the update."""
    return rescale(value, dropped_bits, STOCHASTIC if c.rounding == STOCHASTIC else NEAREST, dither)


@inline
def dropped_bits(c: Constants) -> int:
    """How many more fraction bits an update has than a weight."""
    return c.operand_bits + c.factor_bits - c.weight_bits


@inline
def _spread(c: Constants) -> int:
    """The bits above the point that a difference of two visible values may have."""
    return c.value_bits + (c.value_bits > 0)


@inline
def growth(c: Constants) -> int:
    """The most that one update can change a weight by."""
    return rescale(1 << c.factor_width + _spread(c), c.factor_bits - c.weight_bits, FLOOR) + 1


@inline
def least_factor(c: Constants) -> int:
    """A row whose two factors are both below this stays as it is."""
    half = rescale(1, 1 - dropped_bits(c), FLOOR) if c.rounding in (NEAREST, NEAREST_EVEN) else 0
    return max(half >> c.operand_bits + _spread(c), 1)


@uncounted
def largest(weights: Integers, unit: int) -> int:
    """The greatest magnitude in a row."""
    low = high = simd.repeat(0, weights)
    for i in range(unit * weights.shape[1], (unit + 1) * weights.shape[1], simd.WORDS):
        low, high = min(low, simd.load(weights, i)), max(high, simd.load(weights, i))
    return max(simd.largest(high), simd.largest(~low) + 1)


@uncounted
def run_length(weights: Integers, bound: int, c: Constants) -> int:
    """How many vectors of weights of at most this magnitude may be multiplied and summed in one."""
    if not simd.is_narrow(weights):
        return weights.shape[1]
    # One pair of products always fits, since no value is -2^15.
    pairs = (2**31 - 1 >> 1 + c.probability_bits + c.value_bits) // min(max(bound, 1), 1 << c.weight_width - 1)
    return max(pairs, 1)


@uncounted
def dot_four(weights: Integers, first: int, inputs: Inputs, count: int, run: int, sums: NDArray[np.int64]) -> None:
    """Set the sums of four rows with the `count` listed vectors, which they load together. The last row may repeat."""
    last, zero = len(weights) - 1, simd.repeat(0, inputs.values)
    units = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
    rows = weights[units[0]], weights[units[1]], weights[units[2]], weights[units[3]]
    a = b = c = d = 0
    for start in range(0, count, run):
        sum_a = sum_b = sum_c = sum_d = simd.multiply_pairs(zero, zero)
        for i in inputs.starts[start : min(start + run, count)]:
            values = simd.load(inputs.values, i)
            sum_a += simd.multiply_pairs(simd.convert(simd.load(rows[0], i), values), values)
            sum_b += simd.multiply_pairs(simd.convert(simd.load(rows[1], i), values), values)
            sum_c += simd.multiply_pairs(simd.convert(simd.load(rows[2], i), values), values)
            sum_d += simd.multiply_pairs(simd.convert(simd.load(rows[3], i), values), values)
        a, b, c, d = a + simd.total(sum_a), b + simd.total(sum_b), c + simd.total(sum_c), d + simd.total(sum_d)
    sums[units[0]], sums[units[1]], sums[units[2]], sums[units[3]] = a, b, c, d


@uncounted
def add_rows(weights: Integers, chosen: Integers, bound: int, sums: NDArray[np.int64]) -> None:
    """Add the chosen rows to `sums`. They are first added up in 32 bits, as many at a time as `bound` allows."""
    width, run = len(sums), max((2**31 - 1) // max(bound, 1), 1)
    for start in range(0, len(chosen), run):
        for i in range(0, width, 2 * simd.WORDS):
            k = min(i + simd.WORDS, width - simd.WORDS)  # An odd vector out is summed twice.
            left = right = simd.repeat(0, np.int32)
            for unit in chosen[start : start + run]:
                left += simd.convert(simd.load(weights, unit * width + i), left)
                right += simd.convert(simd.load(weights, unit * width + k), right)
            before = simd.load(sums, k)
            simd.store(sums, i, simd.load(sums, i) + simd.convert(left, sums))
            simd.store(sums, k, before + simd.convert(right, sums))


@uncounted
def _update_exactly(row: Integers, operands: Operands, e0: int, e1: int, dither: int, c: Constants) -> int:
    (pairs, offsets, _), overflows = operands, 0
    for i in range(len(row)):
        change = np.int16(pairs[i]) * np.int64(e0) - (pairs[i] >> 16) * e1
        exact = row[i] + rescale(change, dropped_bits(c), c.rounding, dither ^ offsets[i])
        row[i] = stored = confine(exact, c.weight_width, c.overflow)
        overflows += stored != exact
    return overflows


@uncounted
def _update_vectors(
    row: Integers, operands: Operands, factors: Any, added: Any, checked: bool, stochastic: bool, c: Constants
) -> int:
    overflows, limit, zero = 0, 1 << (c.weight_width - 1), simd.repeat(0, simd.factor_type(row))
    run = _COUNTED_WEIGHTS if checked else len(row)
    for start in range(0, len(row), run):
        misfits = zero
        for i in range(start, min(start + run, len(row)), simd.WORDS):
            rounding = added ^ simd.load(operands.aligned, i) if stochastic else added
            change = simd.multiply_halves(simd.load(operands.pairs, i), factors) + rounding >> dropped_bits(c)
            change, old = simd.saturate(change, zero), simd.convert(simd.load(row, i), zero)
            new = old + change
            if checked:
                new = min(max(simd.add_saturating(old, change), -limit), limit - 1)
                misfits += new != old + change
            simd.store(row, i, new)
        if checked:
            overflows += simd.total(misfits)
    return overflows


@uncounted
def update(row: Integers, operands: Operands, e0: int, e1: int, dither: int, bound: int, c: Constants) -> int:
    """Update a row whose magnitudes will be at most `bound`, and return the number of overflows."""
    dropped, may_overflow = dropped_bits(c), bound >= 1 << (c.weight_width - 1)
    saturates = simd.is_narrow(row) and c.overflow != WRAP and growth(c) < 2**15
    if not 0 <= dropped < 31 or c.rounding == NEAREST_EVEN or (may_overflow and not saturates):
        return _update_exactly(row, operands, e0, e1, dither, c)
    factors, half = simd.repeat(e0 | -np.int64(e1) << 16, np.int32), 0 if c.rounding == FLOOR else (1 << dropped) >> 1
    added = simd.repeat(aligned(dither, dropped) if c.rounding == STOCHASTIC else half, np.int32)
    # Each call gets a loop of its own, with only the instructions that its case needs.
    if simd.is_narrow(row) and may_overflow:
        return _update_vectors(row, operands, factors, added, True, c.rounding == STOCHASTIC, c)
    if c.rounding == STOCHASTIC:
        return _update_vectors(row, operands, factors, added, False, True, c)
    return _update_vectors(row, operands, factors, added, False, False, c)
