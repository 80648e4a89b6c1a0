"""The functions that spare a command an import give the bits of the library's own."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import special
from sklearn import metrics

from spillbit.rbm.model import logistic, roc


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_expit(dtype):
    x = (np.random.default_rng(0).normal(size=(300, 300)) * np.geomspace(1e-3, 1e3, 300)).astype(dtype)
    x[0, :3] = np.inf, -np.inf, np.nan
    for view in (x, x.T, x[::2, ::-3], x[0], x[:0]):
        assert_array_equal(logistic.expit(view), special.expit(view), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_softmax(dtype):
    scores = np.random.default_rng(0).normal(0, 30, (1000, 13)).astype(dtype)
    assert_array_equal(logistic.log_softmax(scores), special.log_softmax(scores, axis=1), strict=True)


@pytest.mark.parametrize("levels", [1, 2, 10, 10**6])
@pytest.mark.parametrize("count", [2, 3, 50, 5000])
def test_roc_auc_and_f1(levels, count):
    random = np.random.default_rng(count)
    truth = np.append([True, False], random.random(count - 2) < 0.3)
    scores = np.floor((random.random(count) + truth * 0.3) / 1.3 * levels)
    assert roc.roc_auc_score(truth, scores) == metrics.roc_auc_score(truth, scores)
    assert roc.f1_score(truth, scores > levels / 2) == metrics.f1_score(truth, scores > levels / 2)
