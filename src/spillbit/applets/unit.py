"""The single stochastic unit of Hori's section 5.3 (multiply, accumulate, sample), with its model and driver."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from amaranth import Module, Signal, signed
from amaranth.lib import wiring
from numpy.typing import ArrayLike, NDArray

from spillbit.errors import InputError
from spillbit.fixed.format import QFormat
from spillbit.fixed.sigmoid import SigmoidTable, sigmoid
from spillbit.fixed.sigmoid_circuit import Sigmoid
from spillbit.flow.core import Run
from spillbit.flow.user_logic import UserLogic, versioned_identity
from spillbit.host.device import Device
from spillbit.kernels.jit import kernel
from spillbit.shell.ports import USER_LOGIC
from spillbit.shell.run_control import RunControl
from spillbit.shell.timing import delayed

FORMAT = QFormat(14, 18)
INPUTS, REPEATS = 1, 2
"""The addresses of the registers that hold the number of inputs, and the number of further sums."""
DEFAULT_INPUTS, MAX_INPUTS, MAX_SUMS = 10, 255, 256
_BITS = FORMAT.fraction_bits
_TABLE = SigmoidTable(_BITS)
_KIND, _VERSION = "UNIT", "1"
_sigmoid = kernel(sigmoid)


class Mode(IntEnum):
    SAMPLE = 1
    EXPLAIN = 2


class UnitCircuit(wiring.Component):
    """One hidden unit, which samples with the bits that its sum of products spills.

    It takes x1, w1, x2, w2, ... in Q14.18: as many pairs as register 1 says, or ten if that is 0.
    Mode 1 gives the state, 0 or 1. Mode 2 gives the state, the probability and the 18 spill bits.
    Register 2 says how many more sums follow in the same run. As published, each starts from zero, and wraps.
    """

    def __init__(self) -> None:
        super().__init__(USER_LOGIC)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.control = control = RunControl(arguments=2)
        m.submodules.sigmoid = activation = Sigmoid(_TABLE, width=FORMAT.width)
        wiring.connect(m, control.bus, wiring.flipped(self.registers))
        inputs, repeats = control.arguments
        pairs_left, sums_left = Signal(8), Signal(8)
        x, w = Signal(signed(32), reset_less=True), Signal(signed(32), reset_less=True)
        total, fired = Signal(FORMAT.width + _BITS), Signal()
        paired, finished = Signal(), Signal()
        product = delayed(m, "product", (x * w)[: len(total)])
        with m.If(delayed(m, "adding", paired, 2, strobe=True)):
            m.d.sync += total.eq(total + product)
        m.d.comb += activation.activation.eq(total[_BITS:])
        m.d.sync += fired.eq(total[:_BITS] < activation.probability)
        settled = delayed(m, "settled", finished, 3 + Sigmoid.LATENCY, strobe=True)

        with m.FSM():
            with m.State("IDLE"), m.If(control.start):
                m.d.sync += sums_left.eq(repeats)
                m.next = "CLEAR"
            with m.State("CLEAR"):
                m.d.sync += [total.eq(0), pairs_left.eq(inputs)]
                with m.If(inputs == 0):
                    m.d.sync += pairs_left.eq(DEFAULT_INPUTS)
                m.next = "INPUT"
            with m.State("INPUT"):
                m.d.comb += self.data_in.ready.eq(1)
                with m.If(self.data_in.valid):
                    m.d.sync += [x.eq(self.data_in.payload), pairs_left.eq(pairs_left - 1)]
                    m.next = "WEIGHT"
            with m.State("WEIGHT"):
                m.d.comb += self.data_in.ready.eq(1)
                with m.If(self.data_in.valid):
                    m.d.sync += w.eq(self.data_in.payload)
                    m.d.comb += [paired.eq(1), finished.eq(pairs_left == 0)]
                    m.next = "INPUT"
                    with m.If(finished):
                        m.next = "SETTLE"
            with m.State("SETTLE"), m.If(settled):
                m.next = "STATE"
            for state, word, then in (
                ("STATE", fired, "PROBABILITY"),
                ("PROBABILITY", activation.probability, "SPILL"),
                ("SPILL", total[:_BITS], "NEXT"),
            ):
                with m.State(state):
                    m.d.comb += [self.data_out.payload.eq(word), self.data_out.valid.eq(1)]
                    with m.If(self.data_out.ready & (control.mode == Mode.EXPLAIN)):
                        m.next = then
                    with m.Elif(self.data_out.ready):
                        m.next = "NEXT"
            with m.State("NEXT"):
                m.d.sync += sums_left.eq(sums_left - 1)
                m.next = "CLEAR"
                with m.If(sums_left == 0):
                    m.d.comb += control.done.eq(1)
                    m.next = "IDLE"
        return m


def model(streams: NDArray[np.int32]) -> NDArray[np.uint32]:
    """For each row of x1, w1, x2, w2, ... as raw words: the state, the probability and the spill bits."""
    totals = (streams[:, ::2].astype(np.int64) * streams[:, 1::2]).sum(axis=1)
    probabilities, spills = np.empty(len(totals), np.int32), totals % 2**_BITS
    wrapped = (totals >> _BITS).astype(np.int32).astype(np.int64)
    _sigmoid(wrapped, probabilities, _TABLE.entries, _BITS, _TABLE.offset_bits)
    return np.column_stack([spills < probabilities, probabilities, spills]).astype(np.uint32)


def _runs() -> Iterator[Run]:
    random = np.random.RandomState(0)
    for sums, inputs, bits in ((1, 0, 18), (40, 3, 20), (8, 1, 31), (2, MAX_INPUTS, 17)):
        streams = random.randint(-(2**bits), 2**bits, (sums, 2 * (inputs or DEFAULT_INPUTS)), dtype=np.int32)
        words, expected, settings = streams.view(np.uint32), model(streams), {INPUTS: inputs, REPEATS: sums - 1}
        yield Run("explain", Mode.EXPLAIN, words, expected, registers=settings)
        yield Run("sample", Mode.SAMPLE, words, expected[:, 0])


def logic() -> UserLogic:
    """The circuit with its verification runs."""
    return UserLogic(UnitCircuit, runs=_runs(), patience=100, kind=_KIND, version=_VERSION)


class SingleUnit:
    """Sample one stochastic unit on a device, with the low bits that its sum drops as the random number.

    Parameters
    ----------
    device : Device
        An open device that holds the applet "unit". It is reset.

    Examples
    --------
    >>> import spillbit
    >>> with spillbit.connect("unit", "sim") as device:
    ...     spillbit.SingleUnit(device).sample([[1, 1], [-1, -1]], [20, 20]).tolist()
    [1, 0]
    """

    def __init__(self, device: Device) -> None:
        device.expect(versioned_identity(_KIND, _VERSION))
        device.reset()
        self._device = device

    def sample(self, x: ArrayLike, w: ArrayLike) -> NDArray[np.uint8]:
        """Return the unit's state, 0 or 1, for each row of the inputs `x` and the weights `w`.

        Both hold real numbers, which are floored to Q14.18. They are broadcast against each other.
        """
        try:
            pairs = np.stack(np.broadcast_arrays(np.asarray(x, np.float64), np.asarray(w, np.float64)), axis=-1)
        except (TypeError, ValueError) as error:
            raise InputError(f"x and w must be arrays of numbers that fit each other: {error}") from error
        if pairs.ndim < 2 or not 1 <= pairs.shape[-2] <= MAX_INPUTS:
            raise InputError(f"the unit takes rows of 1 to {MAX_INPUTS} inputs")
        if not ((pairs >= -FORMAT.limit) & (pairs < FORMAT.limit)).all():
            raise InputError(f"x and w must fit {FORMAT}: from {-FORMAT.limit:g} up to {FORMAT.limit:g}")
        streams = np.floor(pairs / FORMAT.step).astype(np.int32).reshape(-1, 2 * pairs.shape[-2])
        states = np.empty(len(streams), np.uint8)
        self._device.write_register(INPUTS, pairs.shape[-2])
        for first in range(0, len(streams), MAX_SUMS):
            batch = streams[first : first + MAX_SUMS]
            self._device.write_register(REPEATS, len(batch) - 1)
            states[first : first + MAX_SUMS] = self._device.run(Mode.SAMPLE, batch, len(batch))
        return states.reshape(pairs.shape[:-2])
