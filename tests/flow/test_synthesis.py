"""`synth`, fitting to a board, and `verify --netlist`."""

import json
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import spillbit
from spillbit.eda import floorplan
from spillbit.eda.chips import ECP5, ECP5_CHIPS, ICE40
from spillbit.eda.gates.lowering import equivalent
from spillbit.eda.netlist import TOP, Netlist, synthesise
from spillbit.eda.source import Verilog
from spillbit.flow.boards.catalog import find_board
from spillbit.flow.source import verilog_source
from spillbit.rbm.estimators.designs import learner_design
from spillbit.rbm.hardware.size import estimate

pytestmark = pytest.mark.slow

NETWORK = Path(__file__).parent.parent / "stored" / "dbnn_v1.json"


def blank(n_visible, n_hidden, **settings):
    return spillbit.RBM(n_hidden, n_iter=0, random_state=0, **settings).fit(np.zeros((1, n_visible)))


def majority_ring(cells):
    weights = sum(sign * np.roll(np.eye(cells, dtype=int), shift, axis=1) for sign, shift in ((1, 1), (-1, 2), (1, 4)))
    return spillbit.DBNN(weights, np.zeros(cells, int))


def test_a_three_input_network_takes_one_lut_and_one_flip_flop_per_cell():
    result = spillbit.synthesize(majority_ring(9), target="xc7")
    assert (result.lut, result.ff, result.dsp, result.bram, result.fmax_mhz) == (9, 9, 0, 0, None)


def test_the_command_routes_on_ice40_and_remembers(spillbit_cli):
    result = json.loads(spillbit_cli("synth", NETWORK, "--board", "icebreaker", "--json").out)
    path = result["critical_path"]
    assert result["fmax_mhz"] == pytest.approx(1000 / (path["logic_ns"] + path["routing_ns"]), rel=0.01)
    assert (result["target"], result["capacity"]["lut"]) == ("ice40", 5280)
    again = spillbit_cli("export", NETWORK, "--board", "icebreaker", "-o", ".")
    assert f"{result['fmax_mhz']:.1f} MHz" in again.out
    assert "once for this circuit" not in again.err


def test_a_networks_netlist_is_verified():
    result = spillbit.verify(spillbit.load(NETWORK), netlist="ice40")
    assert result and "the netlist does what the Verilog does" in result.proved[-1]


def test_a_netlist_that_differs_from_its_source_is_not_proved(tmp_path):
    verilog = spillbit.export(NETWORK, tmp_path).sources[0].read_text()
    design = json.loads(synthesise(Verilog(verilog), ICE40).text())
    for cell in design["modules"][TOP]["cells"].values():
        if cell["type"] == "SB_LUT4":
            cell["parameters"]["LUT_INIT"] = cell["parameters"]["LUT_INIT"][:-1] + "1"
    (tmp_path / "spoiled.json").write_text(json.dumps(design))
    assert not equivalent(Netlist(ICE40, tmp_path / "spoiled.json"), verilog, 60)


@pytest.fixture(scope="module")
def small():
    """Its weights take block RAMs, and its two columns are unequal."""
    rbm = blank(150, 5, weight_format="Q4.12", learning_rate=0.3)
    return rbm, {"lanes": 2, "sigmoids": 2}


def test_the_learners_netlist_agrees_with_the_model_under_stalls(small):
    rbm, options = small
    result = spillbit.verify(rbm, samples=6, netlist="ecp5", stall=0.5, **options)
    assert (result.mismatches, result.samples) == (0, 6)


def test_the_estimate_is_near_what_yosys_finds(small):
    design = learner_design(small[0], **small[1])
    found = synthesise(verilog_source(design), ECP5).resources
    guess = estimate(design.core.layout, ECP5)
    assert guess.dsp == found.dsp
    assert guess.bram == pytest.approx(found.bram, abs=2)
    assert guess.lut == pytest.approx(found.lut, rel=0.25)


def test_the_netlist_check_sees_a_planted_fault(tmp_path):
    logic = Path(__file__).parents[2] / "examples/scale.py"
    files = spillbit.export(logic, tmp_path)
    verilog, count = re.subn(r" \* arguments", " + arguments", files.sources[0].read_text())
    assert count == 1
    files.sources[0].write_text(verilog)
    result = spillbit.verify(logic, verilog=files.sources[0], netlist="ice40")
    assert (result.first_mismatch.expected, result.first_mismatch.actual) == (1 * 3, 1 + 3)


