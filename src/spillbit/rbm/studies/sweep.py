"""`sweep`: one RBM for each format, entropy source and seed, trained in parallel."""

import itertools
import os
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from spillbit.errors import InputError
from spillbit.files.cache import cache_folder
from spillbit.files.dataset import Dataset
from spillbit.fixed.format import QFormat
from spillbit.integers import ceil_div
from spillbit.progress import Progress, ignore
from spillbit.ranges import whole_number
from spillbit.rbm.estimators.classifier import labels_of
from spillbit.rbm.estimators.inputs import samples_for
from spillbit.rbm.estimators.public import RBM, RBMClassifier
from spillbit.rbm.model import presets
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.seeds import MAX_SEED
from spillbit.rbm.model.settings import SETTINGS
from spillbit.rbm.studies.sweep_results import BASELINE, METRICS, Refusal, Run, Sweep
from spillbit.rbm.studies.sweep_store import Store

FORMATS = "Q2.2", "Q2.4", "Q2.6", "Q4.6", "Q4.8", "Q4.10", "Q4.12", "Q5.15", "Q14.18"
MAX_RUNS = 10_000
SCORED_SAMPLES = 10_000
_SWEPT = {"weight_format": "formats", "entropy": "entropies", "random_state": "seeds"}

Settings = dict[str, Any]


def memory_bits(parameters: Parameters) -> int:
    """The weights, the biases and the entropy source's state, each at its own width."""
    arithmetic, n_visible, n_hidden = parameters.arithmetic, parameters.n_visible, parameters.n_hidden
    weight_bits = (n_visible + parameters.n_classes) * n_hidden * arithmetic.width(bias=False)
    bias_bits = ((parameters.n_classes or n_visible) + n_hidden) * arithmetic.width(bias=True)
    return weight_bits + bias_bits + parameters.entropy.state_bits(n_hidden, arithmetic.word_bits)


def _estimator(metric: str) -> type[RBM | RBMClassifier]:
    return RBMClassifier if metric == "accuracy" else RBM


def _score(rbm: RBM | RBMClassifier, data: Dataset, metric: str) -> float:
    if metric == rbm.metric:
        return rbm.measure(data)
    if metric == "pseudo_likelihood":
        return float(rbm.score_samples(data).mean())
    return rbm.log_likelihood(data)


