"""The `Design` of a core that runs with no host: bare, or as a whole device on a board."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from amaranth.lib import wiring

from spillbit.eda.chips import Chip, Resources
from spillbit.eda.netlist import Netlist, synthesise
from spillbit.eda.simulator import CompiledSimulator
from spillbit.eda.source import Verilog
from spillbit.errors import InputError, ToolError
from spillbit.flow.boards.catalog import Board
from spillbit.flow.boards.flashes import FLASHES
from spillbit.flow.design import Checks, Design, Panel, Verification
from spillbit.flow.flash_image import flash_image
from spillbit.flow.fronts import Front
from spillbit.flow.packets import PacketCore, behind_adapter, compare
from spillbit.flow.source import HEADER, verilog_source
from spillbit.flow.templates import render
from spillbit.progress import Progress
from spillbit.shell.standalone.device import Device
from spillbit.shell.standalone.flash import Slots
from spillbit.shell.standalone.ports import AxiClocked
from spillbit.shell.uart.frames import DEFAULT_BAUD

_DEVICE_LUTS, _DEVICE_FLIP_FLOPS = 800, 450
"""Of the serial line, the flash's logic and the packet's, less the shell that a core's estimate counts."""
_CORE_PORTS = """\
Ports: aclk; aresetn (synchronous, active low; it keeps the weights); s_axis takes a sample, an input to a beat, and
m_axis gives its answer. Bit 0 of s_axis_tuser says to learn. dropped pulses for a packet that gets no answer."""
_DEVICE_PORTS = "A whole device: lines of text on rx and tx, the buttons learn and save, answer, busy, and any flash."


@dataclass(frozen=True)
class Standalone(Design):
    """With a `front` it is a device, and with `slots` that has a flash."""

    core: PacketCore
    front: Front | None = None
    slots: Slots | None = None
    any_clock = True

    @property
    def name(self) -> str:
        return self.core.name

    @property
    def summary(self) -> str:
        return f"{self.core.summary}\n\n{_DEVICE_PORTS if self.front else _CORE_PORTS}"

    @property
    def clock_hz(self) -> float | None:
        return self.front.clock_hz if self.front else None

    @property
    def lanes(self) -> int:
        return self.core.lanes

    @property
    def updates_per_sample(self) -> int:
        return self.core.updates_per_sample

    @property
    def panel(self) -> Panel | None:
        if not self.slots:
            return Panel(self.core.traits.answer) if self.front else None
        return Panel(self.core.traits.answer, self.slots.start, flash_image(self.slots, *self.core.stored()))

    def connected(self, front: str | None, clock_hz: float | None, baud: int | None) -> Self:
        if (front, clock_hz, baud) != (None, None, None):
            raise InputError("a standalone core has no front, clock or baud rate: for a serial port, give a board")
        return replace(self, core=self.core.preloaded(), front=None, slots=None)

    def on_board(self, board: Board, front: str | None, baud: int | None) -> Self:
        core, flash, slots = self.core, FLASHES.get(board.name), None
        if chip := board.chip:
            cells = _DEVICE_LUTS + _DEVICE_FLIP_FLOPS // 2 if chip.capacity.logic_cells else 0
            capacity = chip.capacity - Resources(lut=_DEVICE_LUTS, ff=_DEVICE_FLIP_FLOPS, logic_cells=cells)
            room = replace(chip, name=f"{chip.name} beside a device's own logic", capacity=capacity)
            core = core.fitted(room, fill=True, flash=flash is not None)
        if flash:
            slots = Slots(flash.free_from, len(core.stored()[0]), zlib.crc32(core.identity) | 1)
            if (end := slots.start + len(flash_image(slots, *core.stored()))) > flash.size:
                raise InputError(f"two states need a flash of {end:,} bytes, and {board.name} has {flash.size:,}")
        if baud is None and board.bridge:
            baud = min(board.bridge.default_baud, DEFAULT_BAUD)  # A line of text needs no more.
        return replace(self, core=core, front=board.front(front or "uart", baud), slots=slots)

    def fitted(self, chip: Chip) -> Self:
        return self if self.front else replace(self, core=self.core.fitted(chip, fill=False, flash=False))

    @property
    def blueprint(self) -> object:
        return type(self), self.core.blueprint, self.core.traits, self.slots, self.front

    def top(self) -> wiring.Component:
        if self.front is None:
            return AxiClocked(self.core.circuit())
        return Device(self.core.circuit(in_device=True), self.core.traits, self.slots, self.front.clocks_per_bit)

    def _render(self, template: str, top: str) -> str:
        ports = self.core.ports()
        widths = {name: member.shape for name, member in ports.items()}
        inputs = [name for name, member in ports.items() if member.flow == wiring.In]
        values = {"top": top, "header": HEADER, "widths": widths, "inputs": inputs, "design": self}
        values["image_at"] = self.slots.start if self.slots else 0
        return render("spillbit.flow", template, packets=list(self.core.packets(brief=True)), **values)

    def bench(self, top: str) -> str:
        return self._render("bench_device.v.j2" if self.front else "bench_packets.v.j2", top)

    def named_files(self, top: str) -> Mapping[str, str]:
        if self.front:
            return {"_flash_model.vh": render("spillbit.flow", "flash_model.vh.j2")} if self.slots else {}
        return {"_example.vh": self._render("example.vh.j2", top), ".core": self._render("fusesoc.core.j2", top)}

    def verify(self, verilog: Verilog, checks: Checks) -> Verification:
        if verilog.front and not self.front:
            raise InputError("this file is not a bare standalone core: export it with standalone=True and no board")
        if checks.vcd or self.front:
            raise InputError(
                "a standalone core is verified bare, and with no waveform. Its bench runs in any simulator."
            )
        return compare(
            self.core, CompiledSimulator(behind_adapter(self.core, verilog), stall=checks.stall), checks.progress
        )

    def verify_netlist(self, verilog: Verilog, netlist: Netlist, checks: Checks) -> Verification:
        from spillbit.eda.gates.simulator import GateSimulator

        cells = synthesise(behind_adapter(self.core, verilog), netlist.family)
        return compare(self.core, GateSimulator(cells, stall=checks.stall), checks.progress)

    def cycles_per_sample(self, progress: Progress) -> float | None:
        """Of the bare core, so that a serial line does not hide its speed."""
        bare = self.connected(None, None, None)
        if not (result := bare.verify(verilog_source(bare), Checks(0, None, progress))):
            raise ToolError(f"the circuit differs from its model, so its speed means nothing. {result}")
        return result.cycles_per_sample
