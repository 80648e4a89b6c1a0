"""The kernels of Gaussian units and of the detector, against the oracles."""

import numpy as np
import pytest
import tools

from spillbit import RBM, RBMDetector

RANDOM = np.random.RandomState(0)


def specified(model):
    oracle, state, settings = tools.library("oracle", needs="apytypes"), model.state_, model.parameters_.as_dict()
    names = "weight_format", "bias_format", "probability_format", "rounding", "overflow", "visible"
    arrays = state.weights.T, state.visible_bias, state.hidden_bias, state.entropy
    rbm = oracle.RBM(*arrays, rate=model.learning_rate, **{name: settings[name] for name in names})
    rbm.steps, rbm.saturations = state.steps, state.saturations
    return rbm


def assert_equal(state, rbm):
    raw = tools.library("oracle", needs="apytypes").raw
    for ours, theirs in ((state.weights.T, rbm.W), (state.visible_bias, rbm.a), (state.hidden_bias, rbm.b)):
        assert ours.tolist() == raw(theirs).tolist()
    assert (state.steps, state.saturations, state.entropy.tolist()) == (rbm.steps, rbm.saturations, rbm.words)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weight_format": "Q4.12"},
        {"weight_format": "Q4.12", "learning_rate": 3},
        {"weight_format": "Q4.12", "probability_format": "UQ1.14", "rounding": "nearest-even"},
        {"weight_format": "Q2.18", "learning_rate": 0.2, "overflow": "wrap"},
        {"weight_format": "Q2.6", "learning_rate": 0.01},
    ],
    ids=str,
)
def test_gaussian_units_equal_the_oracle(settings):
    X = RANDOM.normal(0, 2.5, (40, 35))
    X[7], X[8] = 7, -9
    model = RBM(4, visible="gaussian", n_iter=0, random_state=0, **settings).fit(X)
    rbm = specified(model)
    for row in X:
        rbm.step(row)
    assert_equal(model.partial_fit(X).state_, rbm)
    assert model.transform(X).tolist() == [rbm.infer(row).tolist() for row in X]
    assert model.transform(X[7:9]).tolist() == model.transform(X)[7:9].tolist()


@pytest.mark.parametrize("settings", [{}, {"smoothing": 5, "hold": 2, "weight_format": "Q3.5"}], ids=str)
@pytest.mark.slow
def test_the_detector_equals_the_oracle(settings):
    X = RANDOM.normal(size=(90, 1)) * [50, 0.002, 3, 0] + RANDOM.normal(size=(90, 4)) * [9, 0.0002, 1, 0] + 900
    model = RBMDetector(5, n_iter=20, false_alarm_rate=0.2, random_state=0, **settings).fit(X)
    arrays, alarm = model.state_.extras, model.parameters_.alarm._asdict()
    own = (arrays[name] for name in ("offsets", "gains", "mixing", "watch"))
    oracle = tools.library("oracle_detector", needs="apytypes").Detector(specified(model), *own, **alarm)
    X[5], X[70, 0] = 1e30, -1e30
    for rows, command in ((X, {}), (X, {"learn": True}), (X[6:60] + 3, {"relearn": True}), (X[:9], {"learn": True})):
        expected = [oracle.step(row, **command) for row in model.readings(rows)]
        assert list(zip(*model.watch(rows, **command), strict=True)) == expected
        assert arrays["watch"].tolist() == oracle.watch
        assert arrays["offsets"].tolist() == [256 * each for each in oracle.offsets]
        assert_equal(model.state_, oracle.rbm)
