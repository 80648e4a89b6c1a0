"""Two functions of `scipy.special`, with the same bits. Importing that takes longer than a small model's training."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spillbit.kernels.jit import kernel


@kernel
def _expit_in_place(values: NDArray[Any]) -> None:
    one = values.dtype.type(1)
    for i in range(len(values)):
        values[i] = one / (one + math.exp(-values[i]))


def expit(x: NDArray[Any]) -> NDArray[Any]:
    """The sigmoid of an array of floats. It uses the C library's `exp`, since NumPy's last bit varies by processor."""
    result = np.copy(x, order="K")
    _expit_in_place(result.ravel(order="K"))
    return result


def log_softmax(scores: NDArray[Any]) -> NDArray[Any]:
    """For each row of finite scores."""
    below_best = scores - scores.max(axis=1, keepdims=True)
    return below_best - np.log(np.exp(below_best).sum(axis=1, keepdims=True))
