"""Fitting a detector to normal data: its units, offsets, gains and decorrelation, its weights, and its threshold."""

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np

from spillbit.integers import ceil_div
from spillbit.rbm.learning import detector, detector_fixed, online
from spillbit.rbm.learning.online_fixed import Raw
from spillbit.rbm.model.arithmetic import Floats
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.seeds import Purpose, seeded
from spillbit.rbm.model.state import LEVEL, THRESHOLD
from spillbit.rbm.model.watch import (
    GAIN_WIDTH,
    HEADROOM_BITS,
    MIXING_BITS,
    READING_BITS,
    SMOOTHING_BITS,
    AlarmConstants,
    threshold_width,
)

_STANDARDISED, _DECORRELATED = 2.0, 1.25
"""The deviations of a column's two visible units. The first finds far values, and the second broken correlations."""
_LEAST_SHRINKAGE, _SHRINKAGE = 0.002, 0.1
"""The correlations are shrunk by the first, and by the second for each column per row, since few rows fake them."""
_SAMPLES = 40_000
"""A fit sees about so many, unless it is given epochs. More rows would add time, and hardly any quality."""
_RATES = 8, 8, 8, 4, 2, 1
"""Factors on the rate, for equal parts of a fit."""
_INITIAL_DEVIATION = 0.1
_FOLDS, _BLOCKS = 5, 20
_WHOLE_LIMIT = 2**22
_STEP_SHARE = 2**-5
"""Other columns count in about this share of their deviation."""
_CONSTANT_BELOW, _CONSTANT_DEVIATION = 1e-9, 2**-12
"""Shares of a column's mean: below the first it is constant, and then it gets the second for a deviation."""


def units_of(values: Floats) -> Floats:
    """Each column's origin and step. A column of a sensor's own integers has 0 and 1."""
    size = np.abs(values).max(axis=0).clip(np.finfo(float).tiny)  # Squares of the values themselves might overflow.
    means, deviations = (values / size).mean(axis=0) * size, (values / size).std(axis=0) * size
    deviations = np.where(deviations > _CONSTANT_BELOW * size, deviations, _CONSTANT_DEVIATION * size)
    whole = (values == np.rint(values)).all(axis=0) & (size < _WHOLE_LIMIT)
    steps = np.ldexp(_STEP_SHARE, np.frexp(deviations.clip(1e-300))[1])
    return np.array([np.where(whole, 0, np.rint(means / steps) * steps), np.where(whole, 1, steps)])


def _front(readings: Raw) -> dict[str, Raw]:
    """The offsets, the gains and the mixing matrix."""
    (n_rows, n_columns), means = readings.shape, readings.mean(axis=0)
    deviations = readings.std(axis=0).clip(2 ** (READING_BITS - HEADROOM_BITS))
    shifts = np.frexp(deviations)[1] - 1 + HEADROOM_BITS - READING_BITS
    factors = np.rint(_STANDARDISED * 4**READING_BITS / np.ldexp(deviations, HEADROOM_BITS - shifts)).astype(np.int32)
    standardised = (readings - means) / deviations
    shrinkage = min(_LEAST_SHRINKAGE + _SHRINKAGE * n_columns / n_rows, 1)
    correlations = (1 - shrinkage) * (standardised.T @ standardised) / n_rows
    np.fill_diagonal(correlations, 1)
    variances, axes = np.linalg.eigh(correlations)
    # Of all ways to whiten, this one keeps each result closest to its own column, which can then be blamed.
    mixing = _DECORRELATED / _STANDARDISED * (axes / np.sqrt(variances)) @ axes.T
    raw = {"offsets": means, "gains": factors | shifts << GAIN_WIDTH, "mixing": mixing * 2**MIXING_BITS}
    return {name: np.rint(values).astype(np.int32) for name, values in raw.items()}


def _trained(parameters: Parameters, readings: Raw, seed: int, epochs: int | None) -> Model:
    """A model with all but its threshold."""
    model, arithmetic = Model.start(parameters, seed, None), parameters.arithmetic.fixed("detector")
    state, random = model.state, seeded(seed, Purpose.SHUFFLE)
    state.weights[...] = arithmetic.store(random.normal(0, _INITIAL_DEVIATION, state.weights.shape), bias=False)
    if epochs is None and len(readings) > _SAMPLES:
        readings = readings[np.sort(random.choice(len(readings), _SAMPLES, replace=False))]
    state.extras |= _front(readings)
    rows = detector_fixed.visible_values(detector.arrays_of(state), readings, arithmetic.constants)
    model.epochs = ceil_div(_SAMPLES, len(rows)) if epochs is None else epochs
    total, size, order = model.epochs * len(rows), parameters.chunk_rows, np.empty(0, np.intp)
    for part, factor in enumerate(_RATES, 1):
        faster = replace(parameters, arithmetic=replace(arithmetic, learning_rate=arithmetic.learning_rate * factor))
        while (count := min(total * part // len(_RATES) - state.steps, size)) > 0:
            if len(order) < count:
                order = np.concatenate(
                    [order, *(random.permutation(len(rows)) for _ in range(ceil_div(count, len(rows))))]
                )
            online.learn(faster, state, rows[order[:count]])
            order = order[count:]
    return model


def fitted(parameters: Parameters, readings: Raw, seed: int, epochs: int | None, margin: float) -> Model:
    """The threshold comes from each row's score by a model that was fitted without it and its neighbours."""
    assert parameters.alarm is not None
    unsmoothed = replace(parameters, alarm=parameters.alarm._replace(smoothing=1))
    folds = np.arange(len(readings)) * min(_BLOCKS, len(readings)) // len(readings) % _FOLDS
    scores = np.empty(len(readings))
    for fold in np.unique(folds):
        state = _trained(parameters, readings[folds != fold], seed, epochs).state
        verdicts = detector.observe(unsmoothed, state, readings[folds == fold], state.extras["watch"])
        scores[folds == fold] = verdicts[:, detector_fixed.SCORE]
    level, weight = scores.mean(), AlarmConstants.of(parameters.alarm).weight / 2**SMOOTHING_BITS
    if weight < 1:
        levels = accumulate(scores.tolist(), lambda old, score: weight * score + (1 - weight) * old, initial=level)
        scores = np.fromiter(levels, float)[1:]
    rank = min(math.ceil((len(scores) + 1) * (1 - parameters.alarm.false_alarm_rate)), len(scores))
    threshold = min(np.partition(scores, rank - 1)[rank - 1] * margin, 2 ** threshold_width(parameters.n_visible) - 1)
    model = _trained(parameters, readings, seed, epochs)
    model.state.extras["watch"][[THRESHOLD, LEVEL]] = math.ceil(threshold), round(level)
    return model
