"""The discriminative RBM (Larochelle and Bengio 2008) of `docs/arithmetic.md`, in Numba.

Each row of the weights belongs to one input, so that an input of zero costs nothing.
"""

from typing import NamedTuple

import numpy as np

from spillbit.fixed import layer
from spillbit.fixed.model import FLOOR, NEAREST, aligned, confine, rescale
from spillbit.fixed.sigmoid import SPAN_BITS, sigmoid, tails
from spillbit.kernels.jit import inline, kernel, uncounted
from spillbit.rbm.learning import weight_rows
from spillbit.rbm.learning.online_fixed import Raw, Wide, Words, draw_words
from spillbit.rbm.learning.weight_rows import UNKNOWN_BOUND, Integers, Operands, move_bias, narrowed, zeros
from spillbit.rbm.model.arithmetic import OPERAND_BITS, Constants


class Layers(NamedTuple):
    """What is learned. Rows of `weights` are padded with zeros to whole vectors."""

    weights: Integers
    hidden_bias: Integers
    class_weights: Integers
    class_bias: Integers
    activations: Integers
    """Room for each class's activations of the hidden units, and a last row for what they share."""


class Tables(NamedTuple):
    sigmoid: Raw
    softplus: Raw
    exp: Raw


@inline
def _sum_inputs(weights: Integers, sample: Raw, active: Raw, sums: Wide) -> int:
    """List the inputs that are not zero in `active`, sum their rows, and return their number."""
    count = 0
    for i in range(len(weights)):  # Listing them first spares a branch that no processor could predict.
        active[count] = i
        count += sample[i] != 0
    sums[:] = 0
    for k in range(0, count, 2):
        first, second = np.uint32(active[k]), np.uint32(active[min(k + 1, count - 1)])
        value, other = sample[first], np.int32(sample[second] if k + 1 < count else 0)
        for j in range(len(sums)):
            sums[j] += np.int64(weights[first, j]) * value + np.int64(weights[second, j]) * other
    return count


@inline
def _score(layers: Layers, sums: Wide, scratch: Raw, scores: Wide, tables: Tables, c: Constants) -> None:
    """Fill each class's activations of the hidden units, and its score."""
    bits, bases = c.probability_bits, layers.activations[-1]
    limit = 1 << max(c.weight_width - c.weight_bits, SPAN_BITS + 1) + bits
    for j in range(len(bases)):
        net = rescale(sums[j] >> bits, c.weight_bits - bits, FLOOR)
        base = net + rescale(np.int64(layers.hidden_bias[j]), c.bias_bits - bits, FLOOR)
        bases[j] = min(max(base, -limit), limit - 1)
    narrow, finer, coarser = bases.dtype.type, max(bits - c.weight_bits, 0) & 31, max(c.weight_bits - bits, 0) & 31
    for y in range(len(scores)):
        x, weights = layers.activations[y], layers.class_weights[y]
        for j in range(len(x)):
            x[j] = bases[j] + (narrow(weights[j] >> coarser) << finer)
    tails(layers.activations[:-1].ravel(), scratch.ravel(), tables.softplus, bits, c.offset_bits)
    for y in range(len(scores)):
        x, tail = layers.activations[y], scratch[y]
        score = rescale(np.int64(layers.class_bias[y]), c.bias_bits - bits, FLOOR)
        for j in range(len(x)):
            score += narrow(max(x[j], narrow(0)) + tail[j])
        scores[y] = score


@inline
def _class_errors(scores: Wide, label: int, halvings: int, errors: Raw, tables: Tables, c: Constants) -> None:
    """For each class, the rate times what its probability lacks of its target. Overwrites the scores."""
    bits, highest = c.probability_bits, scores.max()
    for y in range(len(scores)):
        scores[y] -= highest
    tails(scores, errors, tables.exp, bits, c.offset_bits)
    quotient = (c.rate_raw << bits >> halvings) // errors.sum()
    label_error = 0
    for y in range(len(scores)):
        errors[y] = -(errors[y] * quotient >> bits) if y != label else 0
        label_error -= errors[y]
    errors[label] = label_error


