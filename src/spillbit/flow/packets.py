"""The interface of a core that takes packets, and the simulation that compares it with its model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from amaranth import Cat, ClockSignal, Instance, Module, Mux, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In

from spillbit.eda.chips import Chip
from spillbit.eda.simulator import Simulator
from spillbit.eda.source import Verilog
from spillbit.eda.verilog import to_verilog
from spillbit.flow.core import Words
from spillbit.flow.design import Mismatch, Verification
from spillbit.progress import Progress
from spillbit.shell.ports import HOST
from spillbit.shell.standalone.device import Traits
from spillbit.shell.standalone.ports import USER_BITS

_HEADER = StructLayout({"s_axis_tuser": USER_BITS, "halvings": 4, "relearn": 1, "set_threshold": 1, "reset": 1})
_TRAILER = StructLayout({"alarm": 1, "dropped": 31})
_BATCH_WORDS = 2**16


@dataclass(frozen=True)
class Packet:
    """A core's `inputs`, its other `ports` meanwhile, and its `answer`, which is empty if it must be dropped.

    With `reset` among the ports, the packet is cut off by a reset. With `set_threshold`, its input is the threshold.
    """

    inputs: Words
    ports: Mapping[str, int] = field(default_factory=dict)
    answer: Words = field(default_factory=lambda: np.empty(0, np.uint32))
    alarm: bool = False
    timed: bool = False

    @property
    def is_data(self) -> bool:
        return not {"reset", "set_threshold"} & self.ports.keys()


class PacketCore(ABC):
    """A standalone core, together with the model that predicts its answers."""

    name: str
    summary: str
    identity: bytes
    traits: Traits
    lanes: int
    n_samples: int
    updates_per_sample: int
    patience: int
    """More clocks than it can work without taking or giving a word."""

    @abstractmethod
    def ports(self) -> Mapping[str, wiring.Member]:
        """Those of the bare circuit."""

    @property
    @abstractmethod
    def blueprint(self) -> object:
        """All that `circuit` depends on. See `Design.blueprint`."""

    @abstractmethod
    def circuit(self, *, in_device: bool = False) -> wiring.Component: ...

    @abstractmethod
    def packets(self, *, brief: bool = False) -> Iterator[Packet]:
        """The tests, from power-up. `brief` asks for few, which are all data."""

    @abstractmethod
    def stored(self) -> tuple[Words, bytes]:
        """The state as it is loaded, and the model's file."""

    @abstractmethod
    def preloaded(self) -> Self:
        """With its state there at power-up, in memories that allow that."""

    @abstractmethod
    def fitted(self, chip: Chip, *, fill: bool, flash: bool) -> Self:
        """As `Core.fitted`. Only with a `flash` may it use memories that start empty."""


class _Adapter(wiring.Component):
    """Lets the simulator's word streams drive a core.

    A packet comes as a header, a length and its inputs. Each answer is followed by a trailer.
    """

    def __init__(self, top: str, members: Mapping[str, wiring.Member]) -> None:
        self._top, self._members = top, members
        super().__init__(HOST)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins = {name: Signal(member.shape, name=name) for name, member in self._members.items()}
        sent, received = self.write_32, self.read_32
        header, left = Signal(_HEADER, name="header"), Signal(32, name="left")
        resetting, in_trailer = Signal(name="resetting"), Signal(name="in_trailer")
        trailer = Signal(_TRAILER)
        ports = [("i" if self._members[name].flow == In else "o", name, pin) for name, pin in pins.items()]
        clocking = ("i", "aclk", ClockSignal()), ("i", "aresetn", ~(ResetSignal() | resetting))
        m.submodules.core = Instance(self._top, *clocking, *ports)
        m.d.comb += [pins[name].eq(header[name]) for name in ("s_axis_tuser", "halvings", "relearn") if name in pins]
        m.d.comb += [pins[name].eq(sent.payload) for name in ("s_axis_tdata", "threshold") if name in pins]
        m.d.comb += pins["s_axis_tlast"].eq((left == 1) & ~header.reset)
        m.d.sync += [resetting.eq(0), trailer.dropped.eq(trailer.dropped + pins["dropped"])]
        with m.FSM():
            for state, register, following in (("HEADER", header, "LENGTH"), ("LENGTH", left, "INPUTS")):
                with m.State(state), m.If(sent.valid):
                    m.d.comb += sent.ready.eq(1)
                    m.d.sync += register.eq(sent.payload)
                    m.next = following
            with m.State("INPUTS"):
                m.d.comb += pins["s_axis_tvalid"].eq(sent.valid & ~header.set_threshold)
                m.d.comb += sent.ready.eq(pins["s_axis_tready"] | header.set_threshold)
                with m.If(sent.valid & sent.ready):
                    m.d.comb += [pins[name].eq(header[name]) for name in ("set_threshold",) if name in pins]
                    m.d.sync += left.eq(left - 1)
                    with m.If(left == 1):
                        m.d.sync += resetting.eq(header.reset)
                        m.next = "HEADER"
        m.d.comb += [
            trailer.alarm.eq(pins.get("alarm", 0)),
            received.payload.eq(Mux(in_trailer, Cat(trailer), pins["m_axis_tdata"])),
            received.valid.eq(in_trailer | pins["m_axis_tvalid"]),
            pins["m_axis_tready"].eq(received.ready & ~in_trailer),
        ]
        with m.If(received.valid & received.ready):
            m.d.sync += in_trailer.eq(pins["m_axis_tlast"] & ~in_trailer)
        return m


