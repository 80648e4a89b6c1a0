"""The right factor of a product. Integers are multiplied in the narrowest way that is exact for their values."""

from typing import NamedTuple

import numpy as np

from spillbit.integers import ceil_div
from spillbit.kernels import simd
from spillbit.kernels.jit import kernel
from spillbit.kernels.products import ANY_LENGTH, Matrix, add_product, matrix
from spillbit.kernels.threads import Threads

_INT16, _INT32 = 2**15 - 1, 2**31 - 1
_FLOAT64 = 2**51 - 1
"""The largest whole number that `add_tile` sums in a float64."""
_WORTH_CONVERTING = 32
"""Rows of the left factor, which share the cost of converting the right one to floats."""
_SHORTEST_RUN = 4
"""Below this, emptying 32-bit sums costs more than summing in 64 bits."""


@kernel
def _survey(values: Matrix) -> tuple[int, int]:
    """The largest magnitude, and all values ORed."""
    low = high = bits = simd.repeat(0, values)
    for i in range(0, values.size, simd.WORDS):
        vector = simd.load(values, i)
        low, high, bits = min(low, vector), max(high, vector), bits | vector
    return max(simd.largest(~low) + 1, simd.largest(high)), simd.ored(bits)


@kernel
def _narrow(values: Matrix, shift: int, out: Matrix) -> None:
    for i in range(0, values.size, simd.WORDS):
        simd.store(out, i, simd.saturate(simd.load(values, i) >> shift, out))


@kernel
def _pair_rows(values: Matrix, out: Matrix) -> None:
    """An odd row out is paired with itself, where it meets the other factor's padding."""
    for row in range(len(out)):
        low, high, pairs = values[2 * row], values[min(2 * row + 1, len(values) - 1)], out[row]
        for i in range(len(pairs)):
            pairs[i] = low[i] & 0xFFFF | high[i] << 16


class Product(NamedTuple):
    """The arguments of `add_product`, but for its result."""

    left: Matrix
    right: Matrix
    across: bool
    run: int = ANY_LENGTH
    shift: int = 0


class Factor:
    """A padded matrix of floats or int32, or if `across`, its transpose. After changing `values`, call `refresh`."""

    def __init__(self, values: Matrix, threads: Threads, *, across: bool = False) -> None:
        self.values, self._threads, self._across = values, threads, across
        self._integers = values.dtype == np.int32
        if self._integers:
            rows, columns = values.shape
            paired = (rows, columns, np.int16) if across else (ceil_div(rows, 2), columns, np.uint32)
            self._pairs = matrix(*paired).view(np.uint32)
        self.largest = 0
        self.refresh()

    def refresh(self, largest: int | None = None) -> None:
        """`largest` is the greatest magnitude, if that is known."""
        self._floats: Matrix | None = None
        if not self._integers:
            return
        self.largest = _survey(self.values)[0] if largest is None else largest
        if self.largest <= _INT16 and self._across:
            _narrow(self.values, 0, self._pairs.view(np.int16))
        elif self.largest <= _INT16:
            _pair_rows(self.values, self._pairs)

    def times(self, left: Matrix) -> Product:
        """The product with a padded `left`, in the fastest types that are exact."""
        if not self._integers:
            return Product(left, self.values, self._across)
        largest, bits = _survey(left)
        shift = max((bits & -bits).bit_length() - 1, 0)  # States of 0 and 1 shrink to one bit.
        paired = self.largest <= _INT16
        run = _INT32 // max((largest >> shift) * self.largest << paired, 1)
        if largest >> shift <= _INT16 and run >= _SHORTEST_RUN:
            narrow = np.empty(left.shape, np.int16)
            _narrow(left, shift, narrow)
            if paired:
                return Product(narrow.view(np.uint32), self._pairs, self._across, run, shift)
            return Product(narrow, self.values, self._across, run, shift)
        run = _FLOAT64 // max(largest * self.largest, 1)
        if run < _SHORTEST_RUN or len(left) < _WORTH_CONVERTING:
            return Product(left, self.values, self._across)
        if self._floats is None:  # One instruction multiplies and adds these, and for 64-bit integers none does.
            self._floats = matrix(len(self.values), self.values.shape[1], np.float64)
            self._floats[...] = self.values
        return Product(left, self._floats, self._across, run)

    def add_product(self, left: Matrix, out: Matrix) -> None:
        """`out += left @ self`. For integers, the type of `out` must hold the result."""
        left, *rest = self.times(left)
        if self._threads.count == 1:
            add_product(left, *rest, out)
        else:
            self._threads.share(len(left), self.values.size, lambda rows: add_product(left[rows], *rest, out[rows]))
