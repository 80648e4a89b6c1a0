"""From a fitted estimator to its standalone core, which must scale a sensor's integers as the estimator would."""

import tempfile
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.flow.standalone import Standalone
from spillbit.rbm.hardware import protocol
from spillbit.rbm.hardware.core import RBMCore
from spillbit.rbm.hardware.standalone import Raw, StandaloneRBM
from spillbit.rbm.learning import detector_fixed
from spillbit.rbm.model.arithmetic import GAUSSIAN_LIMIT, Floats
from spillbit.rbm.model.samples import RangedSamples, RealSamples, Samples, is_sparse, low_and_gain
from spillbit.rbm.model.scaling import InputFormat, Scaling, divided_scaling, exact_scaling, threshold_scaling
from spillbit.rbm.model.watch import GAIN_WIDTH, HEADROOM_BITS, READING_BITS

Encode = Callable[[Floats], NDArray[np.int32]]
_DEVIATIONS = 128
"""A detector's default format has room for a reading this far from normal."""


def _of_detector(model: Any, format: InputFormat | None) -> tuple[Scaling, Encode]:
    (origins, steps), arrays = model.input_units_, model.state_.extras
    centres = origins + steps * arrays["offsets"] / 2**READING_BITS
    reach = np.abs(centres) + _DEVIATIONS * steps * 2.0 ** ((arrays["gains"] >> GAIN_WIDTH) - HEADROOM_BITS)
    whole = (steps == 1).all() and not origins.any()
    format = format or InputFormat.holding(
        -1, min(max(reach.max(), 2**14), 2**23 - 1) if whole else reach.max(), whole=whole
    )
    return exact_scaling(format, origins, 2**READING_BITS / steps), lambda X: detector_fixed.encode(X, origins, steps)


def _of_ranges(model: Any, format: InputFormat | None, one: int) -> tuple[Scaling, Encode]:
    ranges = model.input_ranges_
    format = format or InputFormat.holding(ranges.min(), ranges.max(), whole=not (ranges % 1).any())
    lows, gains = low_and_gain(*ranges)
    scaling = exact_scaling(format, lows, gains * one)
    if model.threshold is not None:
        limits = [
            Fraction(low) + Fraction(model.threshold) / Fraction(gain) for low, gain in zip(lows, gains, strict=True)
        ]
        scaling = threshold_scaling(format, limits, one)
    return scaling, lambda X: RangedSamples(X, *ranges, threshold=model.threshold).encoded(model.parameters_.arithmetic)


def _scale(model: Any) -> float:
    return float(model.scale if model.scale != 1 else model.model_.data_scale or 1)


def _of_scale(model: Any, format: InputFormat | None, one: int) -> tuple[Scaling, Encode]:
    arithmetic, scale = model.parameters_.arithmetic, _scale(model)
    bits, most = arithmetic.probability_bits, scale * (GAUSSIAN_LIMIT if arithmetic.gaussian else 1)
    if format is None and scale > 1 and scale.is_integer():
        format = InputFormat.holding(-most if arithmetic.gaussian else 0, most, whole=True)
    elif format is None:
        format = InputFormat(int(most).bit_length() + arithmetic.gaussian + bits, arithmetic.gaussian, bits)

    def encode(X: Floats) -> NDArray[np.int32]:
        if arithmetic.gaussian:
            return RealSamples(X, scale=scale).encoded(arithmetic)
        return Samples(X, scale=scale, threshold=model.threshold, clip=True).encoded(arithmetic)

    if model.threshold is None:
        return divided_scaling(format, scale, one), encode
    near = np.floor(model.threshold * scale * 2**format.fraction_bits) + np.arange(-2, 3)  # The encoder decides.
    last_off = near[encode(format.values(near)[:, None])[:, 0] == 0].max()
    return threshold_scaling(format, [Fraction(int(last_off), 2**format.fraction_bits)], one), encode


def _in_own_units(model: Any, samples: Samples, count: int, *, given: bool) -> Floats:
    """The rows to test with, as the model's data had them."""
    values = samples.values[:count].toarray() if is_sparse(samples.values) else samples.values[:count]
    if model.kind == "detector":
        return model.input_units_[0] + model.input_units_[1] * values / 2**READING_BITS
    if _has_ranges(model):
        return values if given else model.input_ranges_[0] + values * np.ptp(model.input_ranges_, axis=0)
    return values / samples.scale * _scale(model)


def _has_ranges(model: Any) -> bool:
    ranges = getattr(model, "input_ranges_", None)
    return ranges is not None and not (ranges == [[0], [1]]).all()


def standalone_design(model: Any, hosted: RBMCore, input_format: str | None, *, has_data: bool) -> Standalone:
    """`hosted` has the layout, and the samples and labels to test with."""
    given, one = (
        None if input_format is None else InputFormat.parse(input_format),
        1 << hosted.layout.probability.width - 1,
    )
    if model.kind == "detector":
        scaling, encode = _of_detector(model, given)
    else:
        scaling, encode = (_of_ranges if _has_ranges(model) else _of_scale)(model, given, one)
    rows = scaling.format.raw(_in_own_units(model, hosted.samples, hosted.n_samples, given=has_data))
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        model_file = path.read_bytes()

    def encode_raw(raw: Raw) -> NDArray[np.int32]:
        return encode(scaling.format.values(raw))

    return Standalone(StandaloneRBM(hosted, model.model_, model_file, scaling, encode_raw, rows, hosted.labels))


def take_state(model: Any, words: NDArray[np.uint32]) -> None:
    """Give a model the state that its device has saved. One for inference saves none, so that is the model's own."""
    sections = protocol.state_sections(model.parameters_)
    if len(words) == sum(sections.values()):
        state = protocol.unpack_state(words, model.parameters_)
        state.extras = model.state_.extras | state.extras
        model.model_.state = state
    elif len(words) > sum(sections.values()):
        raise InputError("the dump's state does not fit its model")
