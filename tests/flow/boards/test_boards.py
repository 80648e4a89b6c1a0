import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tools
from amaranth.build import Pins, Resource
from amaranth_boards.icestick import ICEStickPlatform
from served import EXAMPLES

import spillbit
from spillbit.eda import nextpnr
from spillbit.eda.chips import ICE40UP5K
from spillbit.flow.boards.catalog import BOARDS, find_board

AOKI = Path(__file__).parents[2] / "vectors/networks/aoki_table1.bnet"
SCALE = EXAMPLES / "scale.py"
XILINX_CELLS = """
module IBUF (input I, output O); assign O = I; endmodule
module OBUFT (input I, T, output O); assign O = T ? 1'bz : I; endmodule
module FDPE #(parameter INIT = 1) (input C, CE, D, PRE, output reg Q = INIT);
  always @(posedge C or posedge PRE) Q <= PRE || (CE ? D : Q);
endmodule
module STARTUPE2 (output EOS); assign EOS = 1; endmodule
module BUFGCTRL #(parameter SIM_DEVICE = "") (input CE0, CE1, I0, I1, IGNORE0, IGNORE1, S0, S1, output O);
  assign O = I0 & CE0;
endmodule
"""


@pytest.fixture(scope="module")
def inverter():
    return spillbit.design(spillbit.load_orbit(EXAMPLES / "inverter.csv"), never=[(0, 3), (1, 4), (2, 5)])


def board_file(project, ending):
    return project.testbench.with_name(f"{project.top}_board{ending}")


def soldered(project, nets):
    """An instance of the board's top level, wired by the FPGA's pins as its constraints name them."""
    ports = re.findall(r'LOC (\w+) \[get_ports "(\w+)"\]', board_file(project, ".xdc").read_text())
    assert {pin for pin, _ in ports} == nets.keys()
    return f"{project.top}_board dut ({', '.join(f'.{port}({nets[pin]})' for pin, port in ports)});"


def simulated(project, bench):
    project.testbench.write_text(bench + XILINX_CELLS)
    return tools.icarus(replace(project, sources=[*project.sources, board_file(project, ".v")]))


@pytest.mark.slow
def test_aokis_network_steps_at_100_mhz_over_64_on_the_basys_3s_header(tmp_path):
    project = spillbit.export(AOKI, tmp_path, board="Basys 3")
    header = {pin: f"ja[{5 - bit}]" for bit, pin in enumerate(["J1", "L2", "J2", "G2", "H1", "K2"])}
    bench = f"""`timescale 1ns / 1ps
        module bench;
          reg clk = 0; wire [5:0] ja; always #5 clk = !clk;
          {soldered(project, {"W5": "clk", "U18": "1'b0", **header})}
          initial begin #500 repeat (13) @(ja) #1 $write("%0d:%b ", $time, ja); $display; $finish; end
        endmodule"""
    times, states = zip(*(change.split(":") for change in simulated(project, bench).split()), strict=True)
    assert set(np.diff(list(map(int, times)))) == {640}  # A period of 3.84 µs, where Aoki measured 3.8.
    assert set(states) == {("100011" * 2)[first : first + 6] for first in range(6)}
    assert states[:7] == states[6:]
    assert "-part xc7a35tcpg236-1" in board_file(project, ".tcl").read_text()


def test_the_fault_pin_and_the_reset_button_work_through_the_top_level(inverter, tmp_path):
    pins = ["pmod_1:1", "A16", "B15", "B16", "A15", "A17", "pmod_2:1"]
    project = spillbit.export(inverter, tmp_path, board="basys3", pins=pins, divider=5, dead_time=2)
    header = {pin: f"jb[{bit}]" for bit, pin in enumerate(["A14", *pins[1:6]])}
    bench = f"""module bench;
          reg clk = 0, button = 0, fault_n = 1; wire led; wire [5:0] jb; always #5 clk = !clk;
          {soldered(project, {"W5": "clk", "U18": "button", "U16": "led", "K17": "fault_n", **header})}
          task show; $write("%b%b ", |jb, led); endtask
          initial begin
            #1 show; #1000 show; fault_n = 0; #1 show; #20 fault_n = 1; #500 show;
            button = 1; #100 show; button = 0; #500 show; $display; $finish;
          end
        endmodule"""
    assert simulated(project, "`timescale 1ns / 1ps\n" + bench).split() == ["00", "10", "00", "01", "00", "10"]
    assert 'PULLUP "TRUE" [get_ports "fault_n' in board_file(project, ".xdc").read_text()