@inline
def _update_class(
    layers: Layers, y: int, error: int, p: Raw, words: Raw, steps: int, changes: Wide, c: Constants
) -> int:
    """Move one class's weights and bias, and add its share to the hidden units' `changes`. Counts the overflows."""
    bits, offset = min(c.probability_bits, OPERAND_BITS), layer.dither_offset(steps, y)
    overflows, weights = 0, layers.class_weights[y]
    for j in range(len(changes)):
        change = rescale(np.int64(p[j]), c.probability_bits - bits, NEAREST) * error
        dither = layer.as_dither(words[j], c.probability_bits) ^ offset
        exact = weights[j] + rescale(change, bits + c.rate_bits - c.weight_bits, c.rounding, dither)
        weights[j] = stored = confine(exact, c.weight_width, c.overflow)
        overflows += stored != exact
        changes[j] += change
    dither = layer.as_dither(words[0], c.probability_bits) ^ offset
    layers.class_bias[y], overflowed = move_bias(layers.class_bias[y], error, c.rate_bits - c.bias_bits, dither, c)
    return overflows + overflowed


@inline
def _update_hidden(biases: Raw, changes: Wide, words: Raw, steps: int, out: Operands, c: Constants) -> tuple[int, bool]:
    """Move the hidden biases, and lay the factors out for the weights. Returns the overflows, and if any is not 0.

    A factor's positive and negative parts take the places of the RBM's two operands.
    """
    dropped = min(c.probability_bits, OPERAND_BITS) + c.rate_bits - c.factor_bits
    overflows, used, dither = 0, 0, layer.dither_offset(steps, -1)
    for j in range(len(biases)):
        e = narrowed(changes[j], dropped, dither, c)
        out.offsets[j] = layer.as_dither(words[j], c.probability_bits)
        biases[j], overflowed = move_bias(biases[j], e, c.factor_bits - c.bias_bits, out.offsets[j], c)
        out.pairs[j] = max(e, 0) | max(-e, 0) << 16
        out.aligned[j] = aligned(out.offsets[j], max(weight_rows.dropped_bits(c), 0))
        overflows, used = overflows + overflowed, used | e
    return overflows, used != 0


@uncounted
def _update_weights(weights: Integers, sample: Raw, active: Raw, steps: int, factors: Operands, c: Constants) -> int:
    overflows = 0
    for k, i in enumerate(active):
        dither = layer.dither_offset(steps, k)
        u = narrowed(sample[i], c.probability_bits - c.operand_bits, dither, c)
        overflows += weight_rows.update(weights[i], factors, u, u, dither, UNKNOWN_BOUND, c)
    return overflows


@kernel
def class_scores(layers: Layers, tables: Tables, c: Constants, sums: Wide, scores: Wide) -> None:
    """From the hidden units' sums, with the probabilities' fraction bits. The highest is the predicted class's."""
    scratch = np.empty(layers.class_weights.shape, np.int32)
    for row in range(len(scores)):
        _score(layers, sums[row], scratch, scores[row], tables, c)


@kernel
def learn(
    layers: Layers,
    kept: Words,
    drawn: Words,
    samples: Raw,
    labels: Integers,
    steps: int,
    halvings: int,
    trace: Wide,
    tables: Tables,
    c: Constants,
) -> int:
    """Learn from each sample in turn, in place. `trace` gets the scores from before each step, if it has rows.

    The rest is as in `online_fixed.learn`, with one phase.
    """
    (n_classes, n_hidden), width = layers.class_weights.shape, layers.weights.shape[1]
    active, sums = np.empty(len(layers.weights) + 1, np.int32), zeros(width, np.int64)
    activations, changes = layers.activations, np.empty(n_hidden, np.int64)
    scratch = np.empty((n_classes, n_hidden), np.int32)
    scores, errors = np.empty(n_classes, np.int64), np.empty(n_classes, np.int32)
    p, words, factors = np.empty(n_hidden, np.int32), np.empty(n_hidden, np.int32), weight_rows.new_operands(width)
    overflows, no_trace = 0, np.empty((0, 0), np.int64)
    for row in range(len(samples)):
        sample, step = samples[row], steps + row
        count = _sum_inputs(layers.weights, sample, active, sums)
        draw_words(sums[:n_hidden], kept, drawn[row], step, words, no_trace, c)
        _score(layers, sums, scratch, scores, tables, c)
        if len(trace):
            for y in range(n_classes):
                trace[row, y] = scores[y]
        _class_errors(scores, labels[row], halvings, errors, tables, c)
        changes[:] = 0
        for y in range(n_classes):
            if errors[y]:  # Most classes are so unlikely that they change nothing.
                sigmoid(activations[y], p, tables.sigmoid, c.probability_bits, c.offset_bits)
                overflows += _update_class(layers, y, errors[y], p, words, step, changes, c)
        if errors[labels[row]]:
            more, any_factor = _update_hidden(layers.hidden_bias, changes, words, step, factors, c)
            overflows += more
            if any_factor:
                overflows += _update_weights(layers.weights, sample, active[:count], step, factors, c)
    return overflows
