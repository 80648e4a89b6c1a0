"""Learning by batches: fixed point against the oracle, floats against the textbook, and what holds for both."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import tools
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from random_learners import assign
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone

import spillbit
from spillbit import RBM, InputError
from spillbit.kernels import threads
from spillbit.rbm.hardware.core import circuit_arithmetic
from spillbit.rbm.learning.batch import inference
from spillbit.rbm.model.seeds import Purpose, seeded

X = np.asarray(spillbit.load_dataset("digits"))
EVERYTHING = {
    "batch_size": 7,
    "gibbs_steps": 2,
    "persistent": True,
    "centred": True,
    "momentum": 0.5,
    "weight_decay": 0.01,
    "dropout": 0.2,
    "schedule": "linear",
}
TRAINING = st.fixed_dictionaries(
    {"batch_size": st.sampled_from([1, 2, 5, 9, 40])},
    optional={
        "gibbs_steps": st.integers(2, 3),
        "persistent": st.just(True),
        "centred": st.just(True),
        "momentum": st.sampled_from([0.3, 0.999]),
        "weight_decay": st.sampled_from([1e-9, 0.01, 1]),
        "dropout": st.sampled_from([0.3, 0.9]),
        "schedule": st.just("linear"),
    },
).filter(lambda training: training != {"batch_size": 1})
NUMBERS = st.fixed_dictionaries(
    {
        "weight_format": st.sampled_from(["Q14.18", "Q4.12", "Q1.15", "Q1.31", "Q3.5", "Q30.2"]),
        "entropy": st.sampled_from(["spill", "spill", "spill-cleared", "xorshift", "lfsr", "numpy"]),
    },
    optional={
        "bias_format": st.sampled_from(["Q1.31", "Q2.6"]),
        "probability_format": st.sampled_from(["UQ1.4", "UQ1.14", "UQ1.15", "UQ1.18"]),
        "rounding": st.sampled_from(["floor", "nearest-even"]),
        "overflow": st.just("wrap"),
    },
)


@pytest.mark.filterwarnings("ignore:entropy='spill-cleared'")
@settings(max_examples=70)
@given(
    st.sampled_from([1, 6, 19]),
    st.sampled_from([1, 3, 17]),
    TRAINING,
    NUMBERS,
    st.sampled_from([0.2, 7.0]),
    st.sampled_from([0, 1, 1e10]),
    st.booleans(),
)
@example(83, 97, EVERYTHING, {"weight_format": "Q14.18", "entropy": "spill"}, 0.2, 0.3, True)
@example(83, 97, EVERYTHING, {"weight_format": "Q4.12", "entropy": "xorshift", "n_generators": 5}, 0.2, 3, False)
@pytest.mark.slow
def test_fixed_point_matches_the_oracle(n_visible, n_hidden, training, numbers, rate, deviation, binary):
    assume(not (binary and numbers["entropy"] == "spill-cleared"))
    assume(rate * training.get("weight_decay", 0) < 2)
    random = np.random.RandomState(n_visible)
    data = random.random_sample((11, n_visible))
    data = (data > 0.8) * 1.0 if binary else data
    rbm = RBM(n_hidden, learning_rate=rate, n_iter=0, random_state=5, **training, **numbers).fit(data)
    for name in ("components_", "intercept_visible_", "intercept_hidden_"):
        assign(rbm, name, random.normal(0, deviation, getattr(rbm, name).shape))
    state = rbm.state_
    oracle, oracle_batches = (tools.library(name, needs="apytypes") for name in ("oracle", "oracle_batches"))
    model = oracle_batches.RBM(
        *(state.weights.T, state.visible_bias, state.hidden_bias, state.entropy),
        visible_words=state.extras.get("visible_words", []),
        rate=rate,
        **training,
        **numbers,
    )
    for epoch in range(2):
        model.learn(data[seeded(5, Purpose.SHUFFLE, epoch).permutation(11)], 11 * epoch, 22)

    state = rbm.set_params(n_iter=2).fit(data, resume=True).state_
    np.testing.assert_array_equal(state.weights.T, oracle.raw(model.W))
    np.testing.assert_array_equal(state.visible_bias, oracle.raw(model.a))
    np.testing.assert_array_equal(state.hidden_bias, oracle.raw(model.b))
    assert state.entropy.tolist() == model.words
    assert (state.steps, state.saturations) == (22, model.saturations)
    many = np.tile(data[:3], (15, 1))
    np.testing.assert_array_equal(rbm.transform(many), [model.infer(row) for row in data[:3]] * 15)


@pytest.mark.parametrize("weight_format", ["Q4.12", "Q1.15", "Q6.18", "Q14.18"])
@pytest.mark.parametrize("value", [1, 1 - 2**-12, 0.5 + 2**-14])
@pytest.mark.parametrize("extreme", [-1, 1])
def test_narrow_sums_do_not_overflow_at_their_worst(weight_format, value, extreme):
    """The biases cancel the sums, so that a sum that wrapped would show."""
    data = np.full((40, 900), value)
    rbm = RBM(2, n_iter=0, weight_format=weight_format, bias_format="Q26.6", learning_rate=1).fit(data)
    assign(rbm, "components_", np.full((2, 900), extreme * 1e6))
    assign(rbm, "intercept_hidden_", -rbm.components_ @ data[0])
    assert 0.2 < rbm.transform(data[:1])[0, 0] < 0.8
    np.testing.assert_array_equal(rbm.transform(data), np.tile(rbm.transform(data[:1]), (40, 1)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("training", [{"batch_size": 6}, {"gibbs_steps": 3, "weight_decay": 0.1}, EVERYTHING])
def test_floats_follow_the_textbook(dtype, training, monkeypatch):
    """The centred gradient as Melchior, Fischer and Wiskott give it, with the same generator."""
    rbm = RBM(5, n_iter=0, learning_rate=0.1, weight_format=dtype, entropy="xorshift", random_state=1, **training)
    data, words = X[:20], rbm.fit(X[:20]).state_.entropy.copy()
    W, a, b = (np.array(each, float) for each in (rbm.components_.T, rbm.intercept_visible_, rbm.intercept_hidden_))
    chains, mu, lam, velocities = np.zeros((rbm.batch_size, 5)), 0 * a, 0 * b, [0, 0, 0]

    def uniform(like):
        return rbm.parameters_.entropy.draw(words, *like.shape) / 2**32

    for start in range(0, 20, rbm.batch_size):
        v0 = data[seeded(1, Purpose.SHUFFLE).permutation(20)][start : start + rbm.batch_size]
        p0 = expit(v0 @ W + b)
        kept = uniform(p0) >= rbm.dropout if rbm.dropout else 1
        h = chains[: len(v0)] if rbm.persistent else uniform(p0) < p0
        for step in range(rbm.gibbs_steps):
            goes_on = rbm.persistent or step < rbm.gibbs_steps - 1
            v1 = expit((h * kept / (1 - rbm.dropout)) @ W.T + a)
            v1 = uniform(v1) < v1 if goes_on else v1
            p1 = expit(v1 @ W + b)
            h = uniform(p1) < p1 if goes_on else None
        chains[: len(v0)] = h if rbm.persistent else 0
        p0, p1 = p0 * kept, p1 * kept
        if rbm.centred:
            mu, lam = (old + (new - old).sum(0) / (start + len(v0)) for old, new in ((mu, v0), (lam, p0)))
        dW = ((v0 - mu).T @ (p0 - lam) - (v1 - mu).T @ (p1 - lam)) / rbm.batch_size
        da, db = (v0 - v1).sum(0) / rbm.batch_size - dW @ lam, (p0 - p1).sum(0) / rbm.batch_size - mu @ dW
        rate = 0.1 * (1 - start / 20 if rbm.schedule == "linear" else 1)
        gradients = dW - rbm.weight_decay * W, da, db
        velocities = [rbm.momentum * old + rate * new for old, new in zip(velocities, gradients, strict=True)]
        W, a, b = W + velocities[0], a + velocities[1], b + velocities[2]

    rbm.set_params(n_iter=1).fit(data, resume=True)
    for ours, textbook in ((rbm.components_.T, W), (rbm.intercept_visible_, a), (rbm.intercept_hidden_, b)):
        np.testing.assert_allclose(ours, textbook, atol=100 * np.finfo(dtype).eps)
    rbm.components_ = 10 * W.T + 1
    monkeypatch.setattr(inference, "_CACHE_BYTES", 0)
    for rows in (X, X * (X > 0.9)):  # Dense and sparse rows take different products.
        expected = expit(rows @ rbm.components_.T.astype(float) + rbm.intercept_hidden_)
        np.testing.assert_allclose(rbm.transform(rows), expected, rtol=500 * np.finfo(dtype).eps)


@pytest.mark.slow
def test_spill_bits_reach_a_prngs_likelihood():
    def likelihood(**settings):
        settings |= {"n_components": 10, "batch_size": 30, "n_iter": 25, "random_state": 0}
        return RBM.from_preset("generative", **settings).fit(X).log_likelihood(X)

    prng = likelihood(weight_format="float64", entropy="numpy")
    for weight_format in ("Q14.18", "Q4.12", "float32"):
        assert likelihood(weight_format=weight_format) == pytest.approx(prng, abs=0.25)
    independent = np.clip((X > 0.5).mean(axis=0), 1e-9, 1)
    assert prng > (independent * np.log(independent) + (1 - independent) * np.log(1 - independent)).sum() + 4


def test_spill_bits_drop_each_unit_as_often_as_asked():
    """A unit that is dropped does not learn, and a row of zeros gives the sums nothing to spill."""
    rbm, still = RBM(50, dropout=0.3, learning_rate=0.1, random_state=0).partial_fit(np.zeros((1, 4))), []
    for _ in range(400):
        rbm.components_, rbm.intercept_visible_ = np.full((50, 4), 0.01), np.zeros(4)
        before = rbm.components_
        still.append((rbm.partial_fit(np.zeros((1, 4))).components_ == before).all(axis=1))
    assert np.mean(still) == pytest.approx(0.3, abs=0.015)
    assert np.abs(np.mean(still, axis=0) - 0.3).max() < 0.1
    assert np.abs(np.corrcoef(np.transpose(still)) - np.eye(50)).max() < 0.25


@pytest.mark.parametrize("weight_format", ["Q14.18", "Q4.12"])
def test_two_threads_give_the_same_bits_as_one(weight_format, monkeypatch):
    submitted, submit = [], threads.ThreadPoolExecutor.submit
    monkeypatch.setattr(threads, "LEAST_WORK", 1)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(threads.ThreadPoolExecutor, "submit", lambda *job: submitted.append(1) or submit(*job))
    one = RBM(33, n_iter=1, weight_format=weight_format, random_state=0, **EVERYTHING).fit(X[:200])
    assert not submitted
    two = clone(one).set_params(n_jobs=2).fit(X[:200])
    assert submitted
    assert two.state_ == one.state_
    np.testing.assert_array_equal(two.transform(X), one.transform(X))


@pytest.mark.parametrize("weight_format", ["Q14.18", "float32"])
@pytest.mark.parametrize("density", [0.01, 0.3])
def test_sparse_input_gives_what_dense_input_does(weight_format, density, monkeypatch):
    monkeypatch.setattr(inference, "_BLOCK_VALUES", 300 * 120)
    data = sparse.random(700, 120, density, "coo", random_state=0)
    rbm = RBM(9, n_iter=1, batch_size=8, weight_format=weight_format, scale=2, random_state=0).fit(data)
    assert rbm.state_ == clone(rbm).fit(data.toarray()).state_
    np.testing.assert_allclose(rbm.transform(data), rbm.transform(data.toarray()), rtol=1e-6)


@pytest.mark.parametrize("weight_format", ["Q14.18", "float32"])
def test_a_run_that_is_stopped_saved_and_resumed_equals_an_unbroken_one(weight_format, tmp_path):
    data = np.tile(X, (9, 1))[:, 20:29]
    stopped = RBM(5, n_iter=1, weight_format=weight_format, random_state=1, **EVERYTHING)
    assert 0 < next(stopped.iter_fit(data)) < len(data)
    stopped.save(tmp_path / "m")
    loaded = pickle.loads(pickle.dumps(spillbit.load(tmp_path / "m")))
    assert loaded.get_params() == stopped.get_params()
    assert loaded.fit(data, resume=True).state_ == clone(stopped).fit(data).state_


def test_a_stored_model_opens_whole_and_learns_on():
    path = Path(__file__).parents[3] / "stored/rbm_batches_v1.safetensors"
    stored, arrays = spillbit.load(path), safetensors.numpy.load_file(path)
    settings = {"n_iter": 2, "learning_rate": 0.1, "random_state": 7, "initial_bias": "zero", "rounding": "nearest"}
    assert stored.get_params() == RBM(21, **settings, **EVERYTHING).get_params()
    np.testing.assert_equal(stored.state_.arrays, arrays)
    assert stored.set_params(schedule="constant").partial_fit(X[:10]).state_.steps == 610


def test_a_model_can_go_on_under_other_settings(tmp_path):
    rbm = RBM(5, n_iter=1, random_state=1, **EVERYTHING).fit(X[:50])
    with pytest.raises(InputError, match=r"momentum=0\.5"):
        circuit_arithmetic(rbm.parameters_)
    with pytest.raises(InputError, match="schedule='constant'"):
        rbm.partial_fit(X[:50])
    rbm.set_params(schedule="constant", batch_size=3).partial_fit(X[:50])
    assert rbm.state_.extras["chains"].shape == (3, 5)
    rbm.set_params(**{name: RBM().get_params()[name] for name in EVERYTHING}).partial_fit(X[:50]).save(tmp_path / "m")
    assert spillbit.load(tmp_path / "m").state_ == rbm.state_
    assert (rbm.state_.extras, rbm.state_.steps) == ({}, 150)
    assert circuit_arithmetic(rbm.parameters_) is rbm.parameters_.arithmetic


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"batch_size": 2.5}, "batch_size must be a whole number"),
        ({"batch_size": 2**16, "n_components": 5000}, "batch_size may be at most 13,421"),
        ({"gibbs_steps": 0}, "gibbs_steps"),
        ({"persistent": "no"}, "True or False"),
        ({"momentum": 1}, "momentum must be a number from 0 to 0.999"),
        ({"weight_decay": float("nan")}, "weight_decay"),
        ({"dropout": 1}, "dropout"),
        ({"schedule": "cosine"}, "constant, linear"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"centred": True, "bias_format": "Q1.31", "n_components": 10_000, "learning_rate": 10}, "centring"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        RBM(**settings).fit(X)


@pytest.mark.parametrize("size", [127, 128, 300])
def test_the_largest_gradient_moves_a_weight_by_the_rate(size):
    """The data is all on, and the reconstruction all off. From 128 samples on, their sum passes 32 bits."""
    ones = np.ones((size, 3))
    rbm = RBM(2, weight_format="Q4.12", batch_size=size, learning_rate=0.25, n_iter=0).fit(ones)
    rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_ = np.zeros((2, 3)), [-99] * 3, [99] * 2
    assert rbm.partial_fit(ones).components_ == pytest.approx(np.full((2, 3), 0.25), abs=2**-12)