@pytest.mark.slow
def test_a_host_reaches_the_logic_through_the_artys_serial_pins(tmp_path):
    project = spillbit.export(SCALE, tmp_path, board="arty-a7", baud=4_000_000)
    instance = soldered(project, {"E3": "clk", "C2": "!rst", "A9": "rx", "D10": "tx"})
    bench = re.sub(r"\w+ dut \(.*", instance, project.testbench.read_text())
    assert simulated(project, bench.replace("rst = 0;", "rst = 0; repeat (40) tick;")).startswith("PASS")


def test_the_kc705s_project_lacks_only_the_xillybus_core(tmp_path):
    project = spillbit.export(SCALE, tmp_path, board="kc705", name="card")
    sources = [*project.sources, board_file(project, ".v")]
    assert "card_board.xdc" in board_file(project, ".tcl").read_text()
    with pytest.raises(AssertionError, match=r"modules were missing:\s+xillybus referenced 1 times.\s+\*"):
        tools.run("iverilog", "-o", tmp_path / "card", *sources)
    serial = spillbit.export(SCALE, tmp_path, board="kc705", front="uart")
    assert "LVCMOS33" not in board_file(serial, ".xdc").read_text()


@pytest.mark.slow
def test_the_inverter_pattern_becomes_a_bitstream_that_meets_the_icebreakers_clock(inverter, spillbit_cli, tmp_path):
    inverter.save(tmp_path / "net.json")
    result = json.loads(spillbit_cli("export", "net.json", "-o", ".", "--board", "icebreaker", "--json").out)
    assert result["fmax_mhz"] > result["clock_mhz"] == 12
    nextpnr.run_tool(ICE40UP5K, "iceunpack", [result["bitstream"], "unpacked"], tmp_path)
    assert ".device 5k" in (tmp_path / "unpacked").read_text()

    spillbit_cli("export", "net.json", "-o", ".", "--board", "icebreaker", "--divider", 99, "--no-bitstream")
    assert not (tmp_path / result["bitstream"]).exists()  # It held another circuit.


@pytest.mark.parametrize(("board", "pins"), [("icebreaker", "4,2,47,45,3,48"), ("tang-nano-9k", "25,26,27,28,29,30")])
@pytest.mark.slow
def test_a_pin_that_the_chip_lacks_is_bad_input(inverter, board, pins, tmp_path):
    with pytest.raises(spillbit.InputError, match="has no pin 999"):
        spillbit.export(inverter, tmp_path, board=board, pins=f"{pins},999")


def test_export_takes_the_lanes_that_synth_measures(monkeypatch, tmp_path):
    """Both are stopped where they would start on the Verilog."""

    def stop(design, *_):
        raise LookupError(design.core.lanes)

    monkeypatch.setattr("spillbit.flow.synthesis.verilog_source", stop)
    monkeypatch.setattr("spillbit.flow.boards.project.verilog_source", stop)
    rbm = spillbit.RBM(40, weight_format="Q4.12", n_iter=0).fit(np.zeros((1, 8)))
    for lanes, expected in ((None, "^20$"), (3, "^3$")):
        with pytest.raises(LookupError, match=expected):
            spillbit.synthesize(rbm, board="basys3", lanes=lanes)
        with pytest.raises(LookupError, match=expected):
            spillbit.export(rbm, tmp_path, board="basys3", lanes=lanes)


@pytest.mark.slow
def test_a_circuit_that_misses_the_clock_gets_no_bitstream(inverter, tmp_path, monkeypatch):
    monkeypatch.setattr("spillbit.flow.boards.catalog.Board.clock_hz", 400e6)
    for command in (partial(spillbit.export, inverter, tmp_path), partial(spillbit.synthesize, inverter)):
        with pytest.raises(spillbit.InputError, match=r"reaches \d+.* MHz .* 400, so there is no bitstream"):
            command(board="icebreaker")
    assert not list(tmp_path.glob("*.bin"))


