import re

import numpy as np
import pytest
import tools
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from served import EXAMPLES

import spillbit
from spillbit import InputError, Run, UserLogic
from spillbit.shell.ports import USER_LOGIC
from spillbit.shell.run_control import RunControl

SUMS = Run("sum", 1, [4, 1, 2, 3, -7], [1, 3, 6, -1])
# In the style of high-level synthesis: other names, sidebands, narrow data, a parameter, and no registers.
OFFSET = """
module plus #(parameter BY = 0) (input [15:0] x, output [15:0] y); assign y = x + BY; endmodule
module offset #(parameter BY = 1) (
    input ap_clk, ap_rst_n, input [15:0] in_V_TDATA, input in_V_TVALID, in_V_TLAST, input [1:0] in_V_TKEEP,
    output in_V_TREADY, output [15:0] out_V_TDATA, output reg out_V_TVALID, output out_V_TLAST, input out_V_TREADY);
  reg [15:0] held;
  plus #(.BY(BY)) adder (held, out_V_TDATA);
  assign in_V_TREADY = !out_V_TVALID, out_V_TLAST = 0;
  always @(posedge ap_clk or negedge ap_rst_n)
    if (!ap_rst_n) out_V_TVALID <= 0;
    else if (in_V_TREADY) out_V_TVALID <= in_V_TVALID && &in_V_TKEEP;
    else if (out_V_TREADY) out_V_TVALID <= 0;
  always @(posedge ap_clk) if (in_V_TREADY) held <= in_V_TDATA;
endmodule
"""


class Echo(wiring.Component):
    """A user's words, such as 16 clocks per bit, mean nothing to the simulator."""

    data_in: In(stream.Signature(32))
    data_out: Out(stream.Signature(32))

    def elaborate(self, platform):
        m = Module()
        wiring.connect(m, wiring.flipped(self.data_in), wiring.flipped(self.data_out))
        return m


class Product(wiring.Component):
    def __init__(self):
        super().__init__(USER_LOGIC)

    def elaborate(self, platform):
        m = Module()
        m.submodules.control = control = RunControl(arguments=2, results=2)
        wiring.connect(m, control.bus, wiring.flipped(self.registers))
        m.d.comb += [control.done.eq(control.start), control.results.eq(control.arguments[0] * control.arguments[1])]
        return m


@pytest.mark.slow
def test_a_bare_component_takes_arguments_and_leaves_results_in_registers():
    with spillbit.connect(Product) as device:
        device.write_register(1, 200)
        device.write_register(2, 101)
        device.run(0)
        assert device.read_register(3) + 256 * device.read_register(4) == 20_200


def test_the_manual_shows_the_amaranth_example_as_it_is():
    page = (EXAMPLES.parent / "docs/user-logic.md").read_text()
    assert (EXAMPLES / "scale.py").read_text().partition("\n\n")[2] in page


@pytest.mark.slow
def test_a_verilog_logic_is_exported_with_its_file_and_a_bench_that_can_fail(tmp_path):
    logic = UserLogic(EXAMPLES / "accumulate.v", runs=[SUMS])
    assert spillbit.verify(logic, front="uart")
    files = spillbit.export(logic, tmp_path, name="mine", front="uart", clock_hz=5e6)
    assert [path.name for path in files.sources] == ["mine.v", "mine_logic.v"]
    assert tools.icarus(files).startswith("PASS")
    tools.replace_once(files.sources[1], "m_axis_tdata + s_axis_tdata", "m_axis_tdata - s_axis_tdata")
    assert tools.icarus(files).startswith("FAIL: 4 mismatches")


@pytest.mark.slow
def test_an_exported_file_is_an_address_and_an_edit_changes_the_identity(tmp_path):
    files = spillbit.export(EXAMPLES / "accumulate.v", tmp_path)
    with spillbit.connect(EXAMPLES / "accumulate.v", f"sim:{files.sources[0]}") as device:
        assert device.run(1, SUMS.send, 4).view(np.int32).tolist() == SUMS.expected
    edited = tmp_path / "edited.v"
    edited.write_text((EXAMPLES / "accumulate.v").read_text().replace("left - 1", "left - 2"))
    with pytest.raises(spillbit.DeviceError, match="another version"):
        spillbit.connect(edited, f"sim:{files.sources[0]}")


