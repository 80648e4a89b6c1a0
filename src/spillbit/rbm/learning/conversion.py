"""Round weights that were trained in another format into a model, and measure what that costs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from spillbit.errors import InputError
from spillbit.fixed.format import MAX_WIDTH
from spillbit.rbm.learning import online
from spillbit.rbm.model.arithmetic import Floats, integer_bits
from spillbit.rbm.model.logistic import expit
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.samples import Samples

_DEFAULT_WIDTH, _LEAST_FRACTION_BITS, _BIAS_INTEGER_BITS = 16, 8, 10
_PROBES = 256


class Conversion(NamedTuple):
    """How many weights and biases were `clipped` to their format, and the `max_error` of a hidden probability.

    The error is the largest on 256 random inputs, from sparse to full, half of them binary.
    """

    clipped: int
    max_error: float


def checked_values(weights: Any, hidden_bias: Any, visible_bias: Any) -> dict[str, Floats]:
    """By their names in `State`."""
    try:
        weights, hidden_bias, visible_bias = (np.asarray(each, float) for each in (weights, hidden_bias, visible_bias))
    except (TypeError, ValueError) as error:
        raise InputError(f"the weights and biases must be arrays of numbers ({error})") from error
    if weights.ndim != 2 or not weights.size or (hidden_bias.shape, visible_bias.shape) != tuple(zip(weights.shape)):
        raise InputError(
            "the weights need a row for each hidden bias, and a column for each visible bias; got shapes "
            f"{weights.shape}, {hidden_bias.shape} and {visible_bias.shape}"
        )
    values = {"weights": weights, "visible_bias": visible_bias, "hidden_bias": hidden_bias}
    if not all(np.isfinite(each).all() for each in values.values()):
        raise InputError("the weights or biases hold NaN or infinity")
    return values


def formats_holding(values: Mapping[str, Floats]) -> dict[str, str]:
    """Settings for 16-bit weights that clip nothing. Large weights get more bits, to keep 8 for the fraction."""
    bits = min(integer_bits(values["weights"]), MAX_WIDTH - _LEAST_FRACTION_BITS)
    fraction_bits = max(_DEFAULT_WIDTH - bits, _LEAST_FRACTION_BITS)
    formats = {"weight_format": f"Q{bits}.{fraction_bits}"}
    bias_bits = min(max(integer_bits(values["visible_bias"]), integer_bits(values["hidden_bias"])), MAX_WIDTH)
    if bias_bits > max(bits, _BIAS_INTEGER_BITS):
        formats["bias_format"] = f"Q{bias_bits}.{min(fraction_bits, MAX_WIDTH - bias_bits)}"
    return formats


def convert_into(model: Model, values: Mapping[str, Floats]) -> Conversion:
    """Replace the model's weights and biases."""
    arithmetic, clipped = model.parameters.arithmetic, 0
    for name, floats in values.items():
        clipped += arithmetic.outside(floats, bias=name != "weights").size
        getattr(model.state, name)[...] = arithmetic.store(floats, bias=name != "weights")
    random, shape = np.random.RandomState(0), (_PROBES, model.parameters.n_visible)
    probes = (random.random_sample(shape) < np.linspace(0, 1, _PROBES)[:, None] ** 2).astype(float)
    probes[::2] *= random.random_sample(probes[::2].shape)
    exact = expit(probes @ values["weights"].T + values["hidden_bias"])
    error = online.infer(arithmetic, model.state, Samples(probes).encoded(arithmetic)) - exact
    return Conversion(clipped, float(np.abs(error).max()))
