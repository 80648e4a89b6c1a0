"""From the sums of many rows to their probabilities, and to the bits that spill on the way."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from spillbit.fixed import layer
from spillbit.kernels.jit import kernel
from spillbit.kernels.products import Matrix
from spillbit.rbm.model.arithmetic import FLOAT_WORD_BITS, Constants

_LOG2_E, _LOG_2 = math.log2(math.e), math.log(2)
SERIES = {
    np.dtype(dtype): tuple(dtype(1 / math.factorial(n)) for n in range(degree, -1, -1))
    for dtype, degree in ((np.float32, 6), (np.float64, 12))
}
"""The Taylor series of the exponential, with enough terms for each type at arguments up to half of log 2."""


@register_jitable(forceinline=True, fastmath={"contract"})  # Each term is then one instruction.
def exp_below_zero(x: Any, number: Any, series: tuple[Any, ...]) -> Any:
    """For x from -87 to 0. A call to the maths library would not be vectorised."""
    power = np.rint(x * number(_LOG2_E))
    rest, total = x - power * number(_LOG_2), number(0)
    for coefficient in series:
        total = total * rest + coefficient
    return total * number(np.int32(np.int32(power) + 127 << 23).view(np.float32))


@kernel
def activate_floats(sums: Matrix, biases: Matrix, spilled: Matrix, bound: float, series: Any) -> None:
    """In place. Activations count as at most `bound` in magnitude. `spilled` may have no rows."""
    number = sums.dtype.type
    for row in range(len(sums)):
        x = sums[row]
        for i in range(len(biases)):
            x[i] += biases[i]
        if len(spilled):
            for i in range(len(biases)):
                spilled[row, i] = np.float32(x[i]).view(np.int32) & (1 << FLOAT_WORD_BITS) - 1
        for i in range(len(biases)):
            tail = exp_below_zero(-min(abs(x[i]), number(bound)), number, series)
            x[i] = (tail if x[i] < 0 else number(1)) / (number(1) + tail)


@kernel
def probabilities_as_floats(biases: Matrix, table: Matrix, c: Constants, sums: Matrix, out: Matrix) -> None:
    """The hidden layer's, for each row of `out`."""
    raw, step = np.empty(len(biases), np.int32), 2.0**-c.probability_bits
    for row in range(len(out)):
        layer.probabilities(sums[row], c.probability_bits, biases, raw, None, table, c)
        for j in range(len(raw)):
            out[row, j] = raw[j] * step


@kernel
def activate_raw(
    sums: Matrix, sum_bits: int, biases: Matrix, out: Matrix, dropped: Matrix, table: Matrix, c: Constants
) -> None:
    """`layer.probabilities` for each row. `dropped` may have no rows."""
    unread = np.empty(len(biases), np.int32)
    for row in range(len(out)):
        p = out[row][: len(biases)]
        layer.probabilities(sums[row], sum_bits, biases, p, dropped[row] if len(dropped) else unread, table, c)
