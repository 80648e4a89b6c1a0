"""An RBM as a `Core`: its circuit, and the runs that check it."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
from amaranth.lib import wiring
from numpy.typing import NDArray

from spillbit.eda.chips import Chip
from spillbit.errors import InputError
from spillbit.flow.core import Core, Run
from spillbit.integers import ceil_div
from spillbit.ranges import whole_number
from spillbit.rbm.circuit.lanes import MOST_FLATTENED
from spillbit.rbm.circuit.layout import MAX_LANES, Layout
from spillbit.rbm.circuit.top import LearnerCircuit
from spillbit.rbm.circuit.variant import HEARTBEAT_EVERY, LEARNER, Mode, Variant
from spillbit.rbm.hardware import protocol
from spillbit.rbm.hardware.classifier_runs import ClassifierScript
from spillbit.rbm.hardware.detector_runs import DetectorScript, synthetic_readings
from spillbit.rbm.hardware.fitting import fitted_layout, lanes_text
from spillbit.rbm.hardware.runs import Script, synthetic
from spillbit.rbm.model.arithmetic import FixedArithmetic
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.samples import Samples

MAX_WEIGHTS = 2**22
DEFAULT_LANES = 16
SYNTHETIC_SAMPLES = 32

_MODE_TEXTS = {
    Mode.LOAD: "takes the state. The model's is in the _state.hex file.",
    Mode.LEARN: "takes a count, then that many samples of {n_visible} raw inputs.",
    Mode.INFER: "takes a count and samples of {n_visible} raw inputs, and gives {n_hidden} probabilities for each.",
    Mode.READ: "gives the state.",
    Mode.TRACE: "learns, and gives two words per sample and hidden unit.",
    Mode.STORE: "takes a byte address, a length and that many words for m_axi. It gives 0, or 1 after an error.",
    Mode.REPLAY: "takes a count, an address and a length, and learns from there. It gives heartbeats, then 0 or 1.",
    Mode.START_CHAIN: "takes {n_units} words to stir, then {n_visible} values with bit 31 set if clamped.",
    Mode.SAMPLE: "takes a count of sweeps. It gives heartbeats, then the words, the values and their probabilities.",
}
_CLASSIFIER_TEXTS = {
    Mode.LEARN: "takes a count, then samples of {n_visible} raw inputs and a label word. It gives each one's class.",
    Mode.INFER: "takes a count and samples with label words, and gives each one's class, then each class's gap to it.",
    Mode.TRACE: "learns, and gives what infer does.",
}


_DETECTOR_TEXTS = {
    Mode.LEARN: "takes a count, then samples of a command and {n_columns} readings. Each gives a score and a verdict.",
    Mode.INFER: "does the same, and never learns.",
    Mode.SET_THRESHOLD: "takes the new threshold.",
}


def circuit_arithmetic(parameters: Parameters, variant: Variant = LEARNER) -> FixedArithmetic:
    """The arithmetic of a model that has this variant of the circuit. Any other model is refused."""
    arithmetic = parameters.arithmetic.fixed("circuit")
    software_only = [f"{name}={value!r}" for name, value in parameters.batch_settings.items()]
    if (entropy := parameters.entropy.name) == "numpy" or (parameters.n_classes and entropy != "spill"):
        software_only.append(f"entropy={entropy!r}")
    if parameters.n_classes and (variant.sampling or variant.replay):
        raise InputError("a classifier's circuit has neither sampling nor replay")
    if variant.sampling:
        parameters.check_bernoulli("sampling")
    if variant.learns and software_only:
        raise InputError(
            f"the learner circuit does not implement {', '.join(software_only)}, which is software only. "
            "The model still has a circuit that does not learn: add inference=True."
        )
    if variant.learns:
        arithmetic.check_rate()
    return arithmetic


class RBMCore(Core):
    """Verification goes on from the model's state, on the first `samples` rows of `data`."""

    def __init__(
        self,
        model: Model,
        variant: Variant = LEARNER,
        lanes: int | None = None,
        sigmoids: int | None = None,
        data: Samples | None = None,
        samples: int | None = None,
        labels: NDArray[np.intp] | None = None,
    ) -> None:
        self._parameters = parameters = model.parameters
        self.name = f"spillbit_{'classifier' if parameters.n_classes else 'detector' if parameters.alarm else 'rbm'}"
        arithmetic = circuit_arithmetic(parameters, variant)
        self._state, self._given_lanes, self._sigmoids, self._memory = model.state.copy(), lanes, sigmoids, False
        self.labels, self.steady_pace = labels, not (parameters.n_classes or parameters.alarm)
        n_visible, n_hidden = parameters.n_visible, parameters.n_hidden
        layout = Layout(
            n_visible,
            n_hidden,
            arithmetic,
            parameters.entropy,
            1,
            n_classes=parameters.n_classes,
            alarm=parameters.alarm,
        ).of_variant(variant)
        if n_visible * n_hidden > MAX_WEIGHTS:
            raise InputError(f"{n_visible} x {n_hidden} weights are past a circuit's limit of {MAX_WEIGHTS:,}")
        if layout.entropy.count > MAX_LANES:
            raise InputError(f"{layout.entropy.count} generators are past a circuit's limit of {MAX_LANES}")
        if lanes is None:  # The fewest that are as fast as the default.
            lanes = 1 if parameters.alarm else ceil_div(n_hidden, ceil_div(n_hidden, DEFAULT_LANES))
        self.layout = layout.spread(lanes, sigmoids)
        self.lanes = self.layout.lanes

        if data is None:
            count = SYNTHETIC_SAMPLES if samples is None else samples
            count = whole_number("samples without data", count, 1, 2**27 // n_visible)
            if parameters.alarm:
                self.samples = Samples(synthetic_readings(model.state, count), clip=True)
            else:
                self.samples = synthetic(count, n_visible, gaussian=arithmetic.gaussian)
        else:
            self.samples = data
        wanted = len(self.samples) if samples is None else whole_number("samples", samples, 1, 2**32 - 1)
        self.n_samples = min(wanted, len(self.samples))
        self.updates_per_sample = n_visible * n_hidden if variant.learns else 0
        # Enough for any number of lanes, since Verilog that is given to be checked may have another.
        silent_samples = HEARTBEAT_EVERY + 1 if variant.sampling or variant.replay else 1
        busy = 4 * (n_visible + 3 * parameters.n_classes) * n_hidden + 64 * n_hidden + 8 * MAX_LANES
        self.watchdog_timeout = busy * silent_samples + (busy + n_visible**2 if parameters.alarm else 0)

    @property
    def identity(self) -> bytes:
        return protocol.identity(self._parameters, self.layout.variant)

    @property
    def description(self) -> list[str]:
        """What the circuit is, whoever drives it."""
        layout, settings = self.layout, self._parameters.as_dict()
        kind = f"a classifier of {layout.n_classes} classes" if layout.n_classes else "a restricted Boltzmann machine"
        kind = f"a detector for {layout.n_visible // 2} sensors" if layout.alarm else kind
        lines = [
            f"{kind} {'that learns on chip' if layout.variant.learns else 'for inference'}.\n",
            f"{layout.n_visible} visible and {layout.n_hidden} hidden units, in {lanes_text(layout)}.",
            "Weights {weight_format}, biases {bias_format}, probabilities {probability_format}.".format(**settings),
        ]
        if layout.variant.learns:
            lines.append("Rate {learning_rate:g}, entropy {entropy}; {rounding}, {overflow}.".format(**settings))
        return lines

    @property
    def summary(self) -> str:
        layout, variant, lines = self.layout, self.layout.variant, self.description
        sizes = {"n_visible": layout.n_visible, "n_hidden": layout.n_hidden, "n_columns": layout.n_visible // 2}
        sizes["n_units"] = layout.n_visible + layout.n_hidden
        texts = _MODE_TEXTS | (_CLASSIFIER_TEXTS if layout.n_classes else _DETECTOR_TEXTS if layout.alarm else {})
        lines += ["", *(f"Mode {mode:d} ({mode.label}) {texts[mode].format(**sizes)}" for mode in variant.modes)]
        if layout.n_classes:
            lines.append(
                "A label word has the class in bits 15..0, the rate's halvings in 19..16, and bit 31 set to learn."
            )
        if layout.alarm:
            lines.append(
                "A command has bit 0 set to learn, and bit 1 to relearn. Readings and scores have 8 fraction bits."
            )
            lines.append("A verdict has the alarm in bit 31, and the worst column below it.")
        if variant.sampling or variant.replay:
            lines.append(f"A heartbeat is what remains of the count, at each multiple of {HEARTBEAT_EVERY} above 0.")
        lines.append("The state must be loaded first." if layout.contents is None else "It starts with the model's.")
        sections = protocol.state_sections(self._parameters, variant)
        lines.append(f"The state, in words: {', '.join(f'{name} ({size})' for name, size in sections.items())}.")
        return "\n".join(lines)

    @property
    def blueprint(self) -> object:
        return replace(self.layout, contents=None), self.layout.contents is None

    def circuit(self) -> wiring.Component:
        return LearnerCircuit(self.layout)

    def files(self) -> Mapping[str, str]:
        words = protocol.pack_state(self._state, self.layout.variant)
        return {"_state.hex": words.astype(">u4").tobytes().hex("\n", 4) + "\n"}

    def runs(self, *, brief: bool = False) -> Iterator[Run]:
        arguments = self._parameters, self.layout.variant, self._state, self.samples, self.n_samples
        script = (DetectorScript if self.layout.alarm else Script)(*arguments)
        if self.layout.n_classes:
            script = ClassifierScript(*arguments, labels=self.labels)
        return script.runs(brief=brief, memory=self._memory)

    def preloaded(self, *, always: bool = False) -> Self:
        """Very many lanes are left empty, unless `always`: a module for each would take minutes to synthesise."""
        layout, core = self.layout, copy.copy(self)
        if not (layout.single_port or layout.entropy.generators) and (always or layout.lanes <= MOST_FLATTENED):
            core.layout = replace(layout, contents=protocol.state_contents(self._state))
        return core

    def beside_memory(self) -> Self:
        """This core, with runs that need a RAM on its AXI4 port."""
        core = copy.copy(self)
        core._memory = True
        return core

    def fitted(self, chip: Chip, *, fill: bool, most_lanes: int = MAX_LANES) -> Self:
        """A detector gains little from lanes, since it prepares its inputs one by one."""
        core, choose = copy.copy(self), self._given_lanes is None
        most = min(self.layout.n_hidden, most_lanes) if choose and fill and not self.layout.alarm else self.layout.lanes
        core.layout = fitted_layout(self.layout, chip, most_lanes=most if choose else None, sigmoids=self._sigmoids)
        core.lanes = core.layout.lanes
        return core
