"""Learning goes on in any format, and on data that spills nothing."""

import numpy as np
import pytest

import spillbit
from spillbit import RBM

DIGITS = spillbit.load_dataset("digits")
XOR = np.tile([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]], (500, 1))


@pytest.mark.parametrize("batch_size", [1, 10])
@pytest.mark.parametrize("weight_format", ["Q1.1", "Q2.0", "Q2.2", "Q3.5", "Q2.6", "Q4.8", "Q4.10", "Q4.12"])
@pytest.mark.slow
def test_no_format_stalls_at_the_default_rate(weight_format, batch_size):
    settings = {"weight_format": weight_format, "batch_size": batch_size, "random_state": 0}
    start, rbm = (RBM(16, n_iter=epochs, **settings).fit(DIGITS) for epochs in (0, 10 * batch_size))
    assert np.mean(rbm.components_ != start.components_) > 0.3
    assert rbm.cross_entropy(DIGITS) < 0.95 * start.cross_entropy(DIGITS)


def test_8_bits_learn_as_well_from_spill_bits_as_from_a_generator():
    spill, generator = (
        np.mean(
            [
                RBM(32, weight_format="Q2.6", entropy=entropy, random_state=seed).fit(DIGITS).score(DIGITS)
                for seed in range(4)
            ]
        )
        for entropy in ("spill", "numpy")
    )
    assert spill == pytest.approx(generator, rel=0.02)


@pytest.mark.parametrize("rounding", [None, "nearest"])
def test_learning_goes_on_once_binary_data_is_memorised(rounding):
    settings = {"weight_format": "Q8.8", "learning_rate": 0.05, "n_iter": 50, "rounding": rounding}
    spill, generator = (
        np.median(
            [RBM(12, entropy=entropy, random_state=seed, **settings).fit(XOR).cross_entropy(XOR) for seed in range(12)]
        )
        for entropy in ("spill", "xorshift")
    )
    assert spill < 1.5 * generator < 0.05


@pytest.mark.slow
def test_the_words_of_memorised_binary_data_pass_every_test():
    rbm = RBM(12, weight_format="Q8.8", learning_rate=0.05, n_iter=100, random_state=0)
    assert not spillbit.randtest(rbm, XOR, streams=20).failed


def test_a_stored_model_keeps_its_rounding_and_a_default_goes_on_following_the_rate(tmp_path):
    for rounding, later in ((None, "stochastic"), ("nearest", "nearest")):
        RBM(2, weight_format="Q4.12", rounding=rounding, n_iter=0).fit(XOR).save(tmp_path / "m")
        rbm = spillbit.load(tmp_path / "m").set_params(learning_rate=0.001).partial_fit(XOR)
        assert rbm.parameters_.settings.rounding == later
