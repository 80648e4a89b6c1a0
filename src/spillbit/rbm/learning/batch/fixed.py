"""A batch's layers and update in fixed point, as `docs/arithmetic.md` specifies them."""

from typing import Any, NamedTuple

import numpy as np

from spillbit.fixed import layer
from spillbit.fixed.format import QFormat
from spillbit.fixed.model import NEAREST, STOCHASTIC, confine, rescale
from spillbit.kernels import simd
from spillbit.kernels.factors import Product
from spillbit.kernels.jit import kernel, uncounted
from spillbit.kernels.products import Matrix, add_product, matrix
from spillbit.kernels.threads import Threads
from spillbit.rbm.learning.batch.activation import activate_raw
from spillbit.rbm.learning.batch.layers import Layers
from spillbit.rbm.model.arithmetic import OPERAND_BITS, significant
from spillbit.rbm.model.parameters import GAIN_BITS, Parameters
from spillbit.rbm.model.state import State

MOMENTUM_BITS, OFFSET_BITS, VELOCITY_BITS = 15, 30, 12
"""Fraction bits. A velocity has its own on top of those of the value that it moves."""
_ROWS_AT_ONCE = 20
"""So much of the gradient stays in the cache."""
_LONGEST_SHIFT = 62
"""No product here reaches 2^61, so a longer shift would give zero too."""


class _Step(NamedTuple):
    """The constants of one update. `*_drops` are the fraction bits that a product with that raw factor drops."""

    rate: int
    rate_drops: int
    decay: int
    decay_drops: int
    momentum: int
    width: int
    rounding: int
    overflow: int


@kernel
def _narrow_and_centre(values: Matrix, dropped: int, offsets: Matrix, window: int, bits: int) -> tuple[Matrix, Matrix]:
    """Round `values` to `bits`, and move the offsets. Returns the centres, and each row's share in the other bias."""
    count, centres = len(values) // 2, np.zeros(values.shape[1], np.int64)
    if dropped:
        for row in range(len(values)):
            for i in range(values.shape[1]):
                values[row, i] = rescale(values[row, i], dropped, NEAREST)
    for row in range(count):
        for i in range(len(offsets)):
            centres[i] += values[row, i]
    for i in range(len(offsets)):
        offsets[i] += ((centres[i] << OFFSET_BITS - bits) - count * offsets[i]) // window
        centres[i] = rescale(np.int64(offsets[i]), OFFSET_BITS - bits, NEAREST)
    shares = np.empty(len(values), np.int64)
    for row in range(len(values)):
        share = 1 << 2 * bits
        for i in range(len(offsets)):
            share -= (values[row, i] - centres[i]) * centres[i]
        shares[row] = rescale(share, bits, NEAREST) * (1 if row < count else -1)
    return centres, shares


@kernel
def _centre_and_sign(values: Matrix, centres: Matrix) -> Matrix:
    """Subtract the centres, negate the model's rows, and return the columns' totals."""
    totals = np.zeros(len(centres), np.int64)
    for row in range(len(values)):
        sign = 1 if 2 * row < len(values) else -1
        for i in range(len(centres)):
            values[row, i] = (values[row, i] - centres[i]) * sign
            totals[i] += values[row, i]
    return totals


@uncounted
def _move_row(values: Matrix, changes: Matrix, velocity: Matrix, dithers: Matrix, offset: int, s: _Step) -> int:
    """Each value's dither is its entry of `dithers` XOR `offset`. The type of `changes` must hold every result."""
    limit, overflows = 1 << s.width + VELOCITY_BITS - 1, simd.repeat(0, changes)
    if s.decay:
        for i in range(len(values)):
            changes[i] -= rescale(values[i] * s.decay, s.decay_drops, NEAREST)
    for i in range(len(velocity)):
        exact = changes[i] + rescale(velocity[i] * s.momentum, MOMENTUM_BITS, NEAREST)
        changes[i] = velocity[i] = min(max(exact, -limit), limit - 1)
    for i in range(0, len(values), simd.WORDS):
        dither = simd.convert(simd.load(dithers, i) ^ offset, changes)
        moved = simd.convert(simd.read(values, i), changes) + rescale(
            simd.load(changes, i), VELOCITY_BITS, s.rounding, dither
        )
        stored = confine(moved, s.width, s.overflow)
        simd.write(values, i, stored)
        overflows += stored != moved
    return simd.total(overflows)


