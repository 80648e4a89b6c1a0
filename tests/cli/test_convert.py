"""Models that were trained elsewhere, and other formats for our own."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.neural_network import BernoulliRBM

import spillbit
from spillbit import DBN, RBM

pytestmark = pytest.mark.slow

X = np.asarray(spillbit.load_dataset("digits"))[:300]
W, HIDDEN, VISIBLE = (np.random.RandomState(0).normal(size=shape) for shape in ((3, 5), 3, 5))


@pytest.fixture(scope="module")
def peer():
    return BernoulliRBM(16, random_state=0).fit(X)


def test_scikit_learns_model_keeps_its_probabilities(peer):
    rbm = RBM.from_sklearn(peer)
    weight = rbm.parameters_.arithmetic.weight
    assert (weight.width, rbm.conversion_.clipped) == (16, 0)
    assert np.abs(peer.components_).max() < weight.limit == 1
    assert np.abs(rbm.transform(X) - peer.transform(X)).max() < 2 * rbm.conversion_.max_error < 0.004


def test_it_goes_to_a_verified_circuit(peer):
    assert spillbit.verify(RBM.from_sklearn(peer), X[:20], lanes=2)


def test_clipping_is_counted_and_shows_in_the_error():
    with pytest.warns(UserWarning, match="clipped 2 weights"):
        rbm = RBM.from_arrays([[5.0, -2.0, -7.0]], [0.0], [0.0] * 3, weight_format="Q2.6")
    assert rbm.components_.tolist() == [[2 - 1 / 64, -2, -2]]
    assert rbm.conversion_.max_error > 0.1


def test_large_weights_and_biases_get_the_bits_that_they_need():
    assert RBM.from_arrays([[900.0]], [-5000.0], [0.0]).intercept_hidden_ == -5000


def test_quantizing_makes_a_new_model_that_reads_data_alike_and_learns_on():
    table = pd.DataFrame(X * 16).add_prefix("pixel")
    wide = RBM(8, n_iter=2, scale=16, rounding="nearest", random_state=0).fit(table)
    before, narrow = wide.state_.copy(), wide.quantize("Q2.6")
    assert wide.state_ == before
    np.testing.assert_allclose(narrow.components_, wide.components_, atol=2**-7)
    assert list(narrow.feature_names_in_) == list(table)
    assert narrow.cross_entropy(table) > narrow.set_params(n_iter=9).fit(table, resume=True).cross_entropy(table)
    assert narrow.steps_ == 9 * len(X)


def test_a_rate_that_is_never_used_blocks_nothing(spillbit_cli):
    RBM(3, learning_rate=1e-9, weight_format="float64", n_iter=0).fit(X).save("wide")
    spillbit_cli("convert", "wide", "--format", "Q2.6", "-o", "narrow")
    assert spillbit.load("narrow").transform(X).shape == (len(X), 3)
    assert "rounds to zero" in spillbit_cli("export", "narrow", "-o", "out", status=2).err


def test_each_layer_of_a_stack_is_converted(spillbit_cli):
    dbn = DBN((6, 4), n_iter=1, random_state=0).fit(X)
    dbn.save("wide")
    spillbit_cli("convert", "wide", "-o", "narrow")
    narrow = spillbit.load("narrow")
    assert [layer.state_.weights.shape for layer in narrow.layers_] == [(6, 64), (4, 6)]
    np.testing.assert_allclose(narrow.transform(X), dbn.transform(X), atol=1e-3)


@pytest.mark.parametrize("save", [np.savez, lambda path, **arrays: safetensors.numpy.save_file(arrays, path)])
@pytest.mark.parametrize(
    ("arrays", "options", "expected"),
    [
        ({"p": W, "q": HIDDEN, "r": VISIBLE}, "", W),
        ({"p": W.T.copy(), "q": HIDDEN[None], "r": VISIBLE[:, None], "epoch": np.array(7)}, "", W),
        ({"W": W, "v_bias": HIDDEN, "h_bias": VISIBLE}, "", W.T),
        ({"W": W, "b": HIDDEN, "c": VISIBLE}, "--hidden-bias c", W.T),
        ({"W": W[:, :3].copy(), "bh": HIDDEN, "bv": -HIDDEN}, "--rows visible", W[:, :3].T),
        ({"components_": W[:, :3].copy(), "intercept_hidden_": HIDDEN, "intercept_visible_": -HIDDEN}, "", W[:, :3]),
    ],
)
def test_a_matrix_and_two_vectors_under_any_names(save, arrays, options, expected, spillbit_cli):
    save("theirs.npz", **arrays)
    result = json.loads(spillbit_cli("convert", "theirs.npz", "-o", "ours", "--json", *options.split()).out)
    assert (result["clipped"], result["max_error"] < 1e-3) == (0, True)
    np.testing.assert_allclose(spillbit.load("ours").components_, expected, atol=1e-3)
    np.testing.assert_allclose(
        spillbit.load("ours").intercept_hidden_, HIDDEN if len(expected) == 3 else VISIBLE, atol=1e-3
    )


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"W": np.eye(3), "b": HIDDEN, "c": HIDDEN}, "--hidden-bias b or c"),
        ({"W": np.eye(3), "hidden": HIDDEN, "c": HIDDEN}, "--rows hidden or --rows visible"),
        ({"W": W, "b": HIDDEN}, "the file holds W (3, 5), b (3,)"),
        ({"W": W, "b": HIDDEN, "c": HIDDEN}, "a vector for each of its sides"),
        ({"W": W * np.nan, "b": HIDDEN, "c": VISIBLE}, "NaN"),
        ({"W": np.array([{}]), "b": HIDDEN, "c": VISIBLE}, "never loaded"),
    ],
)
def test_doubt_and_damage_are_named(arrays, message, spillbit_cli):
    np.savez("theirs.npz", **arrays)
    assert message in spillbit_cli("convert", "theirs.npz", "-o", "ours", status=2).err
    assert not Path("ours").exists()


def test_pickles_are_never_loaded(peer, spillbit_cli):
    Path("model.pkl").write_bytes(pickle.dumps(peer))
    with zipfile.ZipFile("model.pt", "w") as archive:
        archive.write("model.pkl", "archive/data.pkl")
    for name in ("model.pkl", "model.pt"):
        assert "never loaded" in spillbit_cli("convert", name, "-o", "ours", status=2).err
