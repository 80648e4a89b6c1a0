"""Gibbs chains with no generator: the sampler of `docs/arithmetic.md`, on raw integers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spillbit.errors import InputError
from spillbit.fixed import layer
from spillbit.kernels import simd
from spillbit.kernels.jit import inline, kernel, uncounted
from spillbit.kernels.products import add_signed_rows, matrix, with_zero_row
from spillbit.ranges import whole_number
from spillbit.rbm.learning.online_fixed import Raw
from spillbit.rbm.learning.weight_rows import Integers
from spillbit.rbm.model.arithmetic import Constants, FixedArithmetic
from spillbit.rbm.model.state import State

MAX_SWEEPS = 2**32 - 1
_CHAINS_AT_ONCE = 16
"""They take each layer in turn, so that its weights stay in the cache."""


class Chains(NamedTuple):
    """Where chains got to. `values` and `probabilities` are indexed by chain, draw and visible unit."""

    values: Raw
    """0 or 2^F, or a clamped unit's own value."""
    probabilities: Raw
    """Those of the draw's last sweep, for clamped units too."""
    words: Raw
    """By chain and unit, hidden units first. With the last values, they continue the chains."""


class _Layer(NamedTuple):
    """The first three have a padded row for each chain. Few units flip in a sweep, so the sums follow only those."""

    sums: Integers
    states: Raw
    p: Raw
    biases: Raw
    weights: Raw
    """A row for each of its units, by `with_zero_row`."""


class _Room(NamedTuple):
    dropped: Raw
    flips: Raw
    lists: Raw


@inline
def _start(rows: Raw, values: Raw, counted: NDArray[np.bool_], bits: int, sums: Integers) -> None:
    """The hidden units' sums, from the values of those visible units that are `counted`."""
    totals = np.zeros(len(sums), np.int64)
    for k in range(len(values)):
        if values[k] and counted[k]:
            for j in range(len(sums)):
                totals[j] += np.int64(rows[k, j]) * values[k]
    for j in range(len(sums)):
        sums[j] = totals[j] >> bits


@uncounted
def _fire(
    own: _Layer, other: _Layer, chain: int, words: Raw, previous: int, free: Raw, room: _Room, table: Raw, c: Constants
) -> None:
    """Sample one chain's units of a layer, and bring the other layer's sums up to date. Only `free` units fire."""
    p, states = own.p[chain], own.states[chain]
    layer.probabilities(own.sums[chain], 0, own.biases, p, room.dropped, table, c)
    previous = np.int64(previous)  # type: ignore[assignment]
    for k in range(len(words)):
        words[k] = previous = layer.stir(words[k], previous, room.dropped[k], c.probability_bits)
    for k in range(0, len(words), simd.WORDS):
        fired = (simd.read(words, k) < simd.load(p, k)) & simd.load(free, k)
        simd.store(room.flips, k, fired - simd.load(states, k))
        simd.store(states, k, fired)
    add_signed_rows(room.flips, own.weights, room.lists, other.sums[chain])


