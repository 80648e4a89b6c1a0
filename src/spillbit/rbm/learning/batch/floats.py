"""A batch's layers and update in floating point."""

import numpy as np

from spillbit.kernels.jit import kernel
from spillbit.kernels.products import Matrix
from spillbit.kernels.threads import Threads
from spillbit.rbm.learning.batch.activation import SERIES, activate_floats
from spillbit.rbm.learning.batch.layers import Layers
from spillbit.rbm.learning.online_float import LARGEST_ACTIVATION
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.state import State

_NEGLIGIBLE = 1e-30
"""A fading velocity stops here, short of the subnormal numbers, which are slow."""


@kernel
def _follow(offsets: Matrix, data: Matrix, window: int) -> None:
    totals = np.zeros(len(offsets), data.dtype)
    for row in range(len(data)):
        for i in range(len(offsets)):
            totals[i] += data[row, i]
    for i in range(len(offsets)):
        offsets[i] += (totals[i] - len(data) * offsets[i]) / window


@kernel
def _add_rows(shares: Matrix, rows: Matrix, totals: Matrix) -> None:
    for row in range(len(rows)):
        for i in range(len(totals)):
            totals[i] += shares[row] * rows[row, i]


@kernel
def _subtract_outer(column: Matrix, row: Matrix, values: Matrix) -> None:
    for i in range(len(column)):
        for j in range(len(row)):
            values[i, j] -= column[i] * row[j]


@kernel
def _fade(velocity: Matrix, momentum: float) -> None:
    for i in range(len(velocity)):
        velocity[i] *= velocity.dtype.type(momentum) * (abs(velocity[i]) > _NEGLIGIBLE)


class FloatLayers(Layers):
    def __init__(self, parameters: Parameters, state: State, threads: Threads, size: int) -> None:
        super().__init__(parameters, state, threads, size)
        self.one, self.firing = 1.0, 1 / (1 - self.settings.dropout)
        self._series = SERIES[self.upward.dtype]

    def activate(self, side: int, other: Matrix, out: Matrix, spilled: Matrix) -> None:
        out.fill(0)
        self.feeding[side].add_product(other, out)
        activate_floats(out, self.biases[side], spilled, LARGEST_ACTIVATION, self._series)

    def _centred_shares(self, side: int, values: Matrix, window: int) -> Matrix:
        """Move the layer's offsets, and return each row's share in the other layer's bias."""
        offsets = self.offsets[side]
        _follow(offsets, values[: len(values) // 2], window)
        return 1 + offsets @ offsets - np.einsum("ni,i", values[:, : len(offsets)], offsets)

    def _update(self, visible: Matrix, hidden: Matrix, rate: float, divisor: int, window: int) -> None:
        settings, layers = self.settings, (visible, hidden)
        steps = np.full(len(visible), rate / divisor, visible.dtype)
        steps[len(visible) // 2 :] = -rate / divisor
        moved = *self.biases, self.upward
        changed = (*self.bias_velocities, self.velocity) if settings.momentum else moved
        if settings.momentum:
            for velocity in changed:
                _fade(velocity.ravel(), settings.momentum)
        weights = changed[2]
        if settings.weight_decay:
            weights -= rate * settings.weight_decay * self.upward

        shares = [steps, steps]
        if settings.centred:
            shares = [steps * self._centred_shares(side, layers[side], window) for side in (1, 0)]
        for side, values in enumerate(layers):
            _add_rows(shares[side], values, changed[side])
            if settings.centred:
                changed[side][...] -= shares[side].sum() * self.offsets[side]
        if settings.centred:
            hidden[:, : self.units[1]] -= self.offsets[1]
        hidden *= steps[:, None]
        columns, rows = self.outer_factors(visible, hidden)
        rows.add_product(columns, weights)
        if settings.centred:  # The visible offsets come off last, so that the data stays sparse.
            _subtract_outer(self.offsets[0], hidden.sum(axis=0), weights)

        if settings.momentum:
            for values, velocity in zip(moved, changed, strict=True):
                values += velocity