def _run(
    place: int, settings: Settings, metric: str, train: Any, test: Any, scales: Any, labels: Any
) -> tuple[int, Run]:
    """The arrays are arguments of their own, so that Dask sends each to a worker once, not once per run."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # `_untrained` has shown them.
        rbm = _estimator(metric)(**settings).fit(Dataset(train, "training data", scales[0]), labels[0])
    score = _score(rbm, Dataset(test, "test data", scales[1], labels=labels[1]), metric)
    format, entropy, seed = (settings[name] for name in _SWEPT)
    return place, Run(
        format, entropy, seed, score, rbm.saturations_, memory_bits(rbm.parameters_), settings["rounding"]
    )


def _listed(name: str, values: Any) -> list[Any]:
    values = values.split(",") if isinstance(values, str) else values
    listed = list(itertools.islice(values, MAX_RUNS + 1)) if isinstance(values, Iterable) else []
    if not listed:
        raise InputError(f"{name} must be a list of at least one; got {values!r}")
    return listed


def _shared(preset: str | None, settings: Settings, metric: str) -> Settings:
    """Every setting, defaults too, so that a run is named alike however its settings were spelled."""
    estimator = _estimator(metric)
    defaults = estimator().get_params()
    if preset and metric == "accuracy":
        raise InputError("a preset does not apply to a classifier")
    for name in settings:
        if name in _SWEPT:
            raise InputError(f"{name} is what a sweep varies: give {_SWEPT[name]} instead")
        if name not in defaults:
            raise InputError(f"{name!r} is not a setting of {estimator.__name__}; it has {', '.join(defaults)}")
    return defaults | presets.preset(preset) | settings | {"verbose": 0}


def _format(text: object) -> str:
    name = str(text).strip().lower()
    return name if name in ("float32", "float64") else str(QFormat.parse(text))


def _combined(shared: Settings, format: str, entropy: str) -> Settings:
    no_formats = (
        {"bias_format": None, "probability_format": None, "rounding": None} if format.startswith("float") else {}
    )
    return shared | no_formats | {"weight_format": format, "entropy": entropy, "random_state": 0}


def _untrained(settings: Settings, metric: str, X: Any, labels: Any) -> RBM | RBMClassifier:
    """Checks the settings against the data, so that no run fails after hours of others."""
    rbm = _estimator(metric)(**settings)
    rbm.iter_fit(X, labels)
    return rbm


def _plan(
    check: Callable[[Settings], object], shared: Settings, formats: Any, entropies: Any, seeds: Any
) -> tuple[list[Settings], list[Refusal]]:
    formats = [_format(format) for format in _listed("formats", formats)]
    entropies = [SETTINGS["entropy"].check("entropy", entropy) for entropy in _listed("entropies", entropies)]
    seeds = range(whole_number("seeds", seeds, 1, MAX_RUNS)) if isinstance(seeds, Integral) else seeds
    seeds = dict.fromkeys(whole_number("a seed", seed, 0, MAX_SEED) for seed in _listed("seeds", seeds))
    roundings = [None] if shared["rounding"] is None else _listed("rounding", shared["rounding"])
    roundings = [SETTINGS["rounding"].check("rounding", each) for each in roundings]
    if (len(formats) * len(entropies) * len(roundings) + 1) * len(seeds) > MAX_RUNS:
        raise InputError(f"a sweep has at most {MAX_RUNS:,} runs: give fewer formats, entropy sources or seeds")
    asked = dict.fromkeys(
        (format, entropy, None if format.startswith("float") else rounding)
        for entropy, rounding, format in itertools.product(entropies, roundings, formats)
    )
    plan, refusals = [], []
    for format, entropy, rounding in {(*BASELINE, None): None} | asked:
        settings = _combined(shared | {"rounding": rounding}, format, entropy)
        try:
            check(settings)
        except InputError as error:
            refusals.append(
                Refusal(format, entropy, f"with {rounding} rounding, {error}" if len(roundings) > 1 else str(error))
            )
        else:
            plan += [settings | {"random_state": seed} for seed in seeds]
    if len(refusals) == len(asked):
        raise InputError(refusals[-1].reason)
    return plan, refusals


def _inputs(rbm: RBM | RBMClassifier, metric: str, X: Any, test: Any, labels: Any, test_labels: Any) -> tuple[Any, ...]:
    """What `_run` takes after the metric."""
    training = samples_for(rbm, X)
    if (rbm.metric == "squared_error") != (metric == "squared_error"):
        raise InputError("the metric is squared_error with visible='gaussian', and only then")
    scored = training if test is None else samples_for(rbm, test)
    scales = float(training.scale), float(scored.scale)
    if rbm.kind != "classifier":
        every = ceil_div(len(training), SCORED_SAMPLES) if test is None else 1
        return training.values, scored.values[::every], scales, (None, None)
    kept_scales = scales if rbm.input_ranges_ is None else (None, None)
    labels = labels_of(X, labels, len(training))
    if test is not None:
        rbm.score(test, test_labels)
        return training.values, scored.values, kept_scales, (labels, labels_of(test, test_labels, len(scored)))
    # A classifier knows its training rows by heart, in any format.
    held, learned = np.split(np.random.RandomState(0).permutation(len(labels)), [ceil_div(len(labels), 5)])
    return training.values[learned], training.values[held], kept_scales, (labels[learned], labels[held])


def sweep(
    X: Any,
    *,
    test: Any = None,
    labels: Any = None,
    test_labels: Any = None,
    formats: str | Iterable[str] = FORMATS,
    entropies: str | Iterable[str] = ("spill",),
    seeds: int | Iterable[int] = 3,
    metric: str = "cross_entropy",
    tolerance: float = 0.02,
    n_jobs: int | None = None,
    folder: str | os.PathLike[str] | None = None,
    resume: bool = True,
    progress: Progress = ignore,
    preset: str | None = None,
    **settings: Any,
) -> Sweep:
    """Train an RBM in each format, with each entropy source and seed, and compare it with float64 and a PRNG.

    Parameters
    ----------
    X : array or Dataset
        The data to learn.
    test : array or Dataset, optional
        The data to score on. By default, up to 10,000 rows spread over `X`; for accuracy, a fifth is held out.
    labels, test_labels : array, optional
        For accuracy. By default, those of the data sets.
    formats, entropies : list of str
        The weight formats and entropy sources to try.
    seeds : int or list of int, default=3
        The seeds, or how many, counting from 0.
    metric : "cross_entropy", "pseudo_likelihood", "log_likelihood", "squared_error" or "accuracy"
        For accuracy, the model is an `RBMClassifier`.
    tolerance : float, default=0.02
        The share by which a format's mean score may be worse than the baseline's.
    n_jobs : int, optional
        As in joblib, whose `parallel_config` also chooses where the runs go.
    folder : path, optional
        Where each run is kept as it ends. By default, in spillbit's cache.
    resume : bool, default=True
        Whether to take the runs that are there already, if their data, settings and code were the same.
    progress : callable, optional
        Called with the runs done and the runs in all.
    preset, **settings
        For the model, and the same in every run. Only `rounding` may be a list, to try each.

    Returns
    -------
    Sweep
        It prints as a table. `narrowest` has each entropy source's narrowest format within the tolerance.

    Examples
    --------
    >>> import spillbit
    >>> digits = spillbit.load_dataset("digits")
    >>> result = spillbit.sweep(digits, formats=["Q4.12", "Q14.18"], seeds=1, n_components=8, tolerance=0.1)
    >>> result.narrowest["spill"].weight_format
    'Q4.12'
    """
    if (metric := str(metric).replace("-", "_")) not in METRICS:
        raise InputError(f"metric must be one of {', '.join(METRICS)}; got {metric!r}")
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < 1:
        raise InputError(f"tolerance is a share, from 0 to below 1 (0.02 is 2%); got {tolerance!r}")
    if n_jobs == 0:
        raise InputError("n_jobs cannot be 0; -1 takes every core")
    if metric != "accuracy" and (labels is not None or test_labels is not None):
        raise InputError("labels apply only to the metric accuracy")
    shared, untrained = _shared(preset, settings, metric), partial(_untrained, metric=metric, X=X, labels=labels)
    inputs = metric, *_inputs(untrained(_combined(shared, *BASELINE)), metric, X, test, labels, test_labels)
    plan, refusals = _plan(untrained, shared, formats, entropies, seeds)
    store = Store(cache_folder("sweep") if folder is None else Path(folder), inputs)

    runs = [store.get(each) if resume else None for each in plan]
    waiting = [place for place, run in enumerate(runs) if run is None]
    reused = len(plan) - len(waiting)
    progress(reused, len(plan))
    if waiting:
        # Results are written here, not by the workers, so a cluster needs no shared disk.
        workers = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        jobs = (delayed(_run)(place, plan[place], *inputs) for place in waiting)
        for done, (place, run) in enumerate(workers(jobs), reused + 1):
            store.put(plan[place], run)
            runs[place] = run
            progress(done, len(plan))
    return Sweep(tuple(filter(None, runs)), metric, float(tolerance), reused, tuple(refusals))
