"""Drawing samples from a model, free or with some visible units clamped, with the sampler of `sampler.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.progress import Progress
from spillbit.ranges import is_mask, whole_number
from spillbit.rbm.learning.online import infer_raw
from spillbit.rbm.model.arithmetic import FixedArithmetic, Floats
from spillbit.rbm.model.logistic import expit
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.samples import Samples
from spillbit.rbm.model.seeds import Purpose, seeded
from spillbit.rbm.model.state import LEARNED, State
from spillbit.rbm.sampling.sampler import MAX_SWEEPS, Chains, run_chains

Mask = NDArray[np.bool_]

SWEEPS = 1000
MAX_VALUES = 2**26
_WORK_PER_CALL = 2**30
"""Weights that the kernel may visit before Ctrl-C and the progress bar get their turn."""


class Draws(NamedTuple):
    """A row for each chain. Clamped units have their own value in both."""

    states: Floats
    probabilities: Floats


def clamp_mask(clamped: Any, shape: tuple[int, int]) -> Mask:
    """From truth values for the visible units, one row or one for each chain, or from a list of their numbers."""
    given = np.asarray(clamped)
    numbers = given.ndim == 1 and (given.dtype.kind in "iu" or not given.size)
    if numbers and not is_mask(given.tolist(), shape[1]):
        if given.size and not 0 <= given.min() <= given.max() < shape[1]:
            raise InputError(f"clamped names units from {given.min()} to {given.max()}, but there are {shape[1]}")
        given = np.isin(np.arange(shape[1]), given)
    if given.shape not in (shape, shape[1:], (1, shape[1])) or not np.isin(given, (0, 1)).all():
        raise InputError(
            f"clamped must be the numbers of units, or truth values of shape {shape[1:]} or {shape}; "
            f"got {given.dtype} {given.shape}"
        )
    return np.broadcast_to(given.astype(np.bool_), shape)


@dataclass(frozen=True)
class Sampler:
    """A model in the fixed point that its chains run in."""

    arithmetic: FixedArithmetic
    state: State
    chains: Callable[..., Chains] = run_chains
    """What runs the chains: the kernel, or a device."""

    @classmethod
    def of(cls, model: Model, chains: Callable[..., Chains] = run_chains) -> Self:
        """A float model is rounded to 18 fraction bits."""
        own, state = model.parameters.arithmetic, model.state
        arithmetic = own.for_sampling(state.weights, np.concatenate([state.visible_bias, state.hidden_bias]))
        if arithmetic is not own:
            arithmetic.check_sums(*state.weights.T.shape)
            rounded = {
                name: arithmetic.store(model.values(name).astype(float), bias=name != "weights") for name in LEARNED
            }
            state = State(rounded["weights"], rounded["visible_bias"], rounded["hidden_bias"], state.entropy)
        return cls(arithmetic, state, chains)

    def starts(self, count: int, seed: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The raw words and the noise that a seed stands for. A chain's do not depend on how many others there are."""
        (n_hidden, n_visible), one = self.state.weights.shape, 2**self.arithmetic.probability_bits
        count = whole_number("the number of samples", count, 1, MAX_VALUES // (n_hidden + n_visible))
        random = seeded(seed, Purpose.SAMPLING)
        words, noise = np.split(
            random.randint(0, one, (count, n_hidden + 2 * n_visible), dtype=np.int32), [-n_visible], 1
        )
        return words, (noise < one * expit(self.state.visible_bias * self.arithmetic.bias.step)) * one

    def descend(self, hidden: Floats, seed: int) -> Draws:
        """The visible states and probabilities for given hidden states: half a sweep with the layers swapped."""
        state, arithmetic = self.state, self.arithmetic
        arithmetic.check_sums(*state.weights.shape)
        flipped = Sampler(arithmetic, State(state.weights.T, state.hidden_bias, state.visible_bias, state.entropy))
        words, encoded = flipped.starts(len(hidden), seed)[0], Samples(hidden).encoded(arithmetic)
        words = run_chains(arithmetic, flipped.state, words, encoded[:, : hidden.shape[1]], hidden >= 0, 1).words
        p = infer_raw(arithmetic, flipped.state, encoded)
        return Draws((words[:, : p.shape[1]] < p).astype(np.float64), p / arithmetic.input_scale)

    def generate(self, count: int, sweeps: int, seed: int, progress: Progress) -> Draws:
        """Free chains from noise."""
        words, noise = self.starts(count, seed)
        return self._run(words, noise, np.zeros(noise.shape, np.bool_), sweeps, progress)

    def complete(self, rows: Floats, clamped: Mask | None, sweeps: int, seed: int, progress: Progress) -> Draws:
        """Free chains from `rows`, or with `clamped`, chains from those units of them and noise in the others."""
        words, noise = self.starts(len(rows), seed)
        values = Samples(rows).encoded(self.arithmetic)[:, : rows.shape[1]]
        if clamped is None:
            return self._run(words, values, np.zeros(noise.shape, np.bool_), sweeps, progress)
        return self._run(words, np.where(clamped, values, noise), clamped, sweeps, progress)

    def _run(self, words: NDArray[Any], values: NDArray[Any], clamped: Mask, sweeps: int, progress: Progress) -> Draws:
        sweeps, one = whole_number("sweeps", sweeps, 1, MAX_SWEEPS), self.arithmetic.input_scale
        stride = max(_WORK_PER_CALL // (len(words) * (self.state.weights.size + 1000)), 1)
        for done in range(0, sweeps, stride):
            chains = self.chains(self.arithmetic, self.state, words, values, clamped, min(stride, sweeps - done))
            words, values = chains.words, chains.values[:, 0]
            progress(min(done + stride, sweeps), sweeps)
        return Draws(values / one, np.where(clamped, values, chains.probabilities[:, 0]) / one)
