import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import spillbit

DIGITS = spillbit.load_dataset("digits")


@pytest.fixture
def model(spillbit_cli):
    rbm = spillbit.RBM(6, n_iter=1, random_state=0).fit(DIGITS)
    rbm.save("m")
    return rbm


@pytest.mark.slow
def test_every_training_option_reaches_the_model(spillbit_cli):
    options = (
        "--batch-size 9 --gibbs-steps 2 --no-persistent --momentum 0.5 --weight-decay 0.001 --dropout 0.1 --jobs 2"
    )
    output = spillbit_cli(*f"train digits --preset generative --hidden 5 --epochs 1 -o m {options}".split())
    settings = {"batch_size": 9, "gibbs_steps": 2, "persistent": False, "momentum": 0.5, "weight_decay": 0.001}
    expected = spillbit.RBM.from_preset("generative", n_components=5, n_iter=1, dropout=0.1, random_state=0, **settings)
    assert spillbit.load("m").state_ == expected.fit(DIGITS).state_
    assert "centred CD-2 in batches of 9, momentum 0.5" in output.out


def test_evaluate_prints_the_likelihood_with_its_error(spillbit_cli, model):
    assert f"{model.log_likelihood(DIGITS):.2f} (exact)" in spillbit_cli("evaluate", "m", "digits").out
    annealed = "evaluate", "m", "digits", "--likelihood", "ais", "--steps", 300, "--chains", 50
    result = json.loads(spillbit_cli(*annealed, "--json").out)
    assert abs(result["log_likelihood"] - model.log_likelihood(DIGITS)) < 4 * result["log_likelihood_error"] < 1
    assert f"+/- {result['log_likelihood_error']:.2f} (AIS, 50 chains of 300 steps)" in spillbit_cli(*annealed).out


def test_sample_draws_and_saves_what_python_gives(spillbit_cli, model):
    result = json.loads(spillbit_cli("sample", "m", "-n", 5, "--sweeps", 9, "--seed", 2, "--json").out)
    np.testing.assert_array_equal(result["samples"], model.sample(5, sweeps=9, random_state=2))
    assert result["files"] == ["samples.png"]
    assert np.ptp(np.asarray(Image.open("samples.png").convert("L"))) > 200

    spillbit_cli(
        "sample", "m", "digits", "--clamp", "top", "--probabilities", "-o", "a.npy", "-o", "a.csv", "-o", "a.svg"
    )
    expected = model.sample(start=DIGITS[:32], clamped=range(32), probabilities=True)
    np.testing.assert_array_equal(np.load("a.npy"), expected)
    np.testing.assert_array_equal(np.loadtxt("a.csv", delimiter=","), expected)
    spillbit_cli("sample", "m", "digits", "--clamp", "right, 1-2,9", "-o", "b.npy")
    units = [0, 1, 8, *(unit for unit in range(64) if unit % 8 >= 4)]
    np.testing.assert_array_equal(np.load("b.npy"), model.sample(start=DIGITS[:32], clamped=units))


def test_a_stack_is_trained_scored_and_sampled(spillbit_cli):
    assert "64 x 8 x 4" in spillbit_cli("train", "digits", "--hidden", "8,4", "--epochs", 1, "-o", "m").out
    expected = spillbit.DBN((8, 4), n_iter=1, random_state=0).fit(DIGITS)
    assert f"at least {expected.log_likelihood(DIGITS):.2f}" in spillbit_cli("evaluate", "m", "digits").out
    spillbit_cli("sample", "m", "digits", "-o", "s.npy")
    np.testing.assert_array_equal(np.load("s.npy"), expected.sample(start=DIGITS[:32]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sample", "m", "--clamp", "top"], "needs DATA"),
        (["sample", "m", "digits", "--clamp", "0-3"], "from 1 to 64"),
        (["sample", "m", "-o", "x.doc"], ".png"),
        (["sample", "m", "-n", "0"], "--count"),
        (["evaluate", "m", "digits", "--likelihood", "maybe"], "auto, exact"),
        (["train", "digits", "--hidden", "8x4"], "500,200"),
        (["train", "digits", "--momentum", "1"], "momentum"),
    ],
)
def test_bad_input_gets_one_clear_line_and_writes_nothing(spillbit_cli, model, arguments, cause):
    assert cause in spillbit_cli(*arguments, status=2).err.splitlines()[-1]
    assert [path.name for path in Path().iterdir()] == ["m"]