@pytest.mark.parametrize(
    ("board", "constraints", "pin"),
    [("ulx3s", ".lpf", "B11"), ("icestick", ".pcf", "78"), ("DE10LitePlatform", ".qsf", "PIN_V10")],
)
def test_other_platforms_get_their_vendors_files(inverter, board, constraints, pin, tmp_path):
    project = spillbit.export(inverter, tmp_path, board=board, bitstream=False)
    assert re.search(rf"\b{pin}\b", board_file(project, constraints).read_text())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"board": "breadboard"}, "board must be one of basys3"),
        ({"board": "cmod_a7"}, "say which"),
        ({"board": "basys3", "divider": 64}, "outlast the dead time"),
        ({"board": "basys3", "divider": 0}, "divider must be"),
        ({"board": "basys3", "pins": "J1,L2"}, "needs 7 pins"),
        ({"board": "basys3", "pins": ["J1"] * 7}, "do not suit"),
        ({"board": "basys3", "pins": ["J1]; exec ls"] * 7}, "is no pin"),
        ({"board": "basys3", "front": "xillybus"}, "must be uart"),
        ({"board": "basys3", "clock_hz": 1e6}, "its own clock"),
        ({"divider": 8}, "only with a board"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(inverter, options, cause, tmp_path):
    with pytest.raises(spillbit.InputError, match=cause):
        spillbit.export(inverter, tmp_path, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "clocks", "step_hz"),
    [
        ({"board": "basys3"}, 100, 250e3),
        ({"board": "kc705"}, 157, 156.25e6 / 628),
        ({"board": "icebreaker", "bitstream": False}, 12, 12e6 / 64),
        ({"board": "ulx3s", "bitstream": False, "dead_time": "500ns"}, 13, 25e6 / 64),
        ({"board": "basys3", "dead_time": 7}, 7, 100e6 / 64),
    ],
)
def test_the_dead_time_is_a_time_at_the_boards_clock(inverter, options, clocks, step_hz, tmp_path):
    project = spillbit.export(inverter, tmp_path, active_low=["s2"], **options)
    assert project.step_hz == step_hz
    notes = board_file(project, ".md").read_text()
    assert f"Dead time: {clocks} clocks" in notes
    assert re.findall(r"\| (\w+) \|.*\| active low \|", notes) == ["s2", "fault"]
    assert notes.count("| active high |") == 5
    assert re.search(r"openFPGALoader -b \w+ -f spillbit_dbnn_board\.bi", notes)
    overrides = {"dead_time": options.get("dead_time"), "active_low": ["s2"]}
    for board in (None, options["board"]):  # Without a board, the file says which clock it is for.
        result = spillbit.verify(inverter, verilog=project.sources[0], board=board, **overrides)
        assert f"a never group is off for {clocks} clocks between two of its outputs" in result.proved


def test_the_pins_keep_a_microsecond_between_the_switches_of_a_leg(inverter, tmp_path):
    project = spillbit.export(inverter, tmp_path, board="basys3")
    header = {pin: f"ja[{bit}]" for bit, pin in enumerate(["J1", "L2", "J2", "G2", "H1", "K2"])}
    bench = f"""`timescale 1ns / 1ps
        module bench;
          reg clk = 0; wire [5:0] ja; wire led; time off; always #5 clk = !clk;
          {soldered(project, {"W5": "clk", "U18": "1'b0", "U16": "led", "H2": "1'b1", **header})}
          initial begin #5000 @(negedge ja[0]) off = $time; @(posedge ja[3]) $display("%0d", $time - off); $finish; end
        endmodule"""
    assert simulated(project, bench) == "1000"


def shift_register(cells):
    return spillbit.DBNN(np.roll(np.eye(cells), 1, axis=1), orbits=[[0] * cells])


