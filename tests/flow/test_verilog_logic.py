"""Ties, parameters and narrow streams, on modules in the styles of verilog-axis and Vitis HLS."""

import re
from pathlib import Path

import numpy as np
import pytest
import served
import tools

import spillbit
from spillbit import Device, InputError, Run, UserLogic

pytestmark = pytest.mark.slow

# Each stage adds 1.
PIPELINE = """\
`resetall
`timescale 1ns / 1ps
`default_nettype none
module stage #(parameter DATA_WIDTH = 8) (input wire clk, rst,
  input wire [DATA_WIDTH-1:0] s_tdata, input wire s_tvalid, output wire s_tready,
  output reg [DATA_WIDTH-1:0] m_tdata, output reg m_tvalid, input wire m_tready);
  assign s_tready = !m_tvalid || m_tready;
  always @(posedge clk) begin
    if (s_tready) {m_tvalid, m_tdata} <= {s_tvalid, s_tdata + 1'b1};
    if (rst) m_tvalid <= 0;
  end
endmodule
module pipeline #(parameter DATA_WIDTH = 8, LENGTH = 2, parameter [3:0] SMALL=1) (input wire clk, rst,
  input wire [DATA_WIDTH-1:0] s_axis_tdata, input wire s_axis_tvalid, output wire s_axis_tready,
  output wire [DATA_WIDTH-1:0] m_axis_tdata, output wire m_axis_tvalid, input wire m_axis_tready);
  localparam LAST = LENGTH;
  wire [DATA_WIDTH-1:0] data[0:LENGTH];
  wire valid[0:LENGTH], ready[0:LENGTH];
  assign data[0] = s_axis_tdata, valid[0] = s_axis_tvalid, s_axis_tready = ready[0];
  assign m_axis_tdata = data[LAST], m_axis_tvalid = valid[LAST], ready[LAST] = m_axis_tready;
  genvar i;
  generate for (i = 0; i < LENGTH; i = i + 1) begin : stages
    stage #(.DATA_WIDTH(DATA_WIDTH)) one (.clk(clk), .rst(rst),
      .s_tdata(data[i]), .s_tvalid(valid[i]), .s_tready(ready[i]),
      .m_tdata(data[i+1]), .m_tvalid(valid[i+1]), .m_tready(ready[i+1]));
  end endgenerate
endmodule
`resetall
"""
# It gives x * gain + bias[39:32] + tuser for the last word of a frame, and has a spare stream each way.
KERNEL = """
module kernel (
    input ap_clk, ap_rst_n, ap_start, output ap_idle, input [7:0] gain, input [39:0] bias,
    input [11:0] x_TDATA, input x_TVALID, x_TLAST, input [1:0] x_TKEEP, input [2:0] x_TUSER, output x_TREADY,
    input [7:0] config_TDATA, input config_TVALID, output config_TREADY,
    output [7:0] status_TDATA, output status_TVALID, input status_TREADY,
    output reg [15:0] y_TDATA, output reg y_TVALID, input y_TREADY);
  assign x_TREADY = ap_start && !config_TVALID && status_TREADY && (!y_TVALID || y_TREADY);
  assign {ap_idle, config_TREADY, status_TDATA, status_TVALID} = 0;
  always @(posedge ap_clk) begin
    if (y_TREADY) y_TVALID <= 0;
    if (x_TVALID && x_TREADY) begin
      y_TVALID <= x_TLAST && &x_TKEEP;
      y_TDATA <= $signed(x_TDATA) * $signed(gain) + $signed({1'b0, bias[39:32]}) + $signed({1'b0, x_TUSER});
    end
    if (!ap_rst_n) y_TVALID <= 0;
  end
endmodule
"""
SPARE = {"config_TVALID": 0, "config_TDATA": 0, "status_TREADY": 1}
TIES = {"ap_start": 1, "gain": -2, "bias": 100 << 32, "x_TLAST": 1, "x_TUSER": 5, **SPARE}


@pytest.fixture
def pipeline(tmp_path):
    (tmp_path / "pipeline.v").write_text(PIPELINE)
    return tmp_path / "pipeline.v"


@pytest.fixture
def kernel(tmp_path):
    (tmp_path / "kernel.v").write_text(KERNEL)
    return tmp_path / "kernel.v"


def test_tied_inputs_reach_the_module(kernel, tmp_path):
    inputs = np.array([0, 7, 2047, -2048])
    logic = UserLogic(kernel, tie=TIES, runs=[Run("affine", None, inputs, inputs * -2 + 105)])
    assert spillbit.verify(logic, stall=0.3)
    assert tools.icarus(spillbit.export(logic, tmp_path / "out")).startswith("PASS")


def test_only_a_new_option_changes_the_identity(pipeline, kernel):
    assert UserLogic(pipeline).identity.hex() == "55534552b4e76a585e2cb7fb"  # As the first release has it.
    identities = [UserLogic(kernel, tie=TIES | {"gain": gain}).identity for gain in (-2, 254, 3)]
    assert identities[0] == identities[1] != identities[2]


