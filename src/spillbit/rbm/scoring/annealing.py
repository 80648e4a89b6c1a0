"""The partition function by annealed importance sampling (Salakhutdinov and Murray 2008).

The result depends on the model alone. The chains start from independent units with the means of its training data,
which the model keeps, or else with those of short Gibbs chains.

Contrastive divergence often leaves a narrow peak far from the data that holds nearly all the probability. Chains that
start elsewhere never find it, and agree closely on a figure that is tens of nats off. So peaks are searched for
separately, and each one that could matter gets chains of its own.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, expit, logit, logsumexp, softmax

from spillbit.kernels import simd
from spillbit.kernels.jit import inline, kernel, uncounted
from spillbit.kernels.products import ANY_LENGTH, add_product, matrix
from spillbit.progress import Progress
from spillbit.rbm.learning.batch.activation import SERIES, exp_below_zero
from spillbit.rbm.model.state import padded_rows
from spillbit.rbm.scoring.scores import Distribution, Floats, softplus

Singles = NDArray[Any]
"""Float32, whose rounding is far below the estimate's own noise. The weights of the chains add up in float64."""

_SEARCHES, _SEARCH_ROUNDS, _SEARCH_STEPS, _MOST_PEAKS = 128, 6, 25, 3
_NEGLIGIBLE_NATS = 4.0
"""A peak whose lower bound is this far under the estimate gets no chains."""
_CLEARLY_MORE_NATS = 0.4
_CHAINS_AT_ONCE = 50
_GIBBS_CHAINS, _GIBBS_SWEEPS = 512, 10
_SERIES = SERIES[np.dtype(np.float32)]
_ONE, _LARGEST, _WORDS = np.float32(1), np.float32(80), np.float32(2**24)


class Estimate(NamedTuple):
    log_partition: float
    error: float
    effective_chains: float


@inline
def _tail(x: Any) -> Any:
    return exp_below_zero(-min(abs(x), _LARGEST), np.float32, _SERIES)


@inline
def _scrambled(x: Any) -> Any:
    """MurmurHash3's last step, on a vector. Every bit of the result depends on every bit of `x`."""
    x = (x ^ x >> 16 & 0xFFFF) * 0x85EBCA6B
    x = (x ^ x >> 13 & 0x7FFFF) * 0xC2B2AE35
    return x ^ x >> 16 & 0xFFFF


@uncounted
def _fire(activations: Singles, seed: int, words: Singles) -> None:
    """In place. Each call has a random seed of its own, which is cheaper than a generator's word for each unit."""
    for i in range(0, len(activations), simd.WORDS):
        simd.store(words, i, _scrambled(simd.count_from(i) * (seed >> 32 | 1) + seed) & 0xFFFFFF)
    for i in range(len(activations)):
        tail = _tail(activations[i])
        activations[i] = np.float32(words[i]) * (_ONE + tail) < (tail if activations[i] < 0 else _ONE) * _WORDS


@kernel
def _step(
    weights: tuple[Singles, Singles],
    biases: tuple[Singles, Singles, Singles],
    states: tuple[Singles, Singles],
    seeds: NDArray[np.int64],
    before: float,
    beta: float,
    log_weights: Floats,
) -> None:
    """Take every chain from `before` to `beta`. A layer's row holds its sums, and then its states."""
    (up, down), (hidden_bias, base, bias_change), (visible, hidden) = weights, biases, states
    n_hidden, n_visible, early, late = len(hidden_bias), len(base), np.float32(before), np.float32(beta)
    words, ratios = np.empty(max(visible.shape[1], hidden.shape[1]), np.int32), np.empty(n_hidden, np.float32)
    for first in range(0, len(visible), _CHAINS_AT_ONCE):
        lower, upper = visible[first : first + _CHAINS_AT_ONCE], hidden[first : first + _CHAINS_AT_ONCE]
        upper.ravel()[:] = 0
        add_product(lower, up, np.bool_(False), np.int64(ANY_LENGTH), np.int64(0), upper)
        for chain in range(first, first + len(upper)):
            sums = hidden[chain]
            for j in range(n_hidden):  # Softplus is max(x, 0) + log(1 + tail), and the logarithms share one call.
                sums[j] += hidden_bias[j]
                ratios[j] = (_ONE + _tail(late * sums[j])) / (_ONE + _tail(early * sums[j]))
            linear, product = np.float64(sums[n_hidden]), 1.0
            for j in range(n_hidden):
                linear, product = linear + max(sums[j], 0), product * ratios[j]
                if j % 512 == 511:
                    log_weights[chain], product = log_weights[chain] + math.log(product), 1.0
            log_weights[chain] += (beta - before) * linear + math.log(product)
            for j in range(n_hidden):
                sums[j] *= late
            _fire(sums[:n_hidden], seeds[chain, 0], words)
        lower.ravel()[:] = 0
        add_product(upper, down, np.bool_(False), np.int64(ANY_LENGTH), np.int64(0), lower)
        for chain in range(first, first + len(lower)):
            sums = visible[chain]
            for i in range(n_visible):
                sums[i] = base[i] + late * (sums[i] + bias_change[i])
            _fire(sums[:n_visible], seeds[chain, 1], words)


