"""Scores of an RBM. They use float64 and a PRNG, so that every format and entropy source is judged alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from spillbit.rbm.model.arithmetic import Floats
from spillbit.rbm.model.logistic import expit
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.state import LEARNED

_FLIPS = 8


def softplus(x: Floats) -> Floats:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _negative_log_probability(logits: Floats, states: Floats) -> Floats:
    """Minus the log probability of each row of independent units."""
    return softplus(logits * (1 - 2 * states)).sum(axis=1)


@dataclass(frozen=True)
class Distribution:
    """The distribution that weights (one row per hidden unit) and biases define.

    `means` are those of the training data, if they are known. They only help to estimate the partition function.
    """

    weights: Floats
    visible_bias: Floats
    hidden_bias: Floats
    means: Floats | None = field(default=None, kw_only=True)

    def free_energy(self, visible: Floats) -> Floats:
        return -visible @ self.visible_bias - softplus(visible @ self.weights.T + self.hidden_bias).sum(axis=1)

    @property
    def top(self) -> Distribution:
        """The layer whose partition function normalises this distribution."""
        return self

    def unnormalised(self, visible: Floats, random: np.random.Generator) -> Floats:
        """Each sample's log probability plus the log partition function."""
        return -self.free_energy(visible)

    def _reconstruction_logits(self, visible: Floats, random: np.random.RandomState) -> Floats:
        probabilities = expit(visible @ self.weights.T + self.hidden_bias)
        hidden = random.random_sample(probabilities.shape) < probabilities
        return hidden.astype(np.float64) @ self.weights + self.visible_bias

    def reconstruct(self, visible: Floats, random: np.random.RandomState) -> Floats:
        """Visible probabilities after sampling the hidden layer once."""
        return expit(self._reconstruction_logits(visible, random))

    def sample(self, visible: Floats, random: np.random.RandomState) -> NDArray[np.bool_]:
        """Visible states after one Gibbs step."""
        return self.reconstruct(visible, random) > random.random_sample(visible.shape)

    def cross_entropy(self, visible: Floats, random: np.random.RandomState) -> Floats:
        """Nats per sample between inputs, thresholded at one half, and their reconstruction."""
        binary = (visible > 0.5).astype(np.float64)
        return _negative_log_probability(self._reconstruction_logits(binary, random), binary)

    def pseudo_likelihood(self, visible: Floats, random: np.random.RandomState) -> Floats:
        """Log pseudo-likelihood per sample, from up to `_FLIPS` features, each flipped in turn.

        A hash of the row chooses them, so that its score depends on no other row.
        """
        rows, n_visible = np.arange(len(visible)), visible.shape[1]
        fixed = np.random.RandomState(0)
        multipliers, order = fixed.randint(2**20, size=n_visible), fixed.permutation(n_visible)
        first = (np.rint(visible * 255) @ multipliers).astype(np.int64)
        activations = visible @ self.weights.T + self.hidden_bias
        before, flips, total = softplus(activations).sum(axis=1), min(_FLIPS, n_visible), np.zeros(len(visible))
        for flip in range(flips):
            feature = order[(first + flip) % n_visible]
            change = 1 - 2 * visible[rows, feature]
            after = softplus(activations + change[:, None] * self.weights.T[feature]).sum(axis=1)
            total += softplus(change * self.visible_bias[feature] + after - before)
        return -n_visible / flips * total


@dataclass(frozen=True)
class Stack(Distribution):
    """A directed layer under the distribution `above`."""

    above: Distribution

    @property
    def top(self) -> Distribution:
        return self.above.top

    def unnormalised(self, visible: Floats, random: np.random.Generator) -> Floats:
        """An unbiased estimate of the variational bound, from one sample of the hidden layer."""
        upward = visible @ self.weights.T + self.hidden_bias
        hidden = (random.random(upward.shape) < expit(upward)).astype(np.float64)
        downward = hidden @ self.weights + self.visible_bias
        return (
            self.above.unnormalised(hidden, random)
            - _negative_log_probability(downward, visible)
            + _negative_log_probability(upward, hidden)
        )

    def _reconstruction_logits(self, visible: Floats, random: np.random.RandomState) -> Floats:
        hidden = self.above.reconstruct(expit(visible @ self.weights.T + self.hidden_bias), random)
        return hidden @ self.weights + self.visible_bias


def distribution_of(models: Sequence[Model]) -> Distribution:
    """Of one RBM, or of a stack of them from the data upwards."""
    bottom, *above = models
    weights, visible_bias, hidden_bias = (bottom.values(name).astype(np.float64, copy=False) for name in LEARNED)
    if above:
        return Stack(weights, visible_bias, hidden_bias, distribution_of(above))
    return Distribution(weights, visible_bias, hidden_bias, means=bottom.means)
