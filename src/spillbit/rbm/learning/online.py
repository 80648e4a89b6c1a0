"""Online CD-1 and inference on encoded samples: the way from a model's arrays into the kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spillbit.entropy.sources import Words
from spillbit.rbm.learning import online_fixed, online_float
from spillbit.rbm.model.arithmetic import Arithmetic, FixedArithmetic, FloatArithmetic
from spillbit.rbm.model.logistic import expit
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.state import State, padded_rows

Trace = NDArray[np.int64]


def _learn_fixed(arithmetic: FixedArithmetic, trace: Trace, weights: NDArray[Any], *arrays: Any) -> int:
    """Bytes are widened once for all the samples, and not at every step."""
    wide = padded_rows(weights, np.int16) if weights.dtype == np.int8 else weights
    overflows = online_fixed.learn(wide, *arrays, trace, arithmetic.table.entries, arithmetic.constants)
    if wide is not weights:
        weights[...] = wide
    return overflows


def _learn_float(arithmetic: FloatArithmetic, trace: Trace, *arrays: Any) -> int:
    online_float.learn(*arrays, arithmetic.learning_rate, arithmetic.gaussian)
    return 0


def infer_raw(arithmetic: FixedArithmetic, state: State, samples: NDArray[Any]) -> NDArray[np.int32]:
    table, constants = arithmetic.table.entries, arithmetic.constants
    return online_fixed.infer(state.padded_weights, state.hidden_bias, samples, table, constants)


def _infer_fixed(arithmetic: FixedArithmetic, state: State, samples: NDArray[Any]) -> NDArray[Any]:
    return infer_raw(arithmetic, state, samples) / arithmetic.input_scale


def _infer_float(arithmetic: FloatArithmetic, state: State, samples: NDArray[Any]) -> NDArray[Any]:
    return expit(samples @ state.padded_weights.T + state.hidden_bias)


_LEARN: dict[str, Any] = {"fixed": _learn_fixed, "float": _learn_float}
_INFER: dict[str, Any] = {"fixed": _infer_fixed, "float": _infer_float}


def infer(arithmetic: Arithmetic, state: State, samples: NDArray[Any]) -> NDArray[Any]:
    """The hidden probabilities, as floats."""
    return _INFER[arithmetic.kind](arithmetic, state, samples)


def learn(parameters: Parameters, state: State, samples: NDArray[Any], *, traced: bool = False) -> Trace:
    """One step for each row, in place. If `traced`, it returns the trace that `online_fixed.py` describes."""
    count, arithmetic = len(samples), parameters.arithmetic
    kept, drawn = state.entropy, np.empty((count, 1, 0), np.uint32)
    if generators := parameters.entropy.generators:
        phases = 2 if parameters.stochastic else 1
        drawn = generators.draw(state.entropy, count * phases, parameters.n_hidden).reshape(count, phases, -1)
        kept = kept[:0]
    trace = np.zeros((count, 2, 4, parameters.n_hidden if traced else 0), np.int64)
    steps = state.steps % 2**32  # Only its low bits are used.
    arrays = state.padded_weights, state.visible_bias, state.hidden_bias, kept, drawn, samples, steps
    state.saturations += _LEARN[arithmetic.kind](arithmetic, trace, *arrays)
    state.steps += count
    return trace


def learn_and_record(parameters: Parameters, state: State, samples: NDArray[Any], *, rounding: bool = False) -> Words:
    """`learn` in fixed point. Returns the word that each hidden unit sampled or else rounded with, a row per step."""
    return learn(parameters, state, samples, traced=True)[:, int(rounding), online_fixed.WORD].astype(np.uint32)
