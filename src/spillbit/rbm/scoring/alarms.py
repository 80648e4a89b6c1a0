"""How well a detector's scores and alarms match the truth."""

import numpy as np
from numpy.typing import NDArray

from spillbit.rbm.model.arithmetic import Floats
from spillbit.rbm.model.roc import f1_score, roc_auc_score


def alarm_scores(scores: Floats, alarms: NDArray[np.bool_], abnormal: NDArray[np.bool_] | None) -> dict[str, float]:
    """Those that the labels allow: some need rows of both kinds."""
    result = {"alarm_rate": alarms.mean()}
    if abnormal is not None:
        if abnormal.any() and not abnormal.all():
            result |= {"roc_auc": roc_auc_score(abnormal, scores), "f1": f1_score(abnormal, alarms)}
        if not abnormal.all():
            result["false_alarm_rate"] = alarms[~abnormal].mean()
        if abnormal.any():
            result["missed_rate"] = 1 - alarms[abnormal].mean()
    return {name: float(value) for name, value in result.items()}
