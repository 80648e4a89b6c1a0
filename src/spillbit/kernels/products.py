"""Matrix products that skip zeros. BLAS has none for integers, and repacks the weights for every small batch.

A right factor and a result have their rows padded to whole vectors, with zeros.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spillbit.kernels import simd
from spillbit.kernels.jit import inline, kernel, uncounted
from spillbit.kernels.tiles import BLOCK, FLAT, MASK_STEP, TALL, add_tile, count_ones, nonzero_mask, transpose_tile

Matrix = NDArray[Any]

ANY_LENGTH = 2**31
_PIECE_COLUMNS = 80
_WIDE_BYTES = 192
_SPARSE_SHARES = 0.25, 0.7
"""Below this share of values that are not zero, flat tiles are faster: for narrow results, and for wide ones."""


@uncounted
def _mask(values: Matrix, row: int, first: int, last: int) -> int:
    """A bit for each value that is not zero, from column `first` up to `last` or to the end of a block."""
    mask = 0
    if last - first >= BLOCK:
        for k in range(0, BLOCK, MASK_STEP):
            mask |= nonzero_mask(values, row, first + k) << k
        return mask
    for k in range(0, last - first, MASK_STEP):
        mask |= nonzero_mask(values, row, first + k) << k
    return mask & (1 << last - first) - 1


@inline
def _masks(left: Matrix, depth: int) -> tuple[NDArray[np.int64], int]:
    """By block of terms and by row; and the number of bits that are set."""
    masks, count = np.empty((-(-depth // BLOCK), len(left)), np.int64), 0
    for row in range(len(left)):
        for block in range(len(masks)):
            masks[block, row] = mask = _mask(left, row, block * BLOCK, depth)
            count += count_ones(mask)
    return masks, count


@uncounted
def _add_columns(
    left: Matrix, right: Matrix, out: Matrix, first: int, masks: Matrix, flat: bool, run: int, shift: int
) -> None:
    """`right` has only the columns from `first` on, and maybe not all of those."""
    column = 0
    while column < min(right.shape[1], out.shape[1] - first):
        width = right.shape[1]
        for block in range(len(masks)):  # Rows innermost, so that a block of `right` stays in the cache.
            for row in range(0, len(left), FLAT if flat else TALL):
                corner, mask = (row, first + column, column), masks[block, row]
                if flat:
                    width = add_tile(left, right, out, corner, FLAT, block * BLOCK, mask, run, shift)
                else:
                    for other in range(row + 1, min(row + TALL, len(left))):
                        mask |= masks[block, other]
                    width = add_tile(left, right, out, corner, TALL, block * BLOCK, mask, run, shift)
        column += width


@uncounted
def _transpose(source: Matrix, target: Matrix) -> None:
    lanes = simd.VECTOR_BYTES // source.itemsize
    for row in range(0, target.shape[1], lanes):
        for column in range(0, len(target), lanes):
            transpose_tile(source, target, row, column)


@kernel
def add_product(left: Matrix, right: Matrix, across: bool, run: int, shift: int, out: Matrix) -> None:
    """`out += left @ right << shift`, with at most `run` terms in each partial sum. See `add_tile` for the types.

    If `across`, it is `right.T`, transposed a piece at a time so that it stays in the cache. Columns of `left` past
    the depth of `right` are ignored.
    """
    depth = min(left.shape[1], right.shape[1] if across else len(right))
    masks, used = _masks(left, depth)
    run = ANY_LENGTH if out.itemsize == 4 else run  # A result that fits 32 bits is right even if its parts wrap.
    flat = used < _SPARSE_SHARES[int(out.shape[1] * right.itemsize >= _WIDE_BYTES)] * depth * len(left)
    piece = simd.aligned_zeros(depth, _PIECE_COLUMNS, right.dtype) if across else right
    for first in range(0, out.shape[1], piece.shape[1]):
        if across:
            _transpose(right[first : first + _PIECE_COLUMNS], piece)
        _add_columns(left, piece, out, first, masks, flat, run, shift)


@uncounted
def add_signed_rows(signs: Matrix, rows: Matrix, lists: Matrix, sums: Matrix) -> None:
    """`sums += signs[0] @ rows`, for a few signs of 1 or -1 among zeros, and `with_zero_row`.

    `lists` is room for two lists of the rows, with 2 more places.
    """
    zero_row, plus, minus = len(rows) - 1, 0, 0
    for first in range(0, zero_row, BLOCK):
        mask = _mask(signs, 0, first, zero_row)
        for _ in range(count_ones(mask)):
            k, mask = first + count_ones(~mask & mask - 1), mask & mask - 1
            lists[0, plus] = lists[1, minus] = k
            plus, minus = plus + (signs[0, k] > 0), minus + (signs[0, k] < 0)
    most = max(plus, minus)
    lists[0, plus : most + 1], lists[1, minus : most + 1] = zero_row, zero_row
    for n in range(0, most, 2):
        a, b, c, d = rows[lists[0, n]], rows[lists[0, n + 1]], rows[lists[1, n]], rows[lists[1, n + 1]]
        for i in range(0, len(sums), simd.WORDS):
            added = simd.convert(simd.load(a, i), sums) + simd.convert(simd.load(b, i), sums)
            taken = simd.convert(simd.load(c, i), sums) + simd.convert(simd.load(d, i), sums)
            simd.store(sums, i, simd.load(sums, i) + added - taken)


@kernel
def transpose(source: Matrix, target: Matrix) -> None:
    """Fill `target`. Its padding becomes zero, and `source` must have a column for each of its rows."""
    _transpose(source, target)


def matrix(rows: int, columns: int, dtype: Any) -> Matrix:
    """Zeros, laid out for these kernels."""
    return simd.aligned_zeros(rows, simd.padded(columns), dtype)


def with_zero_row(values: Matrix, dtype: Any) -> Matrix:
    """A padded copy, with a row of zeros after the last."""
    rows = matrix(len(values) + 1, values.shape[1], dtype)
    rows[:-1, : values.shape[1]] = values
    return rows


def transposed(source: Matrix, rows: int) -> Matrix:
    """The first `rows` columns of a padded matrix, as a padded matrix."""
    target = matrix(rows, len(source), source.dtype)
    transpose(source, target)
    return target
