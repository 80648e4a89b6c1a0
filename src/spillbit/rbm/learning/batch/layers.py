"""What learning by batches needs of an arithmetic, and the arrays that it works in."""

from abc import ABC, abstractmethod
from typing import Any

from spillbit.kernels.factors import Factor
from spillbit.kernels.products import Matrix, matrix, transpose, transposed
from spillbit.kernels.threads import Threads
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.state import State, padded_rows

OFFSET_WINDOW = 2**13
"""The centring offsets are running means over about this many samples."""


class Layers(ABC):
    """Changes `state` as it goes, but the state is whole only after `finish`. Pairs are visible first, then hidden."""

    one: Any
    """A probability of 1."""
    firing: Any
    """A hidden unit that is on, as the visible layer sees it: dropout makes up here for those that are missing."""
    rounding_words: Matrix
    """For stochastic rounding, a word for each hidden unit."""

    def __init__(self, parameters: Parameters, state: State, threads: Threads, size: int) -> None:
        self.state, self.settings, self.threads = state, parameters.settings, threads
        self.units = parameters.n_visible, parameters.n_hidden
        self.biases = state.visible_bias, state.hidden_bias
        self.upward = transposed(state.padded_weights, parameters.n_visible)
        self.feeding = Factor(self.upward, threads, across=True), Factor(self.upward, threads)
        self._rows: Factor | None = None
        self._columns = matrix(parameters.n_visible, 2 * size, self.upward.dtype)

        extras, dtype, sum_type = state.extras, parameters.arithmetic.dtype, parameters.arithmetic.sum_dtype
        self.offsets = [extras.get(f"{side}_offsets", matrix(1, 0, dtype)[0]) for side in ("visible", "hidden")]
        self.bias_velocities = [
            extras.get(f"{side}_velocity", matrix(1, 0, sum_type)[0]) for side in ("visible", "hidden")
        ]
        self.velocity = padded_rows(extras.get("weight_velocity", matrix(0, 0, sum_type)), sum_type)

    def outer_factors(self, visible: Matrix, hidden: Matrix) -> tuple[Matrix, Factor]:
        """Those of `visible.T @ hidden`."""
        transpose(visible, self._columns)
        if self._rows is None or self._rows.values.shape != hidden.shape:
            self._rows = Factor(hidden, self.threads)
        else:
            self._rows.values = hidden
            self._rows.refresh()
        return self._columns, self._rows

    def update(self, visible: Matrix, hidden: Matrix, rate: float, divisor: int) -> None:
        """Learn from the data's rows followed by as many of the model's. Overwrites them."""
        count = len(visible) // 2
        self.state.steps += count
        self._update(visible, hidden, rate, divisor, max(min(self.state.steps, OFFSET_WINDOW), count))
        self.feeding[1].refresh()
        self.feeding[0].refresh(self.feeding[1].largest)

    def finish(self) -> None:
        transpose(self.upward, self.state.padded_weights)
        if self.settings.momentum:
            self.state.extras["weight_velocity"][...] = self.velocity[:, : self.units[1]]

    @abstractmethod
    def activate(self, side: int, other: Matrix, out: Matrix, spilled: Matrix) -> None:
        """A layer's probabilities from the other layer's values, and its spill bits unless `spilled` has no rows."""

    @abstractmethod
    def _update(self, visible: Matrix, hidden: Matrix, rate: float, divisor: int, window: int) -> None:
        """Change `upward`, the biases, the offsets and the velocities."""
