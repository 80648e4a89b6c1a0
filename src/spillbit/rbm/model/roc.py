"""Two scores of `sklearn.metrics`, with the same bits. Importing that takes longer than scoring a detector."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def roc_auc_score(truth: NDArray[np.bool_], scores: NDArray[Any]) -> np.float64:
    """The area under the ROC curve. `truth` must have both values."""
    order = np.argsort(-scores)
    last_of_ties = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
    hits = np.cumsum(truth[order])[last_of_ties]
    false_alarms = last_of_ties + 1 - hits
    corners = np.ones(len(hits), bool)
    corners[1:-1] = (np.diff(hits, 2) != 0) | (np.diff(false_alarms, 2) != 0)
    hit_rates, false_alarm_rates = (np.append(0, counts[corners]) / counts[-1] for counts in (hits, false_alarms))
    return np.float64(np.trapezoid(hit_rates, false_alarm_rates))


def f1_score(truth: NDArray[np.bool_], alarms: NDArray[np.bool_]) -> np.float64:
    """The harmonic mean of precision and recall. `truth` must have a true value."""
    return np.float64(2 * (truth & alarms).sum() / (truth.sum() + alarms.sum()))
