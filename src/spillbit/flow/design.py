"""The `Design` interface that export, verification and synthesis work on, and the results of verification."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from amaranth.lib import wiring

from spillbit.eda.chips import Chip
from spillbit.eda.netlist import Netlist
from spillbit.eda.source import Verilog
from spillbit.flow.boards.catalog import Board
from spillbit.flow.fronts import Front
from spillbit.progress import Progress

VERILOG_SUFFIXES = (".v", ".sv")


@dataclass(frozen=True)
class Mismatch:
    """A value in which circuit and model differ. `sample` and `unit` count from 0, where they apply."""

    what: str
    expected: int | None = None
    actual: int | None = None
    sample: int | None = None
    unit: int | None = None

    def __str__(self) -> str:
        values = "" if self.expected is None else f": the model has {self.expected}, the circuit {self.actual}"
        return self.what + values


@dataclass(frozen=True)
class Verification:
    """The result of `verify`, which is true if the circuit and the model agree.

    `method` says in a sentence what was simulated, and `proved` lists the claims that Yosys proved.
    A claim that could not be proved counts as a mismatch.
    """

    compared: int
    mismatches: int
    first_mismatch: Mismatch | None
    samples: int
    cycles_per_sample: float | None
    method: str = ""
    proved: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.mismatches == 0

    def __str__(self) -> str:
        count = f"{self.mismatches:,} mismatches in {self.compared:,} values"
        return f"PASS: {count}" if self else f"FAIL: {count}. First: {self.first_mismatch}"


@dataclass(frozen=True)
class Checks:
    """How to verify: the share of clocks in which each stream stalls, and a file for a waveform."""

    stall: float
    vcd: Path | None
    progress: Progress


@dataclass(frozen=True)
class Stepping:
    """How to connect a free-running circuit to a board. It has no host, only the ports `step` and `out`."""

    outputs: Sequence[str]
    """A name for each bit of `out`."""
    active_low: Sequence[int]
    guarded: bool
    """Whether it has the ports `fault` and `faulted`."""
    dead_clocks: int
    """The dead time: the clocks between one output of a `never` group going off and the next on. 0 if none."""


@dataclass(frozen=True)
class Panel:
    """How to connect a standalone device to a board: it has `rx`, `tx`, `learn`, `save`, `answer` and `busy`."""

    answer: Sequence[str]
    """A name for each bit of `answer`."""
    flash_offset: int | None = None
    """If it has the ports of a flash: where its state lies there,"""
    flash_image: bytes = b""
    """and what to write there."""


class Design(ABC):
    """A complete circuit with its model. For one that a host drives, see `Hosted`."""

    front: Front | None = None
    """Its host interface, if it has one."""
    any_clock = False
    """Whether it does the same at any clock rate, so that a board's PLL may speed it up."""
    suits_boards = True
    """Whether a board's pins can take all of its ports."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The top module's name, unless the user gives another."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """A few lines for the head of the Verilog: what the circuit is, and how to drive it."""

    @property
    def stepping(self) -> Stepping | None:
        """The outputs of a free-running circuit, or None if a host drives it."""
        return None

    @property
    def panel(self) -> Panel | None:
        """The ports of a standalone device."""
        return None

    @property
    @abstractmethod
    def clock_hz(self) -> float | None:
        """The clock that it is made for, if its logic depends on that."""

    @property
    def lanes(self) -> int | None:
        """How many units work in parallel, if that can be chosen."""
        return None

    @property
    def updates_per_sample(self) -> int:
        """How many weights each sample updates."""
        return 0

    @property
    def paths(self) -> Sequence[Path]:
        """The user's source files, which an export must not overwrite."""
        return ()

    @property
    def blueprint(self) -> object:
        """All that `top` depends on, as `to_verilog` takes it. With None, the circuit is converted every time."""
        return None

    @abstractmethod
    def top(self) -> wiring.Component: ...

    @abstractmethod
    def bench(self, top: str) -> str:
        """Verilog that checks the module named `top`, and prints PASS or FAIL."""

    def files(self) -> Mapping[str, str]:
        """The texts of other files to export, keyed by the suffix that follows the top module's name."""
        return {}

    def named_files(self, top: str) -> Mapping[str, str]:
        """More `files`, whose texts depend on the top module's name."""
        return {}

    def parts(self) -> Mapping[str, str]:
        """The `files` that are Verilog: the modules that the circuit instantiates."""
        return {ending: text for ending, text in self.files().items() if ending.endswith(VERILOG_SUFFIXES)}

    def safety(self) -> Mapping[str, str]:
        """Facts for someone who wires power switches to the outputs, such as the dead time, by topic."""
        return {}

    @abstractmethod
    def connected(self, front: str | None, clock_hz: float | None, baud: int | None) -> Self:
        """This circuit without a board, with the given host interface and clock."""

    @abstractmethod
    def on_board(self, board: Board, front: str | None, baud: int | None) -> Self:
        """This circuit with the board's clock and host interface, and the most lanes that fit its chip."""

    def preloaded(self) -> Self:
        """This circuit as it is exported: with its model's state there at power-up, if its memories allow that."""
        return self

    def fitted(self, chip: Chip) -> Self:
        """This circuit with few enough lanes for `chip`, unless the user chose the number."""
        return self

    @abstractmethod
    def verify(self, verilog: Verilog, checks: Checks) -> Verification:
        """Compare `verilog` with the model."""

    @abstractmethod
    def verify_netlist(self, verilog: Verilog, netlist: Netlist, checks: Checks) -> Verification:
        """Compare `netlist`, which was synthesised from `verilog`, with the model."""

    def check_verifiable(self) -> None:  # noqa: B027 (overriding it is optional)
        """Refuse, before any long work, a circuit that has no model to compare with."""

    def cycles_per_sample(self, progress: Progress) -> float | None:
        """The clocks that each further sample takes in simulation, or None if the circuit takes no samples."""
        return None
