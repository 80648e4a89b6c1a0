"""The interface of a circuit that a host drives, and the test vectors that its model gives.

"User logic" is Hori's term for such a circuit. It has two data streams and a register bus, which the shell connects
to a host.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from amaranth.lib import wiring
from numpy.typing import NDArray

from spillbit.eda.chips import Chip
from spillbit.flow.design import Mismatch
from spillbit.shell.registers import WORD_BITS

Words = NDArray[np.uint32]


def _by_word_index(index: int, expected: int, actual: int) -> Mismatch:
    return Mismatch(f"word {index}", expected, actual)


@dataclass(frozen=True)
class Run:
    """One test of a user logic: the words that the host sends, and the words that must come back.

    Parameters
    ----------
    title : str
        The run's name in messages and in the test bench.
    mode : int or None
        The mode to start the logic in. None is for a logic that needs no start, and only streams words.
    send, expected : array of int, optional
        Words that fit the logic's streams, which have up to 32 bits. Negative numbers are in two's complement.
    explain : callable, optional
        Called as `explain(index, expected, actual)` to describe the first word that differs. Returns a `Mismatch`.
    samples : int, default=0
        How many samples the run processes, for the count of clocks per sample.
    registers : dict of int to int, optional
        Values to write before the start, by register address.

    Examples
    --------
    >>> import spillbit
    >>> run = spillbit.Run("times three", mode=1, registers={2: 3}, send=[1, 2], expected=[3, 6])
    >>> print(run.explain(1, 6, 7))
    word 1: the model has 6, the circuit 7
    """

    title: str
    mode: int | None
    send: Words = field(default_factory=lambda: np.empty(0, np.uint32))
    expected: Words = field(default_factory=lambda: np.empty(0, np.uint32))
    explain: Callable[[int, int, int], Mismatch] = _by_word_index
    samples: int = 0
    registers: Mapping[int, int] = field(default_factory=dict)


class Core(ABC):
    """A user logic together with the model that predicts its output."""

    name: str
    """The top module's name, unless the user gives another."""
    watchdog_timeout: int
    """The watchdog's timeout: more clocks than the circuit can work without taking or giving a word."""
    n_samples: int
    """The total number of samples in `runs`."""
    lanes: int | None = None
    """How many units work in parallel, if that can be chosen."""
    any_clock = True
    """Whether it does the same at any clock rate."""
    steady_pace = True
    """Whether each sample takes the same clocks, whatever the data and the state."""
    updates_per_sample = 0
    """How many weights each sample updates."""
    input_bits = WORD_BITS
    """How many bits of a word from the host reach the circuit."""
    paths: Sequence[Path] = ()
    """The user's source files, which an export must not overwrite."""

    @property
    def blueprint(self) -> object:
        """All that `circuit` depends on. See `Design.blueprint`."""
        return None

    @property
    @abstractmethod
    def summary(self) -> str:
        """A few lines for the head of the Verilog: what the circuit is, and how to drive it."""

    @property
    @abstractmethod
    def identity(self) -> bytes:
        """What the shell's identity registers hold, so that a host can refuse another circuit."""

    @abstractmethod
    def circuit(self) -> wiring.Component:
        """Build the Amaranth component, which has the ports of `USER_LOGIC`."""

    @abstractmethod
    def runs(self, *, brief: bool = False) -> Iterator[Run]:
        """Yield the test vectors, starting from power-up. Each call yields the same ones.

        `brief` asks for a set that is short enough to embed in a test bench.
        """

    def files(self) -> Mapping[str, str]:
        """Return the texts of other files to export, keyed by the suffix that follows the top module's name.

        Those that end in .v or .sv hold modules that the circuit instantiates.
        """
        return {}

    def preloaded(self) -> Self:
        """Return this core with its model's state there at power-up, if its memories allow that."""
        return self

    def fitted(self, chip: Chip, *, fill: bool) -> Self:
        """Return this core with a number of lanes that fits `chip`, unless the user chose the number.

        With `fill` it is the most that fit. A core that can estimate its size raises an `InputError` if it is too
        large, and says what would fit. Any other core is checked only by synthesis.
        """
        return self
