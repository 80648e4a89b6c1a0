"""`transform` for many rows, by the product that suits the data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from spillbit.integers import ceil_div
from spillbit.kernels.factors import Factor
from spillbit.kernels.products import Matrix, matrix, transposed
from spillbit.kernels.threads import Threads
from spillbit.kernels.tiles import TALL
from spillbit.rbm.learning.batch.activation import SERIES, activate_floats, probabilities_as_floats
from spillbit.rbm.model.arithmetic import FixedArithmetic, FloatArithmetic
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.samples import Samples, is_sparse
from spillbit.rbm.model.state import State

_TILED_ROWS = 32 * TALL
_BLOCK_VALUES = 2**21
_LARGEST_ACTIVATION = 87.0
_SCIPY_BELOW, _BLAS_ABOVE = 0.03, 0.25
"""Shares of values that are not zero. Between the two, tiles are fastest."""
_CACHE_BYTES = 2**20
"""BLAS is faster only for weights that do not fit the cache, since it repacks them. It has no integers."""
_UNREAD = np.empty((0, 0), np.int32)


def _activate_fixed(arithmetic: FixedArithmetic, biases: Matrix, sums: Matrix, out: Matrix) -> None:
    probabilities_as_floats(biases, arithmetic.table.entries, arithmetic.constants, sums, out)


def _activate_float(arithmetic: FloatArithmetic, biases: Matrix, sums: Matrix, out: Matrix) -> None:
    out[...] = sums[: len(out), : len(biases)]
    activate_floats(out, biases, _UNREAD, _LARGEST_ACTIVATION, SERIES[out.dtype])


_ACTIVATE: dict[str, Any] = {"fixed": _activate_fixed, "float": _activate_float}


def hidden_probabilities(parameters: Parameters, state: State, samples: Samples, threads: Threads) -> Matrix:
    """What `online.infer` gives."""
    arithmetic = parameters.arithmetic
    out: Matrix = np.empty((len(samples), parameters.n_hidden), arithmetic.output_dtype)
    activate = partial(_ACTIVATE[arithmetic.kind], arithmetic, state.hidden_bias)
    return from_sums(parameters, state, samples, threads, activate, out)


def from_sums(
    parameters: Parameters,
    state: State,
    samples: Samples,
    threads: Threads,
    activate: Callable[[Matrix, Matrix], None],
    out: Matrix,
) -> Matrix:
    """Fill `out`, a row for each sample. `activate` gets some rows of the hidden units' sums, and those of `out`."""
    arithmetic, n_visible, n_hidden = parameters.arithmetic, parameters.n_visible, parameters.n_hidden
    sum_type = arithmetic.sum_dtype
    block = max(_BLOCK_VALUES // max(n_visible, n_hidden), _TILED_ROWS)

    def by_scipy(rows: slice) -> None:
        activate(samples.encoded_sparse(rows, arithmetic).astype(sum_type) @ upward, out[rows])

    def by_blas(rows: slice) -> None:
        visible = matrix(min(block, rows.stop - rows.start), n_visible, arithmetic.dtype)
        for start in range(rows.start, rows.stop, block):
            part = out[start : min(start + block, rows.stop)]
            samples.filler(np.arange(start, start + len(part)), arithmetic)(0, visible[: len(part)])
            activate(np.matmul(visible[: len(part)], state.padded_weights.T, out=part), part)

    def by_tiles(rows: slice) -> None:
        visible, sums = matrix(_TILED_ROWS, n_visible, arithmetic.dtype), matrix(_TILED_ROWS, n_hidden, sum_type)
        for first in range(rows.start, rows.stop, block):
            whole = out[first : min(first + block, rows.stop)]
            fill = samples.filler(np.arange(first, first + len(whole)), arithmetic)
            for start in range(0, len(whole), _TILED_ROWS):
                part = whole[start : start + _TILED_ROWS]
                fill(start, visible[: len(part)])
                sums.fill(0)
                factor.add_product(visible[: len(part)], sums[: len(part)])
                activate(sums, part)

    if is_sparse(samples.values) and samples.values.nnz < _SCIPY_BELOW * len(samples) * n_visible:
        upward: Matrix = transposed(state.padded_weights.astype(arithmetic.dtype, copy=False), n_visible).astype(
            sum_type, copy=False
        )
        job = by_scipy
    elif (
        state.weights.dtype.kind == "f"
        and state.weights.nbytes > _CACHE_BYTES
        and np.mean(samples[:: ceil_div(len(samples), 8)] != 0) > _BLAS_ABOVE
    ):
        job = by_blas
    else:
        factor, job = (
            Factor(transposed(state.padded_weights.astype(arithmetic.dtype, copy=False), n_visible), Threads(1)),
            by_tiles,
        )
    threads.share(len(samples), state.weights.size, job)
    return out
