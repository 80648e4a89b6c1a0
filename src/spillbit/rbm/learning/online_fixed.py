"""The fixed-point learning step of `docs/arithmetic.md`, in Numba.

Each row of the weights belongs to one hidden unit. Once the reconstruction is known, a row needs no other row to end
this step and begin the next: it is summed with the reconstruction, updated, summed with the next sample, and, if its
unit fires, added to the next reconstruction. So each sample fetches a block of rows from memory only once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spillbit.fixed import layer
from spillbit.fixed.model import FLOOR, STOCHASTIC, aligned, rescale
from spillbit.kernels import simd
from spillbit.kernels.jit import kernel, uncounted
from spillbit.rbm.learning import weight_rows
from spillbit.rbm.learning.weight_rows import UNKNOWN_BOUND, Inputs, Integers, Operands, move_bias, narrowed, zeros
from spillbit.rbm.model.arithmetic import GAUSSIAN_LIMIT, Constants

Raw = NDArray[np.int32]
Wide = NDArray[np.int64]
Words = NDArray[np.uint32]

TOTAL, WORD, PROBABILITY, FIRED = range(4)
"""A trace is indexed by sample, phase (0: data, 1: reconstruction), one of these, and hidden unit."""

_BLOCK_WEIGHTS = 1 << 17
_BOUND_STEPS = 16
"""A row is measured once in so many steps."""


class _Hidden(NamedTuple):
    """A value for each hidden unit of a block. `bounds` stay at or above the magnitudes of each one's weights."""

    sums: Wide
    bounds: Wide
    words: Raw
    p: Raw
    e0: Raw
    e1: Raw


@uncounted
def _update_weights_and_dot(
    weights: Integers, visible: Operands, hidden: _Hidden, inputs: Inputs, count: int, run: int, c: Constants
) -> int:
    """Update a block of rows, and sum them with the next sample while they are near. Counts the overflows."""
    sums, bounds, words, _, e0, e1 = hidden
    overflows, least = 0, weight_rows.least_factor(c)
    for first in range(0, len(weights), 4):
        for j in range(first, min(first + 4, len(weights))):
            if max(e0[j], e1[j]) >= least:
                dither = layer.as_dither(words[j], c.probability_bits)
                overflows += weight_rows.update(weights[j], visible, e0[j], e1[j], dither, bounds[j], c)
        weight_rows.dot_four(weights, first, inputs, count, run, sums)
    return overflows


@uncounted
def _update_hidden_biases(biases: Raw, hidden: _Hidden, c: Constants) -> int:
    overflows = 0
    for j in range(len(biases)):
        dither = layer.as_dither(hidden.words[j], c.probability_bits)
        biases[j], overflowed = move_bias(
            biases[j], hidden.e0[j] - hidden.e1[j], c.factor_bits - c.bias_bits, dither, c
        )
        overflows += overflowed
    return overflows


@uncounted
def _update_visible_biases(biases: Raw, v0: Raw, v1: Raw, steps: int, word: int, out: Operands, c: Constants) -> int:
    """`word` is the one that hidden unit 0 sampled with. Also fills `out` for the update of the weights."""
    dither = layer.as_dither(word, c.probability_bits)
    overflows, dropped = simd.repeat(0, np.int64), c.operand_bits + c.rate_bits - c.bias_bits
    for i in range(0, len(biases), simd.WORDS):
        offset = layer.dither_offset(steps, simd.count_from(i))
        u0 = narrowed(simd.load(v0, i), c.probability_bits - c.operand_bits, offset, c)
        u1 = narrowed(simd.load(v1, i), c.probability_bits - c.operand_bits, offset, c)
        simd.store(out.pairs, i, u0 & 0xFFFF | u1 << 16)
        old, change = simd.convert(simd.read(biases, i), np.int64), simd.convert((u0 - u1) * c.rate_raw, np.int64)
        new, overflowed = move_bias(old, change, dropped, simd.convert(dither ^ offset, np.int64), c)
        simd.write(biases, i, new)
        overflows += overflowed
        if c.rounding == STOCHASTIC:
            offset = layer.dither_offset(steps + 1, simd.count_from(i))
            simd.store(out.offsets, i, offset)
            simd.store(out.aligned, i, aligned(offset, min(max(weight_rows.dropped_bits(c), 0), 31)))
    return simd.total(overflows)


@uncounted
def draw_words(sums: Wide, kept: Words, drawn: Words, count: int, words: Raw, trace: Wide, c: Constants) -> None:
    """Each unit's random word: what its sum spills, stirred into the word that it has `kept`; or a generator's."""
    for j in range(len(sums)):
        words[j] = sums[j] & ((1 << c.probability_bits) - 1)
    for j in range(len(kept)):
        kept[j] = words[j] = layer.stir(kept[j], count + j, words[j], c.probability_bits)
    for j in range(len(drawn)):
        words[j] = drawn[j] >> (32 - c.probability_bits)
    for j in range(trace.shape[1]):
        trace[TOTAL, j], trace[WORD, j] = sums[j], words[j]


@uncounted
def _activate(sums: Wide, biases: Raw, steps: int, p: Raw, e: Raw, trace: Wide, table: Raw, c: Constants) -> None:
    """From hidden units' sums to their probabilities `p`, and their factors `e`, which are the rate times `p`."""
    layer.probabilities(sums, c.probability_bits, biases, p, None, table, c)
    dropped, dither = c.probability_bits + c.rate_bits - c.factor_bits, layer.dither_offset(steps, -1)
    for j in range(len(sums)):
        e[j] = narrowed(p[j] * c.rate_raw, dropped, dither, c)
    for j in range(trace.shape[1]):
        trace[PROBABILITY, j] = p[j]


