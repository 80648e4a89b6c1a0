"""The `Design` of a circuit that a host drives: a `Core` inside the shell, behind a host interface."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from amaranth.lib import wiring

from spillbit.eda.cache import cached
from spillbit.eda.chips import Chip, Resources
from spillbit.eda.netlist import Netlist
from spillbit.eda.simulator import CompiledSimulator, Simulator
from spillbit.eda.source import Verilog
from spillbit.errors import InputError, ToolError
from spillbit.flow import verify
from spillbit.flow.boards.catalog import Board
from spillbit.flow.core import Core
from spillbit.flow.design import Checks, Design, Verification
from spillbit.flow.fronts import Front
from spillbit.flow.source import HEADER, verilog_source
from spillbit.flow.templates import render
from spillbit.host.device import Device
from spillbit.host.simulated import simulated_link
from spillbit.progress import Progress, notice
from spillbit.shell.shell import Shell

_UART_SIZES = {
    "xc7": Resources(lut=900, ff=500, bram=2),
    "ecp5": Resources(lut=900, ff=500, bram=4),
    "ice40": Resources(lut=900, ff=550, bram=6, logic_cells=1200),
    "gowin": Resources(lut=1100, ff=550, bram=4, logic_cells=1500),
}
"""Upper bounds on the resources of the UART and a board's top level together."""
_WORDS_PER_LINE = 8
_PROTOCOL = """\
write_32 and read_32 carry data. write_8 and read_8 reach the registers: send 0x80 | address and a value to
write, or an address alone to be answered. To run, write (mode << 1) | 1 to register 0 and read it until
bit 0 clears."""


@dataclass(frozen=True)
class Hosted(Design):
    core: Core
    front: Front = field(default_factory=Front)

    @property
    def name(self) -> str:
        return self.core.name

    @property
    def summary(self) -> str:
        return f"{self.core.summary}\n\nPorts: clk; rst (synchronous, active high); and {self.front.ports}\n{_PROTOCOL}"

    @property
    def clock_hz(self) -> float | None:
        return self.front.clock_hz

    @property
    def any_clock(self) -> bool:  # type: ignore[override]
        return self.core.any_clock

    @property
    def lanes(self) -> int | None:
        return self.core.lanes

    @property
    def updates_per_sample(self) -> int:
        return self.core.updates_per_sample

    @property
    def paths(self) -> Sequence[Path]:
        return self.core.paths

    def connected(self, front: str | None, clock_hz: float | None, baud: int | None) -> Self:
        return replace(self, front=Front(front or Front.kind, clock_hz, baud))

    def on_board(self, board: Board, front: str | None, baud: int | None) -> Self:
        core = self.core
        if chip := board.chip:
            room = chip.capacity - _UART_SIZES[chip.family.name]
            core = core.fitted(replace(chip, name=f"{chip.name} beside a serial front", capacity=room), fill=True)
        # On an iCE40, a register that starts at 1 breaks its carry chain.
        core = core if chip and chip.family.name == "ice40" else core.preloaded()
        return replace(self, core=core, front=board.front(front, baud))

    def preloaded(self) -> Self:
        return replace(self, core=self.core.preloaded())

    def fitted(self, chip: Chip) -> Self:
        return replace(self, core=self.core.fitted(chip, fill=False))

    @property
    def blueprint(self) -> object:
        core = self.core
        shell = core.identity, core.watchdog_timeout, core.input_bits
        return core.blueprint and (type(self), core.blueprint, shell, self.front)

    def shell(self) -> wiring.Component:
        core = self.core
        return Shell(
            core.circuit(), identity=core.identity, watchdog_timeout=core.watchdog_timeout, input_bits=core.input_bits
        )

    def top(self) -> wiring.Component:
        return self.front.around(self.shell())

    def bench(self, top: str) -> str:
        """The bench embeds its test vectors, so that it runs from any folder and in any simulator's project."""
        # A title goes into a Verilog string, so it keeps only printable ASCII without quotes or backslashes.
        runs = [replace(run, title=re.sub(r'[^ -~]|["\\]', "?", run.title)[:40]) for run in self.core.runs(brief=True)]
        words = np.concatenate([np.empty(0, np.uint32), *(part for run in runs for part in (run.send, run.expected))])
        padding = -len(words) % _WORDS_PER_LINE if len(words) else _WORDS_PER_LINE
        rows = np.pad(words, (0, padding)).astype(">u4").reshape(-1, _WORDS_PER_LINE)
        lines = [row.tobytes().hex("_", 4) for row in rows]
        parts = " ".join([f"{top}.v", *(top + ending for ending in self.parts())])
        values = {"top": top, "sources": parts, "header": HEADER, "runs": runs, "lines": lines}
        return render("spillbit.flow", "bench.v.j2", core=self.core, front=self.front, **values)

    def files(self) -> Mapping[str, str]:
        return self.core.files()

    def check_verifiable(self) -> None:
        if next(self.core.runs(brief=True), None) is None:
            raise InputError(
                f"there is nothing to compare {self.name} with: give it runs, in a Python file that says "
                "`logic = spillbit.UserLogic(SOURCE, runs=[spillbit.Run(...)])`"
            )

    def verify(self, verilog: Verilog, checks: Checks) -> Verification:
        return verify.verify(self.core, verilog, checks)

    def verify_netlist(self, verilog: Verilog, netlist: Netlist, checks: Checks) -> Verification:
        from spillbit.eda.gates.lowering import as_verilog
        from spillbit.eda.gates.simulator import GateSimulator

        if verilog.front != Front.kind or checks.vcd:
            notice("With a front or a waveform the netlist goes through the C++ compiler, which can take many minutes.")
            top = verilog.top or self.name
            return self.verify(replace(verilog, text=as_verilog(netlist, top), top=top, parts={}), checks)
        simulator = GateSimulator(netlist, stall=checks.stall)
        *_, (result, _) = verify.compare(self.core, simulator, checks.progress)
        samples = f"{result.samples:,} samples in " if result.samples else ""
        return replace(result, method=f"Simulated {samples}{simulator.cycles:,} clocks.")

    def cycles_per_sample(self, progress: Progress) -> float | None:
        """Measured with the AXI-Stream interface, so that a slow link does not hide the circuit's own speed."""
        if not self.core.n_samples:
            return None
        verilog = verilog_source(replace(self, front=Front()))

        def simulate() -> bytes:
            result = self.verify(verilog, Checks(0, None, progress))
            if not result:
                raise ToolError(f"the circuit differs from its model, so its speed means nothing. {result}")
            return json.dumps(result.cycles_per_sample).encode()

        if not self.core.steady_pace:
            return json.loads(simulate())
        inputs = [verilog.text, *verilog.parts.values(), str(self.core.n_samples)]
        return json.loads(cached("cycles", inputs, ".json", simulate).read_bytes())

    def simulator(self) -> Simulator:
        return CompiledSimulator(verilog_source(self))

    def simulate(self) -> Device:
        link = simulated_link(self.simulator(), watchdog_timeout=self.core.watchdog_timeout)
        return Device(link, self.core.input_bits)