def _anneal(
    distribution: Distribution,
    base_rates: Floats,
    chains: int,
    steps: int,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Floats, Singles]:
    """For each chain, the logarithm of an unbiased estimate of the partition function, and its last visible state.

    The chains start from independent visible units with `base_rates`, and the model is mixed in with a weight, beta,
    that rises from 0 to 1 in equal steps.
    """
    base, weights = logit(base_rates).astype(np.float32), distribution.weights
    biases = distribution.hidden_bias.astype(np.float32), base, (distribution.visible_bias - base).astype(np.float32)
    # The way up has one more column, which sums the visible biases' share.
    both = padded_rows(np.column_stack([weights.T, biases[2]]), np.float32), padded_rows(weights, np.float32)
    log_weights = np.full(chains, softplus(base.astype(np.float64)).sum() + len(weights) * math.log(2))
    visible = padded_rows(random.random((chains, len(base))) < expit(base), np.float32)
    states = visible, matrix(chains, len(weights) + 1, np.float32)
    for step in range(steps):
        seeds = random.bit_generator.random_raw((chains, 2)).view(np.int64)
        _step(both, biases, states, seeds, step / steps, (step + 1) / steps, log_weights)
        progress(step + 1, steps)
    return log_weights, visible[:, : len(base)]


def _base_rates(distribution: Distribution, random: np.random.Generator) -> Floats:
    if distribution.means is not None:
        return distribution.means
    weights, total = distribution.weights, np.zeros(len(distribution.visible_bias))
    hidden = random.random((_GIBBS_CHAINS, len(weights))) < 0.5
    for _ in range(_GIBBS_SWEEPS):
        visible = expit(hidden @ weights + distribution.visible_bias)
        total += visible.mean(axis=0)
        activations = (random.random(visible.shape) < visible) @ weights.T + distribution.hidden_bias
        hidden = random.random(hidden.shape) < expit(activations)
    return np.clip(total / _GIBBS_SWEEPS, 1e-4, 1 - 1e-4)


def _mean_field(distribution: Distribution, visible: Floats) -> tuple[Floats, Floats]:
    """Climb from each row of visible means. Returns the lower bounds on the log partition function, and the means."""
    weights, visible_bias, hidden_bias = distribution.weights, distribution.visible_bias, distribution.hidden_bias
    for _ in range(_SEARCH_STEPS):
        visible = expit(expit(visible @ weights.T + hidden_bias) @ weights + visible_bias)
    return (entr(visible) + entr(1 - visible)).sum(axis=1) - distribution.free_energy(visible), visible


def _peaks(distribution: Distribution, base_rates: Floats, random: np.random.Generator) -> list[tuple[float, Floats]]:
    """Mean-field solutions, the best first: each one's lower bound on the log partition function, and visible means.

    The highest peak is often a blend of many patterns. So later rounds start from blends of earlier solutions.
    """
    weights, shares = distribution.weights, np.linspace(0, 1, _SEARCHES)[:, None]
    hidden = random.random((_SEARCHES, len(weights))) < shares
    starts = [expit(hidden @ weights + distribution.visible_bias), np.minimum(3 * shares[::4] * base_rates, 1)]
    starts.append(shares[::4] ** 2 * np.ones_like(base_rates))
    bounds, visible = _mean_field(distribution, np.concatenate([base_rates[None], *starts]))
    for _ in range(_SEARCH_ROUNDS):
        blends = visible[random.integers(len(visible), size=(3, _SEARCHES))].mean(axis=0)
        more_bounds, more = _mean_field(distribution, np.minimum(blends * (1 + 2 * shares), 1))
        bounds, visible = np.concatenate([bounds, more_bounds]), np.concatenate([visible, more])
    peaks: list[tuple[float, Floats]] = []
    for index in np.argsort(-bounds):
        if len(peaks) < _MOST_PEAKS and all(np.abs(visible[index] - other).max() > 0.5 for _, other in peaks):
            peaks.append((bounds[index], np.clip(visible[index], 1e-4, 1 - 1e-4)))
    return peaks


def _effective(log_weights: Floats) -> float:
    return float(1 / np.square(softmax(log_weights)).sum())


def _nearer(states: Singles, rates: Floats, other_rates: Floats) -> NDArray[np.bool_]:
    """Whether independent units with `rates` make each state more likely than those with `other_rates`."""
    return states @ (logit(rates) - logit(other_rates)) > (np.log1p(-other_rates) - np.log1p(-rates)).sum()


def estimate_log_partition(
    distribution: Distribution, chains: int, steps: int, seed: int, progress: Progress
) -> Estimate:
    """A peak's part of the sum is the states that it makes more likely than the base rates do.

    Chains can miss probability, but hardly invent it. So a part is replaced if the peak's own chains find clearly more.
    """
    random = np.random.default_rng(seed)
    base_rates = _base_rates(distribution, random)
    runs = [_anneal(distribution, base_rates, chains, steps, random, progress)]
    effective = _effective(runs[0][0])  # If these chains fail, a peak's may agree among themselves and still be wrong.
    for bound, rates in _peaks(distribution, base_rates, random):
        log_weights, states = (np.concatenate(each) for each in zip(*runs, strict=True))
        found = logsumexp(np.where(_nearer(states, rates, base_rates), log_weights, -np.inf))
        if bound + math.log(chains) < max(found, logsumexp(log_weights) - _NEGLIGIBLE_NATS):
            continue
        log_weights, states = _anneal(distribution, rates, chains, steps, random, progress)
        log_weights[~_nearer(states, rates, base_rates)] = -np.inf
        if logsumexp(log_weights) > found + _CLEARLY_MORE_NATS:
            for old_weights, old_states in runs:
                old_weights[_nearer(old_states, rates, base_rates)] = -np.inf
            runs.append((log_weights, states))

    log_weights = np.array([log_weights for log_weights, _ in runs])
    weights = np.exp(log_weights - log_weights.max())
    mean = float(weights.sum()) / chains
    return Estimate(
        log_partition=float(log_weights.max()) + math.log(mean),
        error=math.sqrt(weights.var(axis=1, ddof=1).sum() / chains) / mean,
        effective_chains=min(effective, _effective(log_weights)),
    )
