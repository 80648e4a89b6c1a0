"""The encoder of inputs: from users' data to probabilities or raw integers, a few rows at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.kernels import simd
from spillbit.kernels.jit import inline, kernel
from spillbit.rbm.model.arithmetic import GAUSSIAN_LIMIT, Arithmetic, Floats
from spillbit.rbm.model.seeds import Purpose, seeded
from spillbit.rbm.model.settings import SETTINGS

Fill = Callable[[int, NDArray[Any]], None]
"""Fills an array with the rows from a position on."""

Rows = slice | NDArray[np.intp]

MEAN_ROWS = 4096
_RANGE_BITS = 12
_READ_DIRECTLY = np.dtype(np.uint8), np.dtype(np.float32), np.dtype(np.float64)


@inline
def _encode(x: Any, ends: tuple[float, float], threshold: float, input_scale: float) -> Any:
    p = np.float64(x > threshold) if threshold >= 0 else min(max(x, ends[0]), ends[1])
    return np.rint(p * input_scale) if input_scale else p


@kernel
def _convert(
    values: NDArray[Any],
    rows: NDArray[np.intp],
    scale: float,
    ends: tuple[float, float],
    threshold: float,
    input_scale: float,
    out: NDArray[Any],
) -> None:
    """Scale, clip to `ends`, threshold (if that is 0 or more) and round (if `input_scale` is not 0), in float64."""
    low, high = ends
    for n in range(len(out)):
        source, target = values[rows[n]], out[n]
        upcoming = rows[min(n + 2, len(rows) - 1)] * len(source)  # No processor can foresee a shuffled order.
        for i in range(0, len(source), simd.VECTOR_BYTES // values.itemsize):
            simd.prefetch(values, upcoming + i)
        if scale == 1 and threshold < 0 and not input_scale and low == 0:  # These are worth loops of their own.
            for i in range(len(source)):
                target[i] = min(max(source[i], values.dtype.type(low)), values.dtype.type(high))
        elif scale == 1 and threshold < 0 and input_scale:  # A power of two, so the values' own type is exact.
            least, most, factor = np.float32(low), np.float32(high), np.float32(input_scale)
            for i in range(len(source)):
                target[i] = np.rint(min(max(source[i], least), most) * factor)
        elif scale == 1:
            for i in range(len(source)):
                target[i] = _encode(np.float64(source[i]), ends, threshold, input_scale)
        else:
            for i in range(len(source)):
                target[i] = _encode(np.float64(source[i]) / scale, ends, threshold, input_scale)


def is_sparse(values: Any) -> bool:
    """`scipy.sparse.issparse`, which is slow to import, and which an array does not need."""
    if isinstance(values, np.ndarray):
        return False
    from scipy import sparse

    return sparse.issparse(values)


def _bounds(values: Any) -> tuple[float, float]:
    """The least and the greatest value, though the least may be given as 0 if it is more.

    That saves a pass over the data: read as unsigned integers, positive floats keep their order, and others are larger.
    """
    if isinstance(values, np.ndarray) and values.dtype in _READ_DIRECTLY:
        high = values.view(f"u{values.itemsize}").max().view(values.dtype)
        if not np.signbit(high):
            return 0.0, float(high)
    return float(values.min()), float(values.max())


class Samples:
    """A checked view of a 2-D array or CSR matrix. It is never copied whole, so bytes stay bytes.

    Values outside [0, 1] are refused, unless it is told to `clip` them.
    """

    ends = 0.0, 1.0

    def __init__(self, values: Any, *, scale: float = 1.0, threshold: float | None = None, clip: bool = False) -> None:
        self.values = values
        self.scale = scale = SETTINGS["scale"].check("scale", scale)
        self.threshold = SETTINGS["threshold"].check("threshold", threshold)
        low, high = _bounds(values)
        if not math.isfinite(low + high):
            self._refuse_first_non_finite()
        # Rounding in a scaler may leave a value a last bit outside, which is no reason to stop.
        slack = scale * 1e-6
        if not clip and (low < -slack or high > scale + slack):
            remedy = (
                f"Give the value that stands for 1: scale={high:g} would fit. For columns in different units, "
                "standardise them and use visible='gaussian'."
                if low >= -slack
                else "Negative values in data cannot be scaled away: shift them first, as MinMaxScaler does."
            )
            raise InputError(
                f"values must lie in [0, 1] once divided by scale, which is {scale:g}, "
                f"but the data runs from {float(values.min()):g} to {high:g}. {remedy}"
            )
        self._high: float = high

    def refuse_if_scaled_already(self) -> None:
        """A model remembers its scale, and would divide data that is in [0, 1] already down to nearly nothing."""
        if self.scale >= 8 and 0 < self._high <= 1 and (len(self) >= 100 or (self._dense(slice(None)) % 1).any()):
            raise InputError(
                f"scale is {self.scale:g}, but no value is above 1, so the data looks scaled already. Give "
                f"scale=1, or confirm the scale: with --scale {self.scale:g}, or in Python with a spillbit.Dataset."
            )

    def refuse_if_unscaled(self) -> None:
        """Before learning, where values are clipped that may not be meant to be."""

    def _refuse_first_non_finite(self) -> None:
        for row in range(len(self)):
            values = self._dense(slice(row, row + 1))[0]
            for column in np.flatnonzero(~np.isfinite(values))[:1]:
                what = "NaN" if np.isnan(values[column]) else "infinity"
                raise InputError(f"the data holds {what}, first in sample {row}, feature {column} (counting from 0)")

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_features(self) -> int:
        return int(self.values.shape[1])

    def _dense(self, rows: Rows) -> NDArray[Any]:
        return self.values[rows].toarray() if is_sparse(self.values) else self.values[rows]

    def _converter(self, values: NDArray[Any], rows: NDArray[np.intp], input_scale: float) -> Fill:
        values = values.view(np.uint8 if values.dtype == np.bool_ else values.dtype)
        if values.dtype not in _READ_DIRECTLY or not values.flags.c_contiguous or not values.flags.aligned:
            values, rows = np.ascontiguousarray(values[rows], np.float64), np.arange(len(rows))
        values.flags.writeable = False  # So that one compiled kernel serves read-only data too.
        settings = self.scale, self.ends, -1.0 if self.threshold is None else self.threshold, input_scale
        return lambda start, out: _convert(values, rows[start:], *settings, out)

    def _converted(self, values: NDArray[Any], input_scale: float, dtype: Any) -> NDArray[Any]:
        out = np.empty(values.shape, dtype)
        self._converter(values, np.arange(len(values)), input_scale)(0, out)
        return out

    def __getitem__(self, rows: Rows) -> NDArray[np.float64]:
        return self._converted(self._dense(rows), 0.0, np.float64)

    def filler(self, rows: NDArray[np.intp], arithmetic: Arithmetic) -> Fill:
        """`encoded`, a part at a time, into arrays that the caller has."""
        if not is_sparse(self.values):
            return self._converter(self.values, rows, arithmetic.input_scale)
        part = self.encoded_sparse(rows, arithmetic)
        owners = np.repeat(np.arange(len(rows)), np.diff(part.indptr))

        def scatter(start: int, out: NDArray[Any]) -> None:
            stored = slice(part.indptr[start], part.indptr[start + len(out)])
            out.fill(0)
            out.ravel()[(owners[stored] - start) * out.shape[1] + part.indices[stored]] = part.data[stored]

        return scatter

    def encoded(self, arithmetic: Arithmetic, rows: Rows = slice(None)) -> NDArray[Any]:
        """The rows as kernels and circuits take them: in the arithmetic's own numbers, padded to whole vectors."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        out = simd.aligned_zeros(len(rows), simd.padded(self.n_features), arithmetic.dtype)
        self.filler(rows, arithmetic)(0, out)
        return out

    def encoded_sparse(self, rows: Rows, arithmetic: Arithmetic) -> Any:
        """The same for rows of sparse data, which stay sparse."""
        from scipy import sparse

        part = self.values[rows]
        part.sum_duplicates()
        encoded = self._converted(part.data[None], arithmetic.input_scale, arithmetic.dtype)[0]
        return sparse.csr_array((encoded, part.indices, part.indptr), part.shape)

    def chunks(self, size: int) -> Iterator[NDArray[np.float64]]:
        for start in range(0, len(self), size):
            yield self[start : start + size]

    def means(self, seed: int, chunk_rows: int) -> Floats:
        """Each input's mean, over up to `MEAN_ROWS` rows. Half a row each of zeros and ones keep it off 0 and 1."""
        rows = np.sort(seeded(seed, Purpose.MEANS).permutation(len(self))[:MEAN_ROWS])
        totals = np.zeros(self.n_features, np.int64)
        for start in range(0, len(rows), chunk_rows):
            # Rounded values add up exactly, and so alike on every processor.
            raw = self._converted(self._dense(rows[start : start + chunk_rows]), 2.0**18, np.int32)
            totals += raw.sum(axis=0)
        return (totals / 2**18 + 0.5) / (len(rows) + 1)

    def first_row_means(self) -> Floats:
        """The first row's mean, for every input. It is all that is known of a stream, however its rows are cut."""
        ones = np.rint(self[:1] * 2**18).sum() / 2**18 + 0.5
        return np.full(self.n_features, ones / (self.n_features + 1))