def behind_adapter(core: PacketCore, verilog: Verilog) -> Verilog:
    adapter = to_verilog(_Adapter(verilog.top or core.name, core.ports()), "spillbit_adapter")
    return replace(verilog, text=verilog.text + adapter.text, top=adapter.top, front="axi-stream")


def _batches(packets: Iterator[Packet]) -> Iterator[list[Packet]]:
    """A packet that is not timed goes alone, so that the core has answered all before it."""
    batch: list[Packet] = []
    for packet in packets:
        if batch and not (packet.timed and batch[-1].timed and len(batch) * len(packet.inputs) < _BATCH_WORDS):
            yield batch
            batch = []
        batch.append(packet)
    yield batch


def _exchange(simulator: Simulator, send: Words, count: int, patience: int) -> Words:
    """Up to `count` words: fewer if the core stops."""
    received, sent, got, moved = np.empty(count, np.uint32), 0, 0, simulator.cycles
    while (sent < len(send) or got < count) and simulator.cycles - moved < patience:
        [(more_sent, more)] = simulator.pump((send[sent:], received[got:]))
        sent, got, moved = sent + more_sent, got + more, simulator.cycles if more_sent or more else moved
    return received[:got]


def compare(core: PacketCore, simulator: Simulator, progress: Progress) -> Verification:
    """Every answer's words, its end, the alarm and the count of dropped packets, up to the first that differs."""
    compared = dropped = answered = timed = clocks = 0
    with closing(simulator):
        for batch in _batches(core.packets()):
            send, expected = [], []
            for packet in batch:
                send += [np.array([_HEADER.const(packet.ports).as_bits(), len(packet.inputs)], "u4"), packet.inputs]
                dropped += packet.is_data and not len(packet.answer)
                if len(packet.answer):
                    trailer = _TRAILER.const({"alarm": packet.alarm, "dropped": dropped}).as_bits()
                    expected.append(np.append(packet.answer, trailer))
            wanted, start = np.concatenate([np.empty(0, np.int64), *expected]), simulator.cycles
            actual = _exchange(simulator, np.concatenate(send), len(wanted), core.patience)
            compared += len(wanted)
            if wrong := [*np.flatnonzero(actual != wanted[: len(actual)]).tolist(), *range(len(actual), len(wanted))]:
                sample, word = divmod(wrong[0], len(expected[0]))
                what = "the answer's end, alarm or dropped packets" if word == len(expected[0]) - 1 else f"word {word}"
                first = Mismatch(f"sample {answered + sample}: the core stopped", sample=answered + sample)
                if wrong[0] < len(actual):
                    values = int(wanted[wrong[0]]), int(actual[wrong[0]])
                    first = Mismatch(f"sample {answered + sample}, {what}", *values, answered + sample)
                return Verification(compared, len(wrong), first, answered + sample, None)
            answered += len(expected)
            if batch[0].timed:
                timed, clocks = timed + len(batch), clocks + simulator.cycles - start
                progress(timed, core.n_samples)
    method = f"Simulated {timed:,} samples from power-up, at {clocks / timed:,.0f} clocks each, and then bad packets."
    return Verification(compared, 0, None, timed, clocks / timed, method=method)