@kernel
def _move_biases(
    biases: Matrix,
    velocity: Matrix,
    values: Matrix,
    centres: Matrix,
    shares: Matrix,
    dithers: Matrix,
    bits: int,
    s: _Step,
) -> int:
    changes = np.zeros(values.shape[1], np.int64)
    for row in range(len(values)):
        for i in range(len(biases)):
            changes[i] += shares[row] * (values[row, i] - centres[i])
    for i in range(len(biases)):
        changes[i] = rescale(rescale(changes[i], bits, NEAREST) * s.rate, s.rate_drops, NEAREST)
    return _move_row(biases, changes, velocity if s.momentum else changes[:0], dithers, 0, s)


@uncounted
def _take_changes(sums: Matrix, centre: int, totals: Matrix, changes: Matrix, s: _Step) -> None:
    """Clears the sums."""
    if centre:
        for i in range(len(sums)):
            sums[i] -= centre * totals[i]
    for i in range(0, len(sums), simd.WORDS):
        product = simd.convert(simd.load(sums, i), np.int64) * (s.rate & 0xFFFF)  # The mask spares a wider multiplier.
        simd.store(changes, i, rescale(product, s.rate_drops, NEAREST))
        simd.store(sums, i, simd.repeat(0, sums))


@kernel
def _move_weights(
    first: int,
    last: int,
    values: Matrix,
    product: Product,
    centres: Matrix,
    totals: Matrix,
    velocity: Matrix,
    dithers: Matrix,
    offsets: Matrix,
    gradient_type: Any,
    change_type: Any,
    s: _Step,
) -> int:
    """Step these rows along `product - outer(centres, totals)`, and count the overflows."""
    left, right, across, run, shift = product
    gradient = simd.aligned_zeros(_ROWS_AT_ONCE, len(totals), gradient_type)
    changes, overflows = simd.aligned_zeros(1, len(totals), change_type)[0], 0
    for top in range(first, last, _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, last - top)
        add_product(left[top : top + count], right, across, run, shift, gradient[:count])
        for row in range(top, top + count):
            _take_changes(gradient[row - top], centres[row], totals, changes, s)
            moving = velocity[row][: len(changes)] if s.momentum else totals[:0]
            overflows += _move_row(values[row], changes, moving, dithers, offsets[row], s)
    return overflows


@kernel
def _fill_dithers(words: Matrix, bits: int, steps: int, offsets: Matrix, visible: Matrix, hidden: Matrix) -> None:
    """The visible units' offsets, and the dithers of each layer's biases."""
    for j in range(len(words)):
        hidden[j] = layer.as_dither(words[j], bits)
    for i in range(len(visible)):
        offsets[i] = layer.dither_offset(steps, i)
        visible[i] = offsets[i] ^ hidden[0]


