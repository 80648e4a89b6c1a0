"""The learner's Verilog against the model."""

import copy
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tools
from random_learners import learner

import spillbit
from spillbit.flow.design import Checks
from spillbit.flow.export import export
from spillbit.flow.source import verilog_source
from spillbit.progress import ignore
from spillbit.rbm.estimators.designs import learner_design

SEEDS = range(8)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_awkward_learners_agree_in_two_simulators(seed, tmp_path):
    rbm, data, options = learner(seed)
    before = rbm.state_.copy()
    result = spillbit.verify(rbm, data, **options)
    assert (result.mismatches, result.samples) == (0, len(data)), result
    assert result.compared > 2 * len(data) * rbm.n_components
    assert rbm.state_ == before

    files = spillbit.export(rbm, tmp_path, lanes=options["lanes"])
    assert tools.icarus(files).startswith("PASS")
    tools.lint(files)


def test_those_learners_reach_the_hard_cases():
    cases = [learner(seed) for seed in SEEDS]
    assert {rbm.overflow for rbm, data, _ in cases if rbm.partial_fit(data).saturations_} == {"wrap", "saturate"}
    assert any(
        1 < options["lanes"] < rbm.n_components and rbm.n_components % options["lanes"] for rbm, _, options in cases
    )
    assert any(options["lanes"] > rbm.n_components for rbm, _, options in cases)
    assert any(options["stall"] for *_, options in cases)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_visible", "n_hidden", "options"),
    [
        (7, 5, {"lanes": 2, "sampling": True}),
        (4, 4, {"lanes": 2}),
        (3, 2, {"lanes": 2}),
        (5, 40, {"lanes": 2}),
        (5, 3, {"lanes": 1, "inference": True}),
    ],
)
def test_weights_in_single_port_rams_and_multipliers_in_logic(n_visible, n_hidden, options, tmp_path):
    data = np.random.RandomState(0).random_sample((20, n_visible))
    design = learner_design(
        spillbit.RBM(n_hidden, weight_format="Q2.6", random_state=0).fit(data), data=data, **options
    )
    design.core.layout = replace(design.core.layout, single_port=True, few_dsps=True)
    assert design.verify(verilog_source(design), Checks(0.4, None, ignore))
    assert tools.icarus(export(design, tmp_path, None, [])).startswith("PASS")


def test_a_rams_write_and_read_at_one_address_share_a_block(tmp_path):
    """As in Xilinx's template for a true dual-port RAM, rams_tdp_rf_rf of UG901."""
    text = spillbit.export(learner(0)[0], tmp_path, lanes=learner(0)[2]["lanes"]).sources[0].read_text()
    blocks = [
        block
        for block in re.findall(r"(?s)always @\(posedge core_clk\) begin\n(.*?)\n  end", text)
        if "weight_store[" in block
    ]
    assert sorted({" ".join(block.split()) for block in blocks}) == [
        "fetched_weight <= weight_store[local_address];",
        "if (local_write) weight_store[local_second_address] <= weight; "
        "probed_weight <= weight_store[local_second_address];",
    ]


def test_a_bitstream_with_the_earlier_spill_rule_is_refused():
    """These are the identities that the released version gave this stored model."""
    rbm = spillbit.load(Path(__file__).parents[2] / "stored/rbm_v1.safetensors")
    assert learner_design(rbm).core.identity.hex() != "52424d20f64207b5af3be033"
    assert learner_design(rbm, inference=True).core.identity.hex() == "52424d203907a12d3e8bcffd"


def test_one_unit_in_each_layer(tmp_path):
    rbm = spillbit.RBM(1, learning_rate=0.5, random_state=0).fit([[0.3]])
    assert tools.icarus(spillbit.export(rbm, tmp_path)).startswith("PASS")


@pytest.mark.slow
def test_the_driver_learns_and_infers_as_the_model_does():
    rbm, data, options = learner(0)
    with spillbit.simulate(rbm, lanes=options["lanes"]) as device:
        driver = spillbit.RBMDriver(device, rbm)
        driver.learn(data)
        features, learned = driver.transform(data), driver.read()
    expected = copy.deepcopy(rbm).partial_fit(data)
    assert learned.state_ == expected.state_ != rbm.state_
    assert np.array_equal(features, expected.transform(data))


@pytest.mark.parametrize(
    ("settings", "cause"), [({"weight_format": "float32"}, "floating-point"), ({"entropy": "numpy"}, "software only")]
)
def test_a_model_with_no_circuit_says_why(settings, cause, tmp_path):
    rbm = spillbit.RBM(2, **settings).fit(np.eye(3))
    with pytest.raises(spillbit.InputError, match=cause):
        spillbit.export(rbm, tmp_path / "out")
    assert not (tmp_path / "out").exists()