def test_the_error_for_undriven_inputs_gives_an_option_that_works(kernel, spillbit_cli):
    spare = [part for name, value in SPARE.items() for part in ("--tie", f"{name}={value:#x}")]
    error = spillbit_cli("export", kernel, "-o", "out", *spare, status=2).err
    option = re.search(r"--tie\s+(\S+)", error)[1]
    assert option == "ap_start=1,gain=0,bias=0"
    spillbit_cli("export", kernel, "-o", "out", *spare, "--tie", option)
    assert re.search(r"user_ap_start = 1'[hbd]1|\.ap_start\(1'[hbd]1\)", Path("out/spillbit_kernel.v").read_text())


@pytest.mark.parametrize(
    ("tie", "cause"),
    [
        (TIES | {"gain": 256}, "gain does not fit that 8-bit input"),
        (TIES | {"gain": -129}, "gain does not fit that 8-bit input"),
        (TIES | {"ap_start": 2}, "ap_start does not fit that 1-bit input"),
        (TIES | {"x_TUSER": 8}, "x_TUSER does not fit that 3-bit input"),
        (TIES | {"gain": "1); $finish; //"}, "only integers"),
        (TIES | {"gain": 1.5}, "only integers"),
        (TIES | {"a; shell": 1}, "no input 'a; shell' to tie; it has ap_clk"),
        (TIES | {"ap_idle": 1}, "no input 'ap_idle'"),
        (TIES | {"ap_clk": 1}, "it is kernel's clock"),
        (TIES | {"x_TDATA": 1}, "the shell drives it"),
        ({}, "Tie the tvalid of each spare stream"),
        (["gain"], "must be a dict"),
    ],
)
def test_a_bad_tie_is_refused(kernel, tie, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        UserLogic(kernel, tie=tie)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["verify", "kernel.v", "--tie", "gain"], "NAME=VALUE"),
        (["synth", "kernel.v", "--tie", "gain=256"], "does not fit"),
        (["serve", "kernel.v", "--tie", "gain=1", "--tie", "gain=2"], "two different values"),
        (["export", "invert", "-o", "out", "--tie", "gain=1"], "only to a Verilog file"),
    ],
)
def test_each_command_checks_its_ties(kernel, arguments, cause, spillbit_cli):
    assert cause in spillbit_cli(*arguments, status=2).err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("input x_TVALID,", "input [1:0] x_TVALID, input", "packs several streams"),
        ("input [7:0] gain", "inout [7:0] gain", "gain is an inout"),
    ],
)
def test_a_port_that_the_shell_cannot_drive_is_refused(kernel, old, new, cause):
    tools.replace_once(kernel, old, new)
    with pytest.raises(InputError, match=cause):
        UserLogic(kernel, tie=TIES)


def test_parameters_reach_a_module_with_wire_arrays(pipeline, tmp_path):
    run = Run("five stages", None, [0, 1000, -7], [5, 1005, -2])
    logic = UserLogic(pipeline, parameters={"LENGTH": 5, "DATA_WIDTH": 16}, runs=[run])
    assert spillbit.verify(logic)
    assert tools.icarus(spillbit.export(logic, tmp_path / "out")).startswith("PASS")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"parameters": {"DEPTH": 4}}, "no parameter DEPTH; it has DATA_WIDTH, LENGTH, SMALL"),
        ({"parameters": {"LAST": 4}}, "no parameter LAST"),
        ({"parameters": {"SMALL": 16}}, "16 does not fit pipeline's 4-bit parameter SMALL"),
        ({"parameters": {"DATA_WIDTH": 64}}, "has 64 bits, and a word has 32"),
        ({"parameters": {"LENGTH(1)) x(); //": 4}}, "not a plain Verilog name"),
        ({"module": "pipe"}, "no module pipe; it has pipeline, stage"),
        ({"runs": [Run("wide", None, [1, 256])]}, "run 'wide' sends .* fit 8 bits .* word 1 is 256"),
        ({"runs": [Run("wide", None, [1], [-129])]}, "run 'wide' expects .* fit 8 bits .* word 0 is -129"),
    ],
)
def test_what_does_not_suit_the_module_is_refused(pipeline, options, cause):
    with pytest.raises(InputError, match=cause):
        UserLogic(pipeline, **options)


def check_takes_only_bytes(device):
    for words in ([1, 256], [-129], np.array([2**32 - 1], np.uint32), np.array([300], np.int32)):
        with pytest.raises(InputError, match="fit 8 bits"):
            device.send(words)
        with pytest.raises(InputError, match="fit 8 bits"):
            device.run(1, words)
    assert device.read_register(0) == 0
    assert device.transfer([0, 255, -128], 3).tolist() == [2, 1, 130]


def test_every_device_refuses_a_word_that_is_too_wide(pipeline, tmp_path):
    with spillbit.connect(pipeline) as device:
        check_takes_only_bytes(device)
    with served.in_thread(pipeline, tmp_path / "board"), Device.open(tmp_path / "board") as device:
        check_takes_only_bytes(device)


def test_a_value_left_in_the_width_register_is_not_taken_for_a_width(tmp_path):
    with served.in_thread(served.EXAMPLES / "accumulate.v", tmp_path / "board"):
        with Device.open(tmp_path / "board") as device:
            device.write_register(0x7E, 24)
            assert device.read_register(0x7E) == 24
        with Device.open(tmp_path / "board") as device:
            assert device.run(1, [1, 2**31], 1).tolist() == [2**31]
