"""The log-likelihood of data: exact where a layer is small, and otherwise estimated, with its error."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spillbit.errors import InputError
from spillbit.progress import Progress
from spillbit.ranges import whole_number
from spillbit.rbm.scoring.scores import Distribution, Floats

METHODS = ("auto", "exact", "ais")
CHAINS, STEPS = 100, 10_000
_MAX_CHAIN_VALUES = 2**27
_TRUSTED_SHARE = 0.1
_BOUND_DRAWS = 10_000
"""The fewest samples of the hidden layers that a bound is estimated from, over all rows together."""


@dataclass(frozen=True)
class Likelihood:
    """In nats. `error` is one standard error of `mean`, and 0 if that is exact.

    `method` is "exact", "ais", or "monte-carlo" for a sampled bound with an exact `log_partition`. A `bound` lies below
    the true likelihood. `effective_chains` says how many of the annealing chains carry the estimate.
    """

    mean: float
    log_partition: float
    error: float = 0.0
    method: str = "exact"
    chains: int | None = None
    steps: int | None = None
    effective_chains: float | None = None
    bound: bool = False

    def __float__(self) -> float:
        return self.mean

    def __str__(self) -> str:
        figure = f"{'at least ' if self.bound else ''}{self.mean:.2f}"
        if self.method == "exact":
            return f"{figure} (exact)"
        if self.method == "monte-carlo":
            return f"{figure} +/- {self.error:.2f} (Monte Carlo)"
        return f"{figure} +/- {self.error:.2f} (AIS, {self.chains:,} chains of {self.steps:,} steps)"


def _mean_unnormalised(model: Distribution, chunks: Iterable[Floats], count: int, seed: int) -> tuple[float, float]:
    """The mean log probability of `count` rows plus the log partition function, and its standard error."""
    random, total, variance = np.random.default_rng([seed, 1]), 0.0, 0.0
    # A stack samples its hidden layers. Two draws for each row tell that noise from the differences between rows.
    draws = 1 if model.top is model else max(math.ceil(_BOUND_DRAWS / count), 2)
    for chunk in chunks:
        binary = (chunk > 0.5).astype(np.float64)
        values = np.array([model.unnormalised(binary, random) for _ in range(draws)])
        total += float(values.mean(axis=0).sum())
        if draws > 1:
            variance += float(values.var(axis=0, ddof=1).sum()) / draws
    return total / count, math.sqrt(variance) / count


def likelihood(
    model: Distribution,
    chunks: Iterable[Floats],
    count: int,
    progress: Progress,
    *,
    method: str,
    chains: int,
    steps: int,
    seed: int,
) -> Likelihood:
    """The mean over `count` rows, which come in `chunks`."""
    # Both bring SciPy, which training need not wait for.
    from spillbit.rbm.scoring.annealing import estimate_log_partition
    from spillbit.rbm.scoring.partition import MAX_EXACT_UNITS, exact_log_partition

    distribution, bound = model.top, model.top is not model
    smaller, larger = sorted(distribution.weights.shape)
    if str(method).lower() not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    chains = whole_number("chains", chains, 2, max(_MAX_CHAIN_VALUES // larger, CHAINS))
    steps, seed = whole_number("steps", steps, 1, 10**8), whole_number("random_state", seed, 0, 2**64 - 1)
    if method.lower() == "exact" and smaller > MAX_EXACT_UNITS:
        raise InputError(
            f"the exact likelihood needs a layer of at most {MAX_EXACT_UNITS} units; the smaller has {smaller:,}"
        )

    unnormalised, noise = _mean_unnormalised(model, chunks, count, seed)
    if method.lower() != "ais" and smaller <= MAX_EXACT_UNITS:
        log_partition = exact_log_partition(distribution, progress)
        method = "monte-carlo" if bound else "exact"
        return Likelihood(unnormalised - log_partition, log_partition, noise, method, bound=bound)

    log_partition, error, effective = estimate_log_partition(distribution, chains, steps, seed, progress)
    if effective < max(_TRUSTED_SHARE * chains, 1.5):
        warnings.warn(
            f"only {effective:.1f} of the {chains} annealing chains carry the estimate, so the likelihood may be too "
            "high by more than its error says. More steps would help.",
            stacklevel=3,
        )
    error = math.hypot(error, noise)
    return Likelihood(unnormalised - log_partition, log_partition, error, "ais", chains, steps, effective, bound)