@uncounted
def _fire(weights: Integers, p: Raw, words: Raw, fired: Raw, bound: int, nets: Wide, trace: Wide) -> None:
    """Add the rows of the units that fire to the reconstruction's sums."""
    count = 0
    for j in range(len(p)):  # Listing them first spares a branch that no processor could predict.
        fired[count] = j
        count += words[j] < p[j]
    for j in range(trace.shape[1]):
        trace[FIRED, j] = words[j] < p[j]
    weight_rows.add_rows(weights, fired[:count], bound, nets)


@uncounted
def gaussian_mean(net: int, bias: int, c: Constants) -> int:
    """A Gaussian unit's reconstruction, from its sum of weights."""
    bits, limit = c.probability_bits, GAUSSIAN_LIMIT << c.probability_bits
    mean = rescale(np.int64(net), c.weight_bits - bits, FLOOR) + rescale(np.int64(bias), c.bias_bits - bits, FLOOR)
    return min(max(mean, -limit), limit)


@kernel
def learn(
    weights: Integers,
    visible_bias: Raw,
    hidden_bias: Raw,
    kept: Words,
    drawn: Words,
    samples: Raw,
    steps: int,
    trace: Wide,
    table: Raw,
    c: Constants,
) -> int:
    """Learn from each sample in turn, in place, after `steps` earlier ones. Returns the number of overflows.

    Rows of `weights` and `samples` are padded with zeros to whole vectors. `kept` holds the spill words if they
    are kept. `drawn` holds a generator's words by sample, phase and unit; with one phase, the second uses them again.
    `trace` is filled. Each of these three may have no hidden units.
    """
    n_hidden, width = weights.shape
    block = max(_BLOCK_WEIGHTS // width, 1)
    v1, nets = zeros(width, np.int32), zeros(width, np.int64)
    data, reconstruction = weight_rows.new_inputs(weights), weight_rows.new_inputs(weights)
    visible = weight_rows.new_operands(width)
    sums, bounds, raw = np.zeros(n_hidden, np.int64), np.zeros(n_hidden, np.int64), np.zeros((5, n_hidden), np.int32)
    overflows = bound = run = in_data = in_reconstruction = 0

    for row in range(len(samples) + 1):  # Each round ends the step before this row's, and starts this row's.
        ending, starting, step = row > 0, row < len(samples), steps + row
        if row % _BOUND_STEPS == 0:
            for j in range(n_hidden):
                bounds[j] = weight_rows.largest(weights, j) + _BOUND_STEPS * weight_rows.growth(c)
            bound = min(int(bounds.max()), 1 << c.weight_width - 1)
            run = weight_rows.run_length(weights, bound, c)
        if ending:
            if c.value_bits:
                for i in range(len(visible_bias)):
                    v1[i] = gaussian_mean(nets[i], visible_bias[i], c)
            else:
                layer.probabilities(nets, 0, visible_bias, v1[: len(visible_bias)], None, table, c)
            overflows += _update_visible_biases(visible_bias, samples[row - 1], v1, step - 1, raw[0, 0], visible, c)
            in_reconstruction = weight_rows.fill_inputs(v1, reconstruction)
            nets[:] = 0
        if starting:
            in_data = weight_rows.fill_inputs(samples[row], data)
        for a in range(0, n_hidden, block):
            b = min(a + block, n_hidden)
            rows, biases = weights[a:b], hidden_bias[a:b]
            hidden = _Hidden(sums[a:b], bounds[a:b], raw[0][a:b], raw[1][a:b], raw[2][a:b], raw[3][a:b])
            if ending:
                traced = trace[row - 1, 1, :, a:b]
                for j in range(0, b - a, 4):
                    weight_rows.dot_four(rows, j, reconstruction, in_reconstruction, run, hidden.sums)
                draw_words(hidden.sums, kept[a:b], drawn[row - 1, -1][a:b], step - 1 + a, hidden.words, traced, c)
                _activate(hidden.sums, biases, step - 1, hidden.p, hidden.e1, traced, table, c)
                overflows += _update_hidden_biases(biases, hidden, c)
            overflows += _update_weights_and_dot(rows, visible, hidden, data, in_data, run, c)
            if starting:
                traced = trace[row, 0, :, a:b]
                draw_words(hidden.sums, kept[a:b], drawn[row, 0][a:b], step + a, hidden.words, traced, c)
                _activate(hidden.sums, biases, step, hidden.p, hidden.e0, traced, table, c)
                _fire(rows, hidden.p, hidden.words, raw[4], bound, nets, traced)
    return overflows


@kernel
def infer(weights: Integers, hidden_bias: Raw, samples: Raw, table: Raw, c: Constants) -> Raw:
    """Hidden probabilities."""
    n_hidden, width = weights.shape
    block, inputs = max(_BLOCK_WEIGHTS // width, 1), weight_rows.new_inputs(weights)
    sums, run = np.empty((len(samples), n_hidden), np.int64), weight_rows.run_length(weights, UNKNOWN_BOUND, c)
    for first in range(0, n_hidden, block):
        for row in range(len(samples)):
            count = weight_rows.fill_inputs(samples[row], inputs)
            for j in range(first, min(first + block, n_hidden), 4):
                weight_rows.dot_four(weights, j, inputs, count, run, sums[row])
    probabilities = np.empty(sums.shape, np.int32)
    for row in range(len(samples)):
        layer.probabilities(sums[row], c.probability_bits, hidden_bias, probabilities[row], None, table, c)
    return probabilities
