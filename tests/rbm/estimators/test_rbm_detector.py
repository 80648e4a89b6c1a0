import numpy as np
import pytest
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.utils import estimator_checks

import spillbit
from spillbit import RBM, InputError, RBMDetector

LOADINGS = np.random.RandomState(5).normal(size=(3, 14))


def plant(rows, seed):
    random = np.random.RandomState(seed)
    return random.normal(size=(rows, 3)) @ LOADINGS + 0.15 * random.normal(size=(rows, 14))


@pytest.fixture
def monitor():
    return RBMDetector(random_state=0).fit(plant(2000, 0))


@estimator_checks.parametrize_with_checks([RBMDetector(4, n_iter=5, false_alarm_rate=0.05, random_state=0)])
def test_scikit_learns_check(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or one check is skipped.
    check(estimator)


def test_a_broken_correlation_is_found_and_blamed(monitor):
    fresh, faulty, columns = plant(4000, 1), plant(700, 2), np.arange(700) % 14
    faulty[range(700), columns] = plant(700, 3)[range(700), columns]
    rows, truth = np.vstack([fresh, faulty]), np.repeat([0, 1], [4000, 700])
    ideal = roc_auc_score(truth, EmpiricalCovariance().fit(plant(2000, 0)).mahalanobis(rows))
    assert roc_auc_score(truth, -monitor.score_samples(rows)) > ideal - 0.04
    assert 0.003 < np.mean(monitor.predict(fresh) == -1) < 0.03
    _, alarms, worst = monitor.verdicts(faulty)
    assert np.mean(worst[alarms] == columns[alarms]) > 0.9
    assert (monitor.blame(faulty).argmax(axis=1) == worst).all()
    assert monitor.blame(faulty).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("settings", [{"false_alarm_rate": 0.1}, {"false_alarm_rate": 0.1, "smoothing": 4}], ids=str)
def test_the_false_alarm_rate_is_the_one_asked_for(settings):
    monitor = RBMDetector(random_state=0, **settings).fit(plant(3000, 0))
    assert 0.06 < monitor.measure(plant(10_000, 1)) < 0.15


@pytest.mark.parametrize(("gain", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9), (300, 2000)])
def test_units_do_not_matter(gain, offset, monitor):
    def convert(rows):
        return np.rint(rows * gain + offset) if gain == 300 else rows * gain + offset

    other, rows = (
        RBMDetector(random_state=0).fit(convert(plant(2000, 0))),
        plant(300, 1) * np.arange(1, 301)[:, None] / 99,
    )
    assert np.corrcoef(other.score_samples(convert(rows)), monitor.score_samples(rows))[0, 1] > 0.95


@pytest.mark.parametrize("constant", [0, 5, 0.3])
def test_a_constant_column_and_far_readings_raise_the_alarm(constant):
    normal = np.column_stack([plant(500, 0), np.full(500, constant)])
    monitor, rows = RBMDetector(random_state=0).fit(normal), np.tile(np.median(normal, axis=0), (8, 1))
    rows[1:3, -1] += 0.5, -0.5
    rows[3:, 2] = 1e3, -1e3, 2**24, 2**32, -1e300
    assert monitor.predict(rows).tolist() == [1] + [-1] * 7
    assert monitor.verdicts(rows).worst[1:].tolist() == [14] * 2 + [2] * 5


def test_an_alarm_is_held_and_a_stream_may_be_cut_anywhere():
    whole, cut = (RBMDetector(hold=3, margin=2, random_state=0).fit(plant(500, 0)) for _ in range(2))
    rows = plant(9, 1)
    rows[2, 0] = 99
    assert (
        whole.predict(rows).tolist() == np.sign(whole.decision_function(rows)).tolist() == [1, 1] + [-1] * 4 + [1] * 3
    )
    assert [cut.watch([row]).alarms[0] for row in rows] == whole.watch(rows).alarms.tolist()


def test_it_never_learns_from_an_alarm(monitor):
    before = monitor.state_.copy()
    assert monitor.watch(plant(50, 1) + 20, learn=True).alarms.all()
    assert (monitor.steps_, monitor.state_.weights.tolist()) == (before.steps, before.weights.tolist())
    quiet = np.sum(~monitor.watch(plant(20_000, 1), learn=True).alarms)
    assert monitor.steps_ == before.steps + quiet
    assert 0.003 < monitor.measure(plant(5000, 2)) < 0.03


@pytest.mark.parametrize("spread", [0.6, 1, 2])
def test_it_relearns_another_machine(spread, monitor):
    def machine(rows, seed):
        return plant(rows, seed) * spread + np.arange(14)

    assert monitor.measure(machine(500, 1)) == 1
    monitor.watch(machine(4000, 2), relearn=True)
    assert 0.002 < monitor.measure(machine(5000, 3)) < 0.03
    assert monitor.measure(plant(500, 4)) > 0.99


def test_it_is_saved_whole(monitor, tmp_path):
    monitor.threshold_ = 50.5
    monitor.save(tmp_path / "model")
    loaded, rows = spillbit.load(tmp_path / "model"), plant(99, 1)
    assert (loaded.get_params(), loaded.threshold_) == (monitor.get_params(), 50.5)
    assert np.array_equal(loaded.watch(rows, learn=True), monitor.watch(rows, learn=True))
    assert loaded.state_ == monitor.state_


@pytest.mark.parametrize("weight_format", ["Q14.18", "Q4.12", "float64"])
def test_gaussian_units_learn_the_factors(weight_format, tmp_path):
    X = plant(2000, 0)
    RBM(32, visible="gaussian", weight_format=weight_format, learning_rate=0.002, random_state=0).fit(X).save(
        tmp_path / "m"
    )
    two_factors = PCA(2).fit(X)
    error = np.square(X - two_factors.inverse_transform(two_factors.transform(X))).sum(axis=1).mean()
    rbm = spillbit.load(tmp_path / "m")
    assert rbm.measure(X) < error
    assert rbm.score_samples(X).mean() > rbm.score_samples(np.random.default_rng(0).permuted(X, axis=0)).mean() + 5


def test_gaussian_units_refuse_what_they_cannot_do():
    with pytest.raises(InputError, match="Standardise the columns"):
        RBM(2, visible="gaussian").fit(plant(99, 0) * 50)
    with pytest.raises(InputError, match="batch_size does not apply"):
        RBM(2, visible="gaussian", batch_size=2).fit(plant(99, 0))
    with pytest.raises(InputError, match="has no sampling"):
        RBM(2, visible="gaussian").fit(plant(99, 0)).sample()


def test_a_long_recording_is_learned_from_all_its_parts():
    """The machine has a second way of running, which only the last rows show."""
    rows = np.concatenate([plant(50_000, 0), plant(10_000, 1) + 6])
    monitor = RBMDetector(random_state=0).fit(rows)
    assert monitor.steps_ == 40_000
    assert (monitor.predict(plant(2000, 2) + 6) < 0).mean() < 0.1
