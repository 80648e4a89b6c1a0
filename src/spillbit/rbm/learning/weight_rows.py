"""The inner loops of online learning in fixed point: one hidden unit's row of weights, a vector at a time.

Weights of 8 or 16 bits are multiplied as 16-bit values, and summed in 32 bits for as long as that cannot overflow.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spillbit.fixed.model import FLOOR, NEAREST, NEAREST_EVEN, STOCHASTIC, WRAP, aligned, confine, rescale
from spillbit.kernels import simd
from spillbit.kernels.jit import inline
from spillbit.kernels.uncounted import uncounted
from spillbit.rbm.model.arithmetic import Constants

Integers = NDArray[Any]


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
def takes_vectors(weights: Integers, bound: int, c: Constants) -> bool:
    """Whether `update_and_dot` is exact for a row whose magnitudes will be at most `bound`."""
    one_addition = 0 <= dropped_bits(c) < 31 and c.rounding != NEAREST_EVEN
    saturates = simd.is_narrow(weights) and c.overflow != WRAP and growth(c) < 2**15
    return one_addition and (saturates or bound < 1 << (c.weight_width - 1))


@uncounted
def run_length(weights: Integers, bound: int, c: Constants) -> int:
    """How many weights of at most this magnitude may be multiplied and summed in one vector."""
    if not simd.is_narrow(weights):
        return weights.shape[1]
    # One pair of products always fits, since no value is -2^15.
    pairs = (2**31 - 1 >> 1 + c.probability_bits + c.value_bits) // min(max(bound, 1), 1 << c.weight_width - 1)
    return simd.WORDS * max(pairs, 1)


@uncounted
def _dot_four(weights: Integers, rows: tuple[int, ...], inputs: Integers, run: int, sums: NDArray[np.int64]) -> None:
    width, zero = len(inputs), simd.repeat(0, inputs)
    a = b = c = d = 0
    for start in range(0, width, run):
        sum_a = sum_b = sum_c = sum_d = simd.multiply_pairs(zero, zero)
        for i in range(start, min(start + run, width), simd.WORDS):
            values = simd.load(inputs, i)
            sum_a += simd.multiply_pairs(simd.convert(simd.load(weights, rows[0] * width + i), inputs), values)
            sum_b += simd.multiply_pairs(simd.convert(simd.load(weights, rows[1] * width + i), inputs), values)
            sum_c += simd.multiply_pairs(simd.convert(simd.load(weights, rows[2] * width + i), inputs), values)
            sum_d += simd.multiply_pairs(simd.convert(simd.load(weights, rows[3] * width + i), inputs), values)
        a, b, c, d = a + simd.total(sum_a), b + simd.total(sum_b), c + simd.total(sum_c), d + simd.total(sum_d)
    sums[rows[0]], sums[rows[1]], sums[rows[2]], sums[rows[3]] = a, b, c, d


@uncounted
def dot(weights: Integers, chosen: Integers, inputs: Integers, run: int, sums: NDArray[np.int64]) -> None:
    """Set the sums of the chosen rows with `inputs`. Four rows share each load of those."""
    last = len(chosen) - 1
    for k in range(0, len(chosen), 4):
        rows = chosen[k], chosen[min(k + 1, last)], chosen[min(k + 2, last)], chosen[min(k + 3, last)]
        _dot_four(weights, rows, inputs, run, sums)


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
def update_exactly(
    weights: Integers, unit: int, operands: Operands, e0: int, e1: int, dither: int, c: Constants
) -> int:
    """The update as specified. Returns the number of overflows."""
    (pairs, offsets, _), overflows = operands, 0
    for i in range(len(pairs)):
        change = np.int16(pairs[i]) * np.int64(e0) - (pairs[i] >> 16) * e1
        exact = weights[unit, i] + rescale(change, dropped_bits(c), c.rounding, dither ^ offsets[i])
        weights[unit, i] = stored = confine(exact, c.weight_width, c.overflow)
        overflows += stored != exact
    return overflows


@uncounted
def _update_and_dot(
    weights: Integers,
    unit: int,
    operands: Operands,
    factors: Any,
    added: Any,
    inputs: Integers,
    run: int,
    checked: bool,
    stochastic: bool,
    c: Constants,
) -> tuple[int, int]:
    width, limit, zero = len(inputs), 1 << (c.weight_width - 1), simd.repeat(0, inputs)
    total = overflows = 0
    for start in range(0, width, run):
        sums, misfits = simd.multiply_pairs(zero, zero), zero
        for i in range(start, min(start + run, width), simd.WORDS):
            rounding = added ^ simd.load(operands.aligned, i) if stochastic else added
            change = simd.multiply_halves(simd.load(operands.pairs, i), factors) + rounding >> dropped_bits(c)
            change, old = simd.saturate(change, inputs), simd.convert(simd.load(weights, unit * width + i), inputs)
            new = old + change
            if checked:
                new = min(max(simd.add_saturating(old, change), -limit), limit - 1)
                misfits += new != old + change
            simd.store(weights, unit * width + i, new)
            sums += simd.multiply_pairs(new, simd.load(inputs, i))
        total, overflows = total + simd.total(sums), overflows + (simd.total(misfits) if checked else 0)
    return overflows, total


@uncounted
def update_and_dot(
    weights: Integers,
    unit: int,
    operands: Operands,
    e0: int,
    e1: int,
    dither: int,
    inputs: Integers,
    bound: int,
    run: int,
    c: Constants,
) -> tuple[int, int]:
    """`update_exactly`, and the row's sum with `inputs`, in one pass. Returns the number of overflows and the sum."""
    pairs, dropped = operands.pairs, dropped_bits(c)
    factors = simd.repeat(e0 | -np.int64(e1) << 16, pairs)
    half = 0 if c.rounding == FLOOR else (1 << dropped) >> 1
    added = simd.repeat(aligned(dither, dropped) if c.rounding == STOCHASTIC else half, pairs)
    # Each call gets a loop of its own, with only the instructions that its case needs.
    if simd.is_narrow(weights) and bound >= 1 << (c.weight_width - 1):
        short = min(run, simd.WORDS << 14)  # The overflows are counted in 16 bits.
        return _update_and_dot(
            weights, unit, operands, factors, added, inputs, short, True, c.rounding == STOCHASTIC, c
        )
    if c.rounding == STOCHASTIC:
        return _update_and_dot(weights, unit, operands, factors, added, inputs, run, False, True, c)
    return _update_and_dot(weights, unit, operands, factors, added, inputs, run, False, False, c)