@kernel
def _sweep(
    hidden: _Layer,
    visible: _Layer,
    starts: Raw,
    clamped: NDArray[np.bool_],
    sweeps: int,
    out: Chains,
    table: Raw,
    c: Constants,
) -> None:
    n_hidden, n_visible, bits, together = len(hidden.biases), len(visible.biases), c.probability_bits, len(hidden.sums)
    widest = max(hidden.p.shape[1], visible.p.shape[1])
    room = _Room(np.zeros(widest, np.int32), np.zeros((1, widest), np.int32), np.zeros((2, widest + 2), np.int32))
    free, every = np.zeros(visible.p.shape, np.int32), np.ones(widest, np.int32)
    for first in range(0, len(starts), together):
        count = min(together, len(starts) - first)
        visible.sums[:], visible.states[:], hidden.states[:] = 0, 0, 0
        for n in range(count):
            _start(visible.weights, starts[first + n], every, bits, hidden.sums[n])
            for i in range(n_visible):
                free[n, i] = not clamped[first + n, i]
        for sweep in range(out.values.shape[1] * sweeps):
            for n in range(count):
                words = out.words[first + n]
                _fire(hidden, visible, n, words[:n_hidden], words[-1], every, room, table, c)
                if sweep == 0:  # From here on, the free units count by their states.
                    _start(visible.weights, starts[first + n], clamped[first + n], bits, hidden.sums[n])
            for n in range(count):
                words = out.words[first + n]
                _fire(visible, hidden, n, words[n_hidden:], words[n_hidden - 1], free[n], room, table, c)
            for n in range(0 if (sweep + 1) % sweeps else count):
                values, p = out.values[first + n, sweep // sweeps], out.probabilities[first + n, sweep // sweeps]
                for i in range(n_visible):
                    values[i] = visible.states[n, i] << bits if free[n, i] else starts[first + n, i]
                    p[i] = visible.p[n, i]


def _sum_type(arithmetic: FixedArithmetic, state: State) -> type:
    """32 bits are twice as fast, where this model's own values allow them."""
    magnitudes, bits = np.abs(state.weights.astype(np.int64)), arithmetic.probability_bits
    most = max(magnitudes.sum(axis=0).max(), magnitudes.sum(axis=1).max()) + 1
    bias = np.abs(np.concatenate([state.visible_bias, state.hidden_bias]) * arithmetic.bias.step).max()
    activation = (most * arithmetic.weight.step + bias + 1) * 2**bits
    return np.int32 if max(most, activation) < 2**31 else np.int64


def _layer(biases: Raw, weights: Integers, chains: int, sum_type: type) -> _Layer:
    sums, states, p = (matrix(chains, len(biases), dtype) for dtype in (sum_type, np.int32, np.int32))
    return _Layer(sums, states, p, biases, with_zero_row(weights, np.int32))


def _raw(name: str, given: ArrayLike, width: int, highest: int) -> Raw:
    array = np.asarray(given)
    if array.ndim != 2 or array.shape[1] != width or array.dtype.kind not in "biu":
        raise InputError(f"{name} must be integers, {width} to a chain; got {array.dtype} {array.shape}")
    if ((array < 0) | (array > highest)).any():
        raise InputError(f"{name} must be from 0 to {highest}")
    return np.array(array, np.int32, order="C")


def run_chains(
    arithmetic: FixedArithmetic,
    state: State,
    words: ArrayLike,
    values: ArrayLike,
    clamped: ArrayLike,
    sweeps: int,
    *,
    draws: int = 1,
) -> Chains:
    """Run each chain for `draws` times `sweeps` sweeps. No argument is changed.

    Each has a row per chain: `words` of F bits, hidden units first; visible `values` with F fraction bits;
    and `clamped`, which is true for the visible units that keep their value.
    """
    (n_hidden, n_visible), one = state.weights.shape, 2**arithmetic.probability_bits
    words, values = _raw("words", words, n_hidden + n_visible, one - 1), _raw("values", values, n_visible, one)
    clamped = _raw("clamped", clamped, n_visible, 1).astype(np.bool_)
    if not len(words) == len(values) == len(clamped):
        raise InputError("words, values and clamped must each have one row per chain")
    sweeps = whole_number("sweeps", sweeps, 1, MAX_SWEEPS)
    shape = len(words), whole_number("draws", draws, 1, MAX_SWEEPS), n_visible
    out = Chains(np.empty(shape, np.int32), np.empty(shape, np.int32), words)
    room = max(min(len(words), _CHAINS_AT_ONCE), 1), _sum_type(arithmetic, state)
    layers = _layer(state.hidden_bias, state.weights, *room), _layer(state.visible_bias, state.weights.T, *room)
    _sweep(*layers, values, clamped, sweeps, out, arithmetic.table.entries, arithmetic.constants)
    return out
