"""`randtest` on the words that an RBM draws while it learns."""

import json
from pathlib import Path

import numpy as np
import pytest

import spillbit
from spillbit import RBM
from spillbit.rbm.studies.word_tests import words_while_fitting

DIGITS = spillbit.load_dataset("digits")
GREY = np.random.RandomState(0).random_sample((1, 12))
SMALL = "--train", "digits", "--hidden", 8, "--epochs", 2
SHORT = "--length", 8000, "--tests", "frequency,runs,dft"


def heard(rbm, X):
    return np.concatenate(list(words_while_fitting(rbm, X)))


@pytest.mark.parametrize("entropy", ["spill", "spill-cleared"])
def test_spill_words_come_from_the_low_bits_of_each_sum(entropy):
    words = heard(RBM(5, n_iter=4, entropy=entropy, random_state=0), GREY)
    for step, word in enumerate(words):
        state = RBM(5, n_iter=step, entropy=entropy, random_state=0).fit(GREY).state_
        sums = state.weights.astype(np.int64) @ np.rint(GREY[0] * 2**18).astype(np.int64)
        if entropy == "spill":
            sums = (sums + 9 * state.entropy.astype(np.int64) + step + np.arange(5) + 1) % 2**18
            sums = sums << 9 | sums >> 9
        assert np.array_equal(word, sums % 2**18)
    assert len(words) == 4


def test_a_generators_words_are_its_top_bits():
    x, y, z, w = RBM(5, n_iter=0, entropy="xorshift", random_state=0).fit(GREY).state_.entropy.tolist()
    expected = []
    for _ in range(20):
        expected.append(w >> 14)
        mixed = (x ^ x << 11) % 2**32
        x, y, z, w = y, z, w, w ^ w >> 19 ^ mixed ^ mixed >> 8
    assert heard(RBM(5, n_iter=4, entropy="xorshift", random_state=0), GREY).ravel().tolist() == expected


@pytest.mark.parametrize("batch_size", [1, 10])
@pytest.mark.parametrize("entropy", ["spill", "xorshift", "lfsr", "numpy"])
def test_listening_changes_nothing_and_the_words_pass(entropy, batch_size):
    rbm = RBM(8, n_iter=2, batch_size=batch_size, entropy=entropy, random_state=0)
    result = spillbit.randtest(rbm, DIGITS, length=8000, tests="frequency,runs")
    assert result
    assert not hasattr(rbm, "components_")
    assert result.rbm.state_ == rbm.fit(DIGITS).state_
    assert (result.words.steps, result.bits.streams) == (2 * len(DIGITS), 64)


@pytest.mark.parametrize(("entropy", "batch_size"), [("spill", 1), ("xorshift", 1), ("spill", 4)])
@pytest.mark.slow
def test_the_rounding_words_are_other_words_and_pass(entropy, batch_size):
    rbm = RBM(8, n_iter=2 * batch_size, weight_format="Q2.6", entropy=entropy, batch_size=batch_size, random_state=0)
    options = {"length": 8000, "tests": "frequency,runs", "words": "rounding"}
    results = [spillbit.randtest(rbm.set_params(random_state=seed), DIGITS, **options) for seed in range(6)]
    assert sum(map(bool, results)) >= 5  # A perfect source fails about one run in a hundred.
    assert results[0].words.steps == pytest.approx(2 * len(DIGITS), abs=8)
    sampling, rounding = (next(words_while_fitting(rbm, DIGITS, rounding=each))[:1] for each in (False, True))
    assert np.mean(sampling == rounding) < 0.2


def test_the_published_rule_fails_on_coarse_data():
    rbm, X = RBM(8, n_iter=1, entropy="spill-cleared", random_state=0), np.random.RandomState(0).rand(2000, 12)
    X[::10] = X[::10].round()
    failed = spillbit.randtest(rbm, X, length=8000, tests="frequency").failed
    assert {"chi_square_by_unit", "correlation_between_units", "frequency"} <= set(failed)


@pytest.mark.parametrize("order", ["layer", "unit"])
def test_saved_bits_give_the_same_p_values(order, spillbit_cli):
    live = json.loads(spillbit_cli("randtest", *SMALL, *SHORT, "--order", order, "--save-bits", "bits", "--json").out)
    saved = json.loads(spillbit_cli("randtest", "bits", *SHORT, "--json").out)
    assert live["p_values_by_stream"] == saved["p_values_by_stream"]
    assert (live["streams"], len(live["words"]["chi_square_by_unit"]), live["order"]) == (64, 8, order)


def test_the_report_has_each_picture(spillbit_cli):
    output = spillbit_cli("randtest", *SMALL, *SHORT, "--set", "rounding=floor", "--report", "report.html")
    assert output.out.splitlines()[-1].startswith("PASS: 0 of 7 tests failed")
    page = Path("report.html").read_text()
    assert page.count("<img") == 5
    assert "<td>floor</td>" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "need 6,945 steps, and it has 3,594"),
        ("--format float32", "only fixed point"),
        ("--words rounding", "give it rounding="),
        ("--order time", "order must be one of layer, unit"),
        ("--encoding text", "is for a FILE"),
        ("--length 1001 --tests runs", "multiple of 8"),
        ("--set n_iter=3", "--epochs is given twice"),
        ("--set colour=red", "--set takes NAME=VALUE"),
    ],
)
def test_bad_requests_are_explained_and_lose_nothing(arguments, message, spillbit_cli):
    Path("bits").write_text("earlier")
    assert message in spillbit_cli("randtest", *SMALL, "--save-bits", "bits", *arguments.split(), status=2).err
    assert Path("bits").read_text() == "earlier"


@pytest.mark.parametrize("arguments", [(RBM(),), (b"bits", 1000)])
def test_an_rbm_and_data_go_together(arguments):
    with pytest.raises(spillbit.InputError, match="an RBM and the data"):
        spillbit.randtest(*arguments)
