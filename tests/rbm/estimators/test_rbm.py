"""`RBM` as a scikit-learn estimator: what it learns, and what it refuses."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, logsumexp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline

import spillbit
from spillbit import RBM, InputError

DIGITS = spillbit.load_dataset("digits")
X = np.asarray(DIGITS)
FORMATS = ["Q14.18", "Q4.12", "float32", "float64"]


@pytest.fixture(scope="module")
def fitted():
    return RBM(16, random_state=0).fit(X)


@pytest.mark.parametrize("weight_format", FORMATS)
@pytest.mark.slow
def test_it_reconstructs_as_well_as_scikit_learn(weight_format):
    """Both run PCD-1 with the same rate, batches and epochs, from biases of zero, on rows in a mixed order."""
    same = {"n_components": 16, "learning_rate": 0.05, "batch_size": 10, "n_iter": 10}
    ours, theirs = [], []
    for seed in range(5):
        peer, holder = BernoulliRBM(**same, random_state=seed).fit(X), RBM(16, n_iter=0, weight_format="float64").fit(X)
        for name in ("components_", "intercept_hidden_", "intercept_visible_"):
            setattr(holder, name, getattr(peer, name))
        theirs.append(holder.cross_entropy(X))
        rbm = RBM(**same, persistent=True, initial_bias="zero", weight_format=weight_format, random_state=seed)
        ours.append(rbm.fit(X).cross_entropy(X))
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.05)


@pytest.mark.parametrize("data", [X, X > 0.5, np.round(X * 4) / 4, np.tile(np.eye(32), (50, 1))])
def test_spill_bits_learn_as_well_as_a_prng(data):
    spill, prng = (
        np.mean([RBM(16, n_iter=20, entropy=entropy, random_state=seed).fit(data).score(data) for seed in range(6)])
        for entropy in ("spill", "numpy")
    )
    assert spill == pytest.approx(prng, rel=0.03, abs=0.1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_steps_are_textbook_cd1(dtype):
    rbm = RBM(5, n_iter=0, learning_rate=0.1, weight_format=dtype, entropy="xorshift", random_state=1).fit(X)
    w, a, b = (np.array(each, float) for each in (rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_))
    for v0, words in zip(X[:50], rbm.parameters_.entropy.draw(rbm.state_.entropy.copy(), 50, 5), strict=True):
        p0 = expit(w @ v0 + b)
        v1 = expit((words / 2**32 < p0) @ w + a)
        p1 = expit(w @ v1 + b)
        w, a, b = w + 0.1 * (np.outer(p0, v0) - np.outer(p1, v1)), a + 0.1 * (v0 - v1), b + 0.1 * (p0 - p1)
    rbm.partial_fit(X[:50])
    for ours, textbook in ((rbm.components_, w), (rbm.intercept_visible_, a), (rbm.intercept_hidden_, b)):
        np.testing.assert_allclose(ours, textbook, atol=100 * np.finfo(dtype).eps)


def test_transform_and_pseudo_likelihood_are_scikit_learns(fitted):
    peer = BernoulliRBM(16, n_iter=0, random_state=0).fit(X)
    for name in ("components_", "intercept_hidden_", "intercept_visible_"):
        setattr(peer, name, getattr(fitted, name))
    before = fitted.state_.copy()
    np.testing.assert_allclose(fitted.transform(X), peer.transform(X), atol=1e-5)
    many = np.tile(X.round(), (50, 1))  # scikit-learn flips one feature at random in each.
    assert fitted.score_samples(X.round()).mean() == pytest.approx(peer.score_samples(many).mean(), rel=0.03)
    assert fitted.state_ == before


def test_likelihood_and_gibbs_chains_match_an_enumerated_distribution():
    rbm = RBM(3, n_iter=0, random_state=0).fit(np.eye(4))
    random = np.random.RandomState(0)
    w, a, b = random.normal(size=(3, 4)), random.normal(size=4), random.normal(size=3)
    rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_ = w, a, b
    visible, hidden = (np.array(list(itertools.product((0.0, 1.0), repeat=n))) for n in (4, 3))
    log_p = logsumexp(visible @ w.T @ hidden.T + (visible @ a)[:, None] + hidden @ b, axis=1)
    log_p -= logsumexp(log_p)
    assert rbm.log_likelihood(visible) == pytest.approx(log_p.mean(), abs=1e-4)
    conditionals = [log_p - np.logaddexp(log_p, log_p[np.arange(16) ^ bit]) for bit in (1, 2, 4, 8)]
    np.testing.assert_allclose(rbm.score_samples(visible), sum(conditionals), atol=1e-4)

    chains = np.zeros((20_000, 4))
    for _ in range(20):
        chains = rbm.gibbs(chains)
    np.testing.assert_allclose(np.bincount(chains @ [8, 4, 2, 1], minlength=16) / 20_000, np.exp(log_p), atol=0.012)


@pytest.mark.slow
def test_it_works_in_a_searched_pipeline():
    pipeline = make_pipeline(RBM(32, n_iter=5, scale=16, random_state=0), LogisticRegression(alpha=0.01, max_iter=2000))
    search = GridSearchCV(pipeline, {"rbm__n_components": [2, 32]}, cv=2).fit(X * 16, DIGITS.labels)
    assert search.best_params_ == {"rbm__n_components": 32}
    assert search.best_score_ > 0.8


@pytest.mark.parametrize("weight_format", FORMATS)
def test_clones_and_pickles_go_on_alike(weight_format):
    rbm = RBM(7, n_iter=1, weight_format=weight_format, random_state=3).fit(X)
    assert clone(rbm).fit(X).state_ == rbm.state_
    assert clone(rbm).set_params(random_state=4).fit(X).state_ != rbm.state_
    assert pickle.loads(pickle.dumps(rbm)).partial_fit(X).state_ == rbm.partial_fit(X).state_


def test_every_container_gives_the_same_bits_and_is_left_alone(fitted):
    frozen = X.copy()
    frozen.flags.writeable = False
    for data in (frozen, DIGITS, X.tolist(), sparse.csc_matrix(X), pd.DataFrame(X), np.asfortranarray(X, np.float32)):
        assert clone(fitted).fit(data).state_ == fitted.state_


def test_partial_fit_does_not_depend_on_how_the_rows_are_cut():
    whole, pieces = RBM(9, random_state=0).partial_fit(X), RBM(9, random_state=0)
    for piece in np.split(X, [1, 2, 700]):
        pieces.partial_fit(piece)
    assert pieces.state_ == whole.state_


@pytest.mark.parametrize(
    ("settings", "data", "cause"),
    [
        ({}, X * 16, "scale=16"),
        ({}, X - 1, "scale"),
        ({"scale": 255}, X, "scaled already"),
        ({}, [[0, 1], [0.5, np.nan]], "NaN, first in sample 1, feature 1"),
        ({}, np.empty((0, 4)), "0 sample"),
        ({}, [0.1, 0.2], "2D"),
        ({"learning_rate": 1e-7, "rounding": "nearest"}, X, "rounds to zero"),
        ({"learning_rate": 1e-10}, X, "rounds to zero"),
        ({"learning_rate": -1}, X, "above zero"),
        ({"n_components": 10**9}, X, "whole number from 1"),
        ({"batch_size": 0}, X, "batch_size"),
        ({"weight_format": "int8"}, X, "Q format"),
        ({"rounding": "up"}, X, "floor, nearest"),
        ({"entropy": "dice"}, X, "spill, spill-cleared"),
        ({"entropy": "spill-cleared"}, X.round(), "no spill bits"),
        ({"n_components": 1}, np.zeros((1, 16_384)), "64-bit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(settings, data, cause):
    with pytest.raises(InputError, match=cause):
        RBM(**settings).fit(data)


def test_a_refusal_leaves_the_model_as_it_was():
    with pytest.raises(NotFittedError):
        RBM().transform(X)
    rbm = RBM(4, n_iter=1, random_state=0).fit(X)
    before = rbm.state_.copy()
    with pytest.raises(InputError, match="63 features"):
        rbm.partial_fit(X[:, 1:])
    with pytest.raises(InputError, match="NaN"):
        rbm.fit(np.vstack([X, X[:1] * np.nan]))
    assert rbm.state_ == before


def test_the_published_rule_warns_on_coarse_data():
    with pytest.warns(UserWarning, match="only 4 spill bits"):
        RBM.from_preset("hori", n_iter=1).fit(X)


@pytest.mark.parametrize("streamed", [False, True])
def test_wide_sparse_data_gives_useful_features(streamed):
    topics = np.arange(400) % 2
    chances = np.where((np.arange(3000) < 1500) == topics[:, None], 0.03, 0.005)
    X = np.random.RandomState(0).random_sample(chances.shape) < chances

    def accuracy(**settings):
        rbm = RBM(16, random_state=0, **settings)
        features = (rbm.partial_fit(np.tile(X, (10, 1))) if streamed else rbm.fit(X)).transform(X)
        return LogisticRegression().fit(features[:200], topics[:200]).score(features[200:], topics[200:])

    assert accuracy() >= 0.95
    assert accuracy(initial_bias="zero") < 0.8


def test_the_thesiss_biases_start_at_zero():
    assert not RBM.from_preset("hori", n_iter=0).fit(np.full((3, 4), 0.3)).intercept_visible_.any()


@pytest.mark.parametrize("weight_format", ["float32", "Q4.12"])
def test_a_decay_that_diverges_is_refused(weight_format):
    with pytest.raises(spillbit.InputError, match="without bound"):
        RBM(2, weight_format=weight_format, learning_rate=10, weight_decay=0.5).fit(np.eye(3))


def test_weights_that_overflow_are_never_kept():
    rbm = RBM(2, weight_format="float32", learning_rate=1.9, weight_decay=1, momentum=0.9, n_iter=0).fit(np.eye(3))
    rbm.components_ = np.full((2, 3), 3e38)
    with pytest.raises(spillbit.InputError, match="without bound"), np.errstate(all="ignore"):
        rbm.partial_fit(np.eye(3))
    assert (rbm.components_ == np.float32(3e38)).all()


@pytest.mark.parametrize(
    ("weight_format", "name", "value"),
    [("Q4.12", "components_", 20.0), ("Q4.12", "intercept_hidden_", -513), ("float32", "components_", 1e39)],
)
def test_a_value_that_its_format_cannot_hold_is_refused(weight_format, name, value):
    rbm = RBM(2, weight_format=weight_format, n_iter=0).fit(np.eye(3))
    before = rbm.state_.copy()
    with pytest.raises(spillbit.InputError, match=f"does not fit {'Q' if weight_format[0] == 'Q' else 'float32'}"):
        setattr(rbm, name, np.full(getattr(rbm, name).shape, value))
    assert rbm.state_ == before


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize(("settings", "device"), [({"momentum": 0.5}, "sim"), ({}, "no/such/port")])
def test_a_refused_device_leaves_the_fitted_model(settings, device, resume):
    rbm = RBM(2, n_iter=1).fit(np.eye(3))
    state, parameters = rbm.state_.copy(), rbm.parameters_
    with pytest.raises(spillbit.SpillbitError):
        rbm.set_params(n_iter=2, **settings).fit(np.eye(3), device=device, resume=resume)
    assert (rbm.state_, rbm.parameters_) == (state, parameters)