@pytest.mark.parametrize(
    ("board", "free", "shared"),
    [
        ("icebreaker", 16, "27 25 21 19 26 23 20 18"),
        ("ulx3s", 38, "A2 B1 C4 B4 F4 E3 G3 F3 H4 G5 U18 U17 N17 P16 N16 M17 L16 L17"),
        ("tang-nano-9k", 18, "38 37 36 39 68 69"),
        ("tang-nano-20k", 8, "75 85 25 26 15 16 17 18 19 20"),
    ],
)
def test_pins_that_the_board_uses_too_are_given_only_on_request(board, free, shared, tmp_path):
    export = partial(spillbit.export, folder=tmp_path, board=board, bitstream=False)
    assert not {pin.package_pin for pin in export(shift_register(free)).pins} & set(shared.split())
    with pytest.raises(spillbit.InputError, match="nothing else on it uses"):
        export(shift_register(free + 1))
    assert export(shift_register(1), pins=shared.split()[:1]).pins[0].package_pin == shared.split()[0]


def test_a_platforms_own_parts_keep_their_pins(tmp_path):
    class WithLeds(ICEStickPlatform):
        resources = (*ICEStickPlatform.resources, Resource("lamp", 0, Pins("1 2", conn=("pmod", 0), dir="o")))

    assert spillbit.export(shift_register(1), tmp_path, board=WithLeds).pins[0].place == "pmod_0:3"


@pytest.mark.parametrize("board", BOARDS, ids=lambda board: board.name)
def test_each_name_of_a_board_leads_to_its_own_chip(board):
    for name in (board.name.upper(), *board.aliases, board.platform, board.platform.__name__):
        assert find_board(name) is board
    device = getattr(board.platform, "device", None) or board.platform.family  # Gowin's platforms have the latter.
    assert device.lower().startswith(board.chip.name.lower().removesuffix("-6"))


@pytest.mark.parametrize("board", ["ulx3s-12f", "ULX3S_12F_Platform", "ulx3s-85f"])
def test_every_ulx3s_holds_its_esp32_off_and_names_its_one_port(board, tmp_path):
    project = spillbit.export(SCALE, tmp_path, board=board, bitstream=False)
    assert {pin.package_pin for pin in project.pins if pin.signal == "held high"} == {"L2", "F1"}
    assert "/dev/ttyUSB0@1500000" in board_file(project, ".md").read_text()


def test_the_kc705_takes_the_rate_that_its_bridge_makes(tmp_path):
    project = spillbit.export(SCALE, tmp_path, board="kc705", front="uart")
    assert project.baud == 921_600
    assert "@921600" in board_file(project, ".md").read_text()


@pytest.mark.parametrize(
    ("board", "baud"), [("kc705", 1_000_000), ("ulx3s", 2_500_000), ("ulx3s", 5_000_000), ("basys3", 10_000_000)]
)
def test_a_rate_that_the_clock_makes_and_the_bridge_does_not_is_refused(board, baud, tmp_path):
    with pytest.raises(spillbit.InputError, match=r"bridge.* cannot make .* These work: 115200"):
        spillbit.export(SCALE, tmp_path, board=board, baud=baud, bitstream=False)


def test_a_reused_xillybus_bundle_drops_the_earlier_circuit(tmp_path):
    own = [tmp_path / "bundle/verilog/src/xillybus.v", tmp_path / "bundle/core/xillybus_core.ngc"]
    for path in (
        *own,
        *(tmp_path / "bundle/verilog" / name for name in ("xillydemo-vivado.tcl", "vivado/xillydemo.xpr")),
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    earlier = [spillbit.export(SCALE, tmp_path / name, board="kc705").sources[0] for name in ("old", "bundle/inside")]
    project = spillbit.export(SCALE, tmp_path / "new", board="kc705")
    # Vivado's commands, as far as they keep the project's list of files.
    (tmp_path / "vivado.tcl").write_text(f"""
        set files {{{" ".join(map(str, own + earlier))}}}
        proc get_files {{}} {{ return $::files }}
        proc remove_files {{names}} {{ set ::files [lsearch -all -inline -not -exact $::files [lindex $names 0]] }}
        proc add_files {{args}} {{ lappend ::files {{*}}[lindex $args end] }}
        proc launch_runs {{args}} {{ puts [join $::files "\\n"]; exit }}
        proc unknown {{args}} {{}}
        source {board_file(project, ".tcl")}""")
    built = tools.run("tclsh", tmp_path / "vivado.tcl", tmp_path / "bundle").split()
    assert built == list(map(str, [*own, *project.sources, board_file(project, ".v"), board_file(project, ".xdc")]))
