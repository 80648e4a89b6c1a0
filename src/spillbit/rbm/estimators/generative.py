"""What `RBM` and `DBN` share. Both are treated as a stack of `layers_`, of which an RBM has one."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spillbit.progress import Progress, ignore
from spillbit.rbm.estimators.base import Estimator
from spillbit.rbm.estimators.drawing import draw
from spillbit.rbm.estimators.inputs import samples_for
from spillbit.rbm.model.arithmetic import Floats
from spillbit.rbm.model.presets import preset
from spillbit.rbm.model.settings import Settings
from spillbit.rbm.sampling.generation import SWEEPS
from spillbit.rbm.scoring.likelihood import CHAINS, STEPS, Likelihood, likelihood
from spillbit.rbm.scoring.scores import Distribution, distribution_of

_SCORING_SEED = 0


class Generative(Settings, Estimator):
    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> Self:
        """A model with named settings: "generative" (for the likelihood), "features", or "hori" (the thesis's)."""
        return cls(**preset(name) | overrides)

    def reconstruct(self, X: Any) -> Floats:
        """Visible probabilities after sampling the hidden layer once."""
        return self._scored(X, Distribution.reconstruct)

    def cross_entropy(self, X: Any) -> float:
        """Mean nats per sample between `X`, thresholded at one half, and its reconstruction."""
        return float(self._scored(X, Distribution.cross_entropy).mean())

    def score(self, X: Any, y: object = None) -> float:
        """Minus `measure`, so that a search with no `scoring` finds the best reconstruction."""
        return -self.measure(X)

    def log_likelihood(self, X: Any, **options: Any) -> float:
        """The `mean` of `likelihood`."""
        return self.likelihood(X, **options).mean

    def likelihood(
        self,
        X: Any,
        *,
        method: str = "auto",
        chains: int = CHAINS,
        steps: int = STEPS,
        random_state: int = _SCORING_SEED,
        progress: Progress = ignore,
    ) -> Likelihood:
        """The mean log-likelihood of `X` thresholded at one half, with its error. For a stack, a lower bound.

        Parameters
        ----------
        method : "auto", "exact" or "ais"
            "exact" needs a layer of at most 25 units. "ais" is annealed importance sampling.
        chains, steps, random_state : int
            The number of annealing chains, the steps of each, and their seed.
        progress : callable
            Called with the work done and the work in all.
        """
        options: dict[str, Any] = {"method": method, "chains": chains, "steps": steps, "seed": random_state}
        samples = samples_for(self, X)
        return likelihood(self._distribution(), samples.chunks(self._chunk_rows), len(samples), progress, **options)

    def sample(
        self,
        n_samples: int | None = None,
        *,
        start: Any = None,
        clamped: Any = None,
        sweeps: int = SWEEPS,
        probabilities: bool = False,
        random_state: int | None = None,
        progress: Progress = ignore,
    ) -> Floats:
        """The visible states of Gibbs chains, in [0, 1]. It needs no random number generator.

        Parameters
        ----------
        n_samples : int, optional
            The number of chains. By default, one for each row of `start`, or else one.
        start : array, optional
            The rows that the chains start from, in place of noise. Any NaN in them is filled in.
        clamped : mask, or list of unit numbers, optional
            The units that keep their value from `start`. The others are erased and filled in.
        sweeps : int
            How often each chain samples both layers.
        probabilities : bool
            Give the probabilities of the last sweep instead of the states.
        random_state : int, optional
            The seed. By default, the model's.
        progress : callable
            Called with the work done and the work in all.
        """
        self.layers_[0].parameters_.check_bernoulli("sampling")
        draws = draw(self, n_samples, start, clamped, sweeps, random_state, progress)
        return draws.probabilities if probabilities else draws.states

    @property
    def _chunk_rows(self) -> int:
        return min(layer.parameters_.chunk_rows for layer in self.layers_)

    def _distribution(self) -> Distribution:
        self.layers_[0].parameters_.check_bernoulli("cross-entropy, likelihood or sampling")
        return distribution_of([layer.model_ for layer in self.layers_])

    def _scored(
        self, X: Any, score: Callable[..., NDArray[Any]], random: np.random.RandomState | None = None
    ) -> NDArray[Any]:
        """A method of `Distribution`, on a few rows at a time."""
        samples, size, distribution = samples_for(self, X), self._chunk_rows, self._distribution()
        random = random or np.random.RandomState(_SCORING_SEED)
        for index, chunk in enumerate(samples.chunks(size)):
            part = score(distribution, chunk, random)
            if index == 0:
                result = np.empty((len(samples), *part.shape[1:]), part.dtype)
            result[index * size : index * size + len(part)] = part
        return result
