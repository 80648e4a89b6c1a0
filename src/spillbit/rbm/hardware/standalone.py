"""An RBM, a classifier or a detector as a `PacketCore`: its standalone circuit, and the packets that check it."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from amaranth.lib import wiring
from numpy.typing import NDArray

from spillbit.eda.chips import Chip
from spillbit.errors import InputError
from spillbit.flow.core import Words
from spillbit.flow.packets import Packet, PacketCore
from spillbit.rbm.circuit.standalone import StandaloneCore, core_members, inputs_each
from spillbit.rbm.hardware import protocol
from spillbit.rbm.hardware.core import RBMCore
from spillbit.rbm.learning import classifier, detector, online
from spillbit.rbm.learning.detector_fixed import ALARM
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.scaling import Scaling
from spillbit.rbm.model.state import LEVEL, THRESHOLD, State
from spillbit.shell.standalone.device import Traits

Raw = NDArray[np.int64]
_BRIEF_SAMPLES, _RELEARNED_SAMPLES = 3, 12
_DEVICE_LANES = 2
"""By default. A line of text takes longer than more lanes would save."""
_ANSWERS = {
    "rbm": "An answer is a raw probability for each hidden unit.",
    "classifier": "An answer is the class's index, then each class's gap to it. tuser[15:1] is the true class.",
    "detector": "An answer is the score, then the worst column with the alarm in bit 31.",
}


class StandaloneRBM(PacketCore):
    """`encode` is the model's own way from a sensor's integers to a datapath's words. `rows` are those to test with."""

    def __init__(
        self,
        hosted: RBMCore,
        model: Model,
        model_file: bytes,
        scaling: Scaling,
        encode: Callable[[Raw], NDArray[np.int32]],
        rows: Raw,
        labels: NDArray[np.intp] | None,
    ) -> None:
        if hosted.layout.entropy.generators or hosted.layout.variant.sampling or hosted.layout.variant.replay:
            raise InputError("a standalone core learns with spill bits, and has neither sampling nor replay")
        self._hosted, self._scaling, self._encode = hosted.preloaded(always=True), scaling, encode
        self._parameters, self._state, self._model_file = model.parameters, model.state.copy(), model_file
        self._rows, self._labels = rows, labels
        self.name, self.identity, self.n_samples = hosted.name, hosted.identity, len(rows)
        self.updates_per_sample, self.patience = hosted.updates_per_sample, 100 * hosted.watchdog_timeout

    @property
    def lanes(self) -> int:  # type: ignore[override]
        return self._hosted.layout.lanes

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        layout = self._hosted.layout
        facts = layout.n_classes, layout.alarm is not None, layout.variant.learns, layout.contents is not None
        return Traits(self._scaling.format.integers, *facts)

    @property
    def summary(self) -> str:  # type: ignore[override]
        sample = f"A sample is {inputs_each(self._hosted.layout)} inputs in the format {self._scaling.format}."
        return "\n".join([*self._hosted.description, "", sample, _ANSWERS[self.name.removeprefix("spillbit_")]])

    def ports(self) -> dict[str, wiring.Member]:
        return core_members(self._hosted.layout, self._scaling)

    @property
    def blueprint(self) -> object:
        return self._hosted.blueprint, self._scaling

    def circuit(self, *, in_device: bool = False) -> wiring.Component:
        return StandaloneCore(self._hosted.layout, self._scaling, in_device=in_device)

    def stored(self) -> tuple[Words, bytes]:
        return protocol.pack_state(self._state, self._hosted.layout.variant), self._model_file

    def _with(self, hosted: RBMCore) -> Self:
        core = copy.copy(self)
        core._hosted = hosted
        return core

    def preloaded(self) -> Self:
        hosted = copy.copy(self._hosted)
        hosted.layout = replace(hosted.layout, single_port=False)
        return self._with(hosted.preloaded(always=True))

    def fitted(self, chip: Chip, *, fill: bool, flash: bool) -> Self:
        chip = chip if flash else replace(chip, capacity=replace(chip.capacity, spram=0))
        hosted = self._hosted.fitted(chip, fill=fill, most_lanes=_DEVICE_LANES)
        if flash and chip.capacity.spram:  # An iCE40: see `Hosted.on_board`.
            hosted.layout = replace(hosted.layout, contents=None)
        return self._with(hosted)

    def _packet(self, state: State, row: Raw, *, learn: bool, label: int = 0, timed: bool = False, **ports: int) -> Any:
        """The model answers, and then learns as the core should."""
        parameters, layout, rows = self._parameters, self._hosted.layout, self._encode(row[None])
        ports = {"s_axis_tuser": learn | label << 1, **(ports if layout.variant.learns else {})}
        learn, alarm = learn and layout.variant.learns, False
        if layout.alarm:
            verdicts = detector.watch(parameters, state, rows, learn=learn, relearn=bool(ports.get("relearn")))
            answer, alarm = protocol.pack_verdicts(verdicts), bool(verdicts[0, ALARM])
        elif layout.n_classes:
            answer = protocol.pack_scores(classifier.raw_scores(layout.arithmetic, state, rows))
            if learn:
                classifier.learn(parameters, state, rows, np.array([label]), ports.get("halvings", 0))
        else:
            answer = online.infer_raw(layout.arithmetic, state, rows)[0].astype(np.uint32)
            if learn:
                online.learn(parameters, state, rows)
        return Packet(row.astype(np.uint32), ports, answer, alarm, timed)

    def packets(self, *, brief: bool = False) -> Iterator[Packet]:
        state, layout, rows = self._state.copy(), self._hosted.layout, self._rows
        labels = np.arange(len(rows)) % (layout.n_classes or 1) if self._labels is None else self._labels
        for row, label in zip(rows[: _BRIEF_SAMPLES if brief else None], labels.tolist(), strict=False):
            yield self._packet(state, row, learn=True, label=label, timed=True)
        if brief:
            return
        # What must be dropped would be learned from otherwise, so the answers after it would show that.
        integers, words = self._scaling.format.integers, rows[0].astype(np.uint32)
        extremes = np.resize([integers[0], integers[-1]], len(words))
        faults = [Packet(np.resize(words, length), {"s_axis_tuser": 1}) for length in (len(words) + 1, len(words) - 1)]
        faults += [Packet(np.tile(words, 2), {"s_axis_tuser": 1})]
        if layout.n_classes and layout.variant.learns:
            faults += [Packet(words, {"s_axis_tuser": 1 | label << 1}) for label in (layout.n_classes, 2**14)]
        for index, fault in enumerate(faults):
            yield from [fault] * bool(len(fault.inputs))
            yield self._packet(state, extremes if index == 1 else rows[index % len(rows)], learn=index % 2 == 1)
        yield self._packet(state, rows[0], learn=False)
        yield Packet(words[: len(words) // 2 + 1], {"s_axis_tuser": 1, "reset": 1})
        if layout.alarm:
            watch = state.extras["watch"]
            watch[THRESHOLD] = watch[LEVEL] // 2
            yield Packet(watch[[THRESHOLD]].astype(np.uint32), {"set_threshold": 1})
        others = {"relearn": 1} if layout.alarm else {"halvings": 2} if layout.n_classes else {}
        for index in range(_RELEARNED_SAMPLES):
            yield self._packet(state, rows[index % len(rows)], learn=True, **others if index % 6 else {})  # type: ignore[arg-type]