class FixedLayers(Layers):
    def __init__(self, parameters: Parameters, state: State, threads: Threads, size: int) -> None:
        super().__init__(parameters, state, threads, size)
        self._arithmetic = parameters.arithmetic.fixed("raw integers")
        self._cleared = parameters.entropy.name == "spill-cleared"
        self.one, self.firing = 2**self._arithmetic.probability_bits, parameters.dropout_gain
        self._sum_bits = [GAIN_BITS, self._arithmetic.probability_bits]
        self._sums = [matrix(size, units, np.int64) for units in self.units]
        if not self.settings.dropout and self._visible_fits_32_bits():
            self.firing, self._sum_bits[0], self._sums[0] = 1, 0, matrix(size, self.units[0], np.int32)
        self._rate = 0.0
        self._dither_offsets, *self._dithers = (matrix(1, self.units[side], np.int32)[0] for side in (0, 0, 1))

    def _visible_fits_32_bits(self) -> bool:
        """Whether that layer's sums and activations do, whatever the weights."""
        weight, bias = self._arithmetic.weight, self._arithmetic.bias
        return (self.units[1] * weight.limit + bias.limit + 1) * max(self.one, 1 / weight.step) < 2**31

    def activate(self, side: int, other: Matrix, out: Matrix, spilled: Matrix) -> None:
        c, sums = self._arithmetic.constants, self._sums[side][: len(out)]
        sums.fill(0)
        self.feeding[side].add_product(other, sums)
        published = sums & self.one - 1 if self._cleared and len(spilled) else None
        activate_raw(sums, self._sum_bits[side], self.biases[side], out, spilled, self._arithmetic.table.entries, c)
        if published is not None:
            spilled[...] = published

    def _step(self, format: QFormat, rate: float, gradient_bits: int, decay: float) -> _Step:
        c = self._arithmetic.constants
        rate_raw, rate_bits = significant(rate)
        decay_raw, decay_bits = significant(decay)
        rate_drops = min(rate_bits + gradient_bits - format.fraction_bits - VELOCITY_BITS, _LONGEST_SHIFT)
        decay_drops = min(decay_bits - VELOCITY_BITS, _LONGEST_SHIFT)
        momentum = round(self.settings.momentum * 2**MOMENTUM_BITS)
        return _Step(rate_raw, rate_drops, decay_raw, decay_drops, momentum, format.width, c.rounding, c.overflow)

    def _types(self, rate: float, gradient_bits: int, count: int) -> tuple[np.dtype[Any], ...]:
        """For the gradient, and for a weight's change with its decay and its velocity. 32 bits are twice as fast.

        Even with centring, a sample adds at most 2 to the gradient.
        """
        weight, settings = self._arithmetic.weight, self.settings
        gradient = (1 + settings.centred) * count << gradient_bits
        change = 4 * rate + (rate * settings.weight_decay + bool(settings.momentum)) * weight.limit
        fits = gradient < 2**31, weight.width <= 30 and change / weight.step < 2 ** (30 - VELOCITY_BITS)
        return tuple(np.dtype(np.int32 if each else np.int64) for each in fits)

    def _update(self, visible: Matrix, hidden: Matrix, rate: float, divisor: int, window: int) -> None:
        arithmetic, bits = self._arithmetic, min(self._arithmetic.probability_bits, OPERAND_BITS)
        if arithmetic.rounding == STOCHASTIC:
            steps = self.state.steps % 2**32
            _fill_dithers(self.rounding_words, arithmetic.probability_bits, steps, self._dither_offsets, *self._dithers)
        dropped = arithmetic.probability_bits - bits
        if rate != self._rate:  # The divisor stays as it is.
            self._rate, decay = rate, rate * self.settings.weight_decay
            self._bias_step = self._step(arithmetic.bias, rate / divisor, bits, 0.0)
            self._weight_step = self._step(arithmetic.weight, rate / divisor, 2 * bits, decay)
            self._narrowest = self._types(rate, 2 * bits, divisor)
        visible_centres, hidden_shares = _narrow_and_centre(visible, dropped, self.offsets[0], window, bits)
        hidden_centres, visible_shares = _narrow_and_centre(hidden, dropped, self.offsets[1], window, bits)
        for side, terms in enumerate(
            ((visible, visible_centres, visible_shares), (hidden, hidden_centres, hidden_shares))
        ):
            self.state.saturations += _move_biases(
                self.biases[side], self.bias_velocities[side], *terms, self._dithers[side], bits, self._bias_step
            )

        totals = _centre_and_sign(hidden, hidden_centres)  # The visible centres come off later: the data stays sparse.
        columns, rows = self.outer_factors(visible, hidden)
        operands = self.upward, rows.times(columns), visible_centres, totals, self.velocity
        dithers, overflows = (self._dithers[1], self._dither_offsets), []

        def move(part: slice) -> None:
            overflows.append(
                _move_weights(part.start, part.stop, *operands, *dithers, *self._narrowest, self._weight_step)
            )

        self.threads.share(len(columns), hidden.size, move)
        self.state.saturations += sum(overflows)