@pytest.mark.parametrize(
    ("board", "weight_format", "lanes"), [("kc705", "Q14.18", 150), ("ulx3s-85f", "Q4.12", 50), ("ULX3S", "Q4.12", 50)]
)
def test_a_board_gets_the_most_lanes_that_fit(board, weight_format, lanes):
    design = learner_design(blank(784, 150, weight_format=weight_format))
    assert design.on_board(find_board(board), None, None).lanes == lanes


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (("--board", "ulx3s-85f"), r"block RAMs of its 204\. What would fit: .*hidden units; or .*16-bit"),
        (("--board", "arty-a7-100", "--lanes", 150), r"DSP blocks of its 240.* What would fit: \d+ lanes"),
        (("--target", "ice40"), "What would fit: .*--no-route"),
        (("--board", "kc705", "--target", "ecp5"), "belongs to the target xc7"),
        (("--board", "de10"), "board must be one of"),
        (("--target", "asic"), "target must be one of"),
    ],
)
def test_what_cannot_be_built_is_refused_before_any_tool_runs(options, advice, spillbit_cli, monkeypatch):
    monkeypatch.setattr("spillbit.eda.yosys.run_yosys", None)
    blank(784, 150).save("big.safetensors")
    assert re.search(advice, spillbit_cli("synth", "big.safetensors", *options, status=2).err)


def test_the_floorplan_gives_each_lane_neighbouring_sites_of_its_own():
    def cells(kind):
        return {f"{kind}_{index}": {"type": kind, "attributes": {}} for index in range(3)}

    lanes = {f"lane_{index}": {"type": "lane"} for index in range(50)}
    design = {"modules": {TOP: {"cells": lanes}, "lane": {"cells": cells("MULT18X18D") | cells("DP16KD")}}}
    floorplan.floorplan(design, ECP5_CHIPS[85])
    sites = [
        [cell["attributes"]["BEL"] for cell in design["modules"][lane["type"]]["cells"].values()]
        for lane in lanes.values()
    ]
    assert len({site for own in sites for site in own}) == 300
    places = np.array([[re.match(r"X(\d+)/Y(\d+)", site).groups() for site in own] for own in sites], int)
    assert np.ptp(places, axis=1).max() <= 14  # The chip is 126 by 95.


def test_a_verilog_file_is_measured_without_runs():
    result = spillbit.synthesize(Path(__file__).parents[2] / "examples/accumulate.v", "ice40", route=False)
    assert result.ff > 64 and result.cycles_per_sample is None


def test_synth_refuses_what_export_cannot_place(tmp_path):
    """Its LUTs fit, and so do its flip-flops, but each needs a logic cell."""
    (logic := tmp_path / "delay.v").write_text("""
module delay(input clk, input rst, input [31:0] s_axis_tdata, input s_axis_tvalid, output s_axis_tready,
             output [31:0] m_axis_tdata, output m_axis_tvalid, input m_axis_tready);
  reg [4399:0] line;
  always @(posedge clk) line <= {line[4398:0], s_axis_tdata[0]};
  assign m_axis_tdata = {31'b0, line[4399]}, m_axis_tvalid = s_axis_tvalid, s_axis_tready = m_axis_tready;
endmodule
""")
    out = tmp_path / "out"
    for command in (partial(spillbit.synthesize, logic, simulate=False), partial(spillbit.export, logic, out)):
        with pytest.raises(spillbit.InputError, match=r"needs 5,\d+ logic cells of its 5,280"):
            command(board="icebreaker")


def test_the_advice_builds(tmp_path):
    with pytest.raises(spillbit.InputError, match="What would fit") as refusal:
        spillbit.synthesize(blank(64, 1024), board="icebreaker")
    hidden = int(re.search(r"\(Q4.12\) and up to (\d+) hidden units", str(refusal.value))[1])
    rbm = blank(64, hidden, weight_format="Q4.12")
    measured = spillbit.synthesize(rbm, board="icebreaker", simulate=False)
    project = spillbit.export(rbm, tmp_path, board="icebreaker")
    assert (project.resources.logic_cells, project.fmax_mhz) == (measured.logic_cells, measured.fmax_mhz)


def test_every_command_knows_single_port_ram():
    assert spillbit.synthesize("invert", board="icebreaker", route=False).spram == 4
    assert spillbit.verify("invert", netlist=True, board="icebreaker")