class RealSamples(Samples):
    """For Gaussian units. The few values past `GAUSSIAN_LIMIT` are clipped."""

    ends = -float(GAUSSIAN_LIMIT), float(GAUSSIAN_LIMIT)

    def __init__(self, values: Any, *, scale: float = 1.0) -> None:
        super().__init__(values, scale=scale, clip=True)

    def refuse_if_unscaled(self) -> None:
        """Clipping would spoil a column that is often past the limit."""
        some = np.abs(self._dense(slice(None, None, len(self) // MEAN_ROWS + 1))) > GAUSSIAN_LIMIT * self.scale
        for column in np.flatnonzero(some.sum(axis=0) > len(some) // 20 + 1)[:1]:
            raise InputError(
                f"Gaussian units take values from -{GAUSSIAN_LIMIT} to {GAUSSIAN_LIMIT}, and feature {column} "
                "(counting from 0) is often outside. Standardise the columns first, or give a scale."
            )


class RangedSamples(Samples):
    """Data in any units. Each column's range, from `low` to `high`, becomes [0, 1], and values outside are clipped."""

    def __init__(self, values: Any, low: Floats, high: Floats, *, threshold: float | None = None) -> None:
        super().__init__(values, threshold=threshold, clip=True)
        self.low, self.gain = low_and_gain(low, high)

    def __getitem__(self, rows: Rows) -> Floats:
        return self._converted((self._dense(rows) - self.low) * self.gain, 0.0, np.float64)

    def filler(self, rows: NDArray[np.intp], arithmetic: Arithmetic) -> Fill:
        return self._converter((self._dense(rows) - self.low) * self.gain, np.arange(len(rows)), arithmetic.input_scale)


def low_and_gain(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Both are rounded up to a few binary digits, so that a circuit can apply them exactly."""
    span = np.where(high > low, high - low, 1)
    step = np.ldexp(1.0, np.frexp(span)[1] - _RANGE_BITS)
    rounded = np.ceil(low / step) * step
    mantissas, exponents = np.frexp(1 / (span - (rounded - low)))
    return rounded, np.ldexp(np.ceil(mantissas * 2**_RANGE_BITS), exponents - _RANGE_BITS)