@pytest.mark.slow
def test_ports_are_found_by_the_ends_of_their_names(tmp_path):
    path = tmp_path / "MY OFFSET.V"
    path.write_bytes(b"\xef\xbb\xbf// \x93\xfa\x96\x7b\r\n" + OFFSET.replace("\n", "\r\n").encode())
    with spillbit.connect(UserLogic(path, parameters={"BY": -3})) as device:
        assert device.transfer([5, 10, 0], 3).tolist() == [2, 7, 0xFFFD]
        device.send([1, 2])
        device.reset()
        assert device.transfer([9], 1).tolist() == [6]


@pytest.mark.slow
def test_a_component_needs_no_registers_and_a_wrong_expectation_is_named(tmp_path):
    logic = UserLogic(Echo(), runs=[Run("echo", None, [1, 2, 3], [1, 2, 4])])
    assert "word 2: the model has 4, the circuit 3" in str(spillbit.verify(logic))
    assert tools.icarus(spillbit.export(logic, tmp_path)).startswith("FAIL: 1 mismatches")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("in_V_TLAST", "enable", "nothing drives offset's input enable"),
        ("in_V_TREADY", "in_V_ACK", "no port in_v_tready"),
        ("endmodule\nmodule offset", "module offset", r"mine\.v:2: ERROR: syntax error"),
        ("plus #(.BY(BY)) adder (held, out_V_TDATA);", "", "(plus, offset|offset, plus): say which"),
    ],
)
def test_a_mistake_in_verilog_is_named(old, new, cause, tmp_path):
    (tmp_path / "mine.v").write_text(OFFSET.replace(old, new))
    with pytest.raises(InputError, match=cause):
        UserLogic(tmp_path / "mine.v")


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (42, {}, "got int"),
        ("missing.v", {}, "no such file"),
        (EXAMPLES / "accumulate.v", {"module": "a; shell"}, "not a plain Verilog name"),
        (Echo, {"runs": [Run("", 16)]}, "mode must be"),
        (Echo, {"runs": [Run("", 1, registers={0x7F: 1})]}, "address must be"),
        (Echo, {"runs": [Run("", 1, [2**32])]}, "fit 32 bits"),
        (Echo, {"runs": [Run("", 1, [[1, 2], [3]])]}, "rows of one length"),
        (Echo, {"tie": {"enable": 1}}, "only to Verilog"),
        (Echo, {"kind": "toolong"}, "four ASCII"),
    ],
)
def test_what_is_no_user_logic_is_refused(source, options, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        UserLogic(source, **options)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["export", "inverter", "-o", "out"], "no applet (invert, unit)"),
        (["export", "invert", "-o", "out", "--front", "uart"], "clock"),
        (["export", "invert", "-o", "out", "--front", "uart", "--clock", 12, "--baud", 5_000_000], "nearest rate"),
        (["export", "invert", "-o", "out", "--lanes", 2], "lanes does not apply"),
        (["export", EXAMPLES / "accumulate.v", "-o", "out", "--name", "accumulate"], "clashes"),
        (["verify", EXAMPLES / "accumulate.v"], "give it runs"),
        (["verify", EXAMPLES / "accumulate.v", "--netlist"], "give it runs"),
        (["verify", "invert", "--scale", 2], "describes DATA"),
        (["export", "invert", "-o", EXAMPLES / "scale.py" / "out"], "cannot be a folder"),
        (["verify", f"{EXAMPLES}/scale.py:Missing"], "defines no Missing"),
    ],
)
def test_the_commands_explain_bad_input(arguments, cause, spillbit_cli, tmp_path):
    assert cause in spillbit_cli(*arguments, status=2).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("code", "cause"), [("\nwidth = 1 // 0", "mine.py, line 2: ZeroDivisionError"), ("def (", r"SyntaxError.* line 1")]
)
def test_a_mistake_in_python_is_named_by_its_line(code, cause, spillbit_cli, tmp_path):
    (tmp_path / "mine.py").write_text(code)
    assert re.search(cause, spillbit_cli("verify", "mine.py", status=2).err)
