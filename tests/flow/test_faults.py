"""A fault planted in exported Verilog must be seen by `verify` and by the bench."""

import re

import numpy as np
import pytest
import tools
from served import EXAMPLES

import spillbit


@pytest.fixture(autouse=True)
def unoptimised(monkeypatch):
    """Each fault needs a simulator of its own, for a few thousand clocks."""
    monkeypatch.setattr("spillbit.eda.compiler._OPTIMISATION", {"plain": "-O0", "waveforms": "-O0"})


@pytest.fixture
def exported(tmp_path):
    data = np.random.RandomState(0).random_sample((20, 3))
    rbm = spillbit.RBM(2, weight_format="Q2.6", bias_format="Q2.6", learning_rate=0.5, random_state=0).fit(data)
    return rbm, data, spillbit.export(rbm, tmp_path, lanes=1)


@pytest.mark.slow
def test_a_wrong_comparison_is_named_by_sample_and_unit_and_shown_in_a_waveform(exported, tmp_path):
    rbm, data, files = exported
    tools.replace_once(files.sources[0], "stirred < probability", "stirred >= probability")
    result = spillbit.verify(rbm, data, verilog=files.sources[0], vcd=tmp_path / "fault.vcd")
    assert not result
    assert (result.first_mismatch.sample, result.first_mismatch.unit) == (0, 0)
    assert "sample 0, hidden unit 0, sampled state" in str(result)
    assert tools.icarus(files).startswith("FAIL")

    waveform = (tmp_path / "fault.vcd").read_text()
    code = re.search(r"\$var \w+ 1 (\S+) fired \$end", waveform)[1]
    assert {f"0{code}", f"1{code}"} <= set(waveform.splitlines())


@pytest.mark.slow
def test_a_wrong_update_is_seen_in_the_weights(exported):
    rbm, data, files = exported
    tools.replace_once(files.sources[0], "rise <= u0 *", "rise <= u1 *")
    result = spillbit.verify(rbm, data, verilog=files.sources[0])
    assert "after sample 0, the weight from visible unit" in str(result)
    assert tools.icarus(files).startswith("FAIL")


@pytest.mark.slow
def test_a_circuit_that_hangs_fails_in_bounded_time(tmp_path):
    run = spillbit.Run("sum", 1, [2, 1, 2], [1, 3])
    logic = spillbit.UserLogic(EXAMPLES / "accumulate.v", runs=[run], patience=1000)
    files = spillbit.export(logic, tmp_path)
    tools.replace_once(files.sources[0], "= logic__data_out__valid & ((~ looping)", "= 0 & ((~ looping)")
    assert "the device stopped" in str(spillbit.verify(logic, verilog=files.sources[0]))
    assert tools.icarus(files).startswith("FAIL: the circuit hung")


@pytest.mark.slow
def test_a_missing_term_is_seen_even_where_the_data_leaves_it_at_zero(exported):
    rbm, data, files = exported
    tools.replace_once(files.sources[0], "rise <= u0 *", "rise <= 0 *")
    rbm.intercept_hidden_ = np.full(2, -2.0)
    result = spillbit.verify(rbm, 0 * data, verilog=files.sources[0])
    assert not result
    assert result.first_mismatch.sample >= len(data)


@pytest.mark.slow
def test_a_missing_product_is_seen_even_with_weights_of_zero(exported, tmp_path):
    rbm, data, _ = exported
    rbm.components_ = np.zeros((2, 3))
    source = spillbit.export(rbm, tmp_path, lanes=1, inference=True).sources[0]
    tools.replace_once(source, "multiplicand <= ", "multiplicand <= 0 & ")
    assert "inferred probability" in str(spillbit.verify(rbm, data, verilog=source, inference=True))
