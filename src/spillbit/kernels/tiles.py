"""The innermost pieces of a matrix product and of a transposition, in portable LLVM IR.

They check no bounds. Every array is C-contiguous, and every row that is read as vectors is padded to whole ones.
"""

import itertools
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from spillbit.kernels import simd
from spillbit.kernels.vector_type import build_call, build_repeat

TALL, FLAT = 5, 1
"""A tile's rows. A tall one loads less for each multiplication, and a flat one skips every zero."""
BLOCK = 64
"""The terms that one mask stands for. A tile's part of as many rows of the right factor fits the nearest cache."""
MASK_STEP = 8
_SHUFFLED_BYTES = 16
_WHOLE_NUMBERS = 1.5 * 2**52
"""Add a whole number below 2^51 to this float64, and its bits, read as an integer, change by just that number."""

_SUMS = {
    (types.float32, types.float32): types.float32,
    (types.float64, types.float64): types.float64,
    (types.int32, types.int32): types.int64,
    (types.int32, types.float64): types.float64,
    (types.int16, types.int32): types.int32,
    (types.uint32, types.uint32): types.int32,
}
"""What a tile is summed in, by the types of the left and the right factor."""


def _tile_vectors(rows: int) -> int:
    """As many as keep a tile's sums in the registers."""
    chosen = numba.config.CPU_FEATURES
    features = binding.get_host_cpu_features().flatten() if chosen is None else chosen
    return (5 if rows == TALL else 10) if "+avx512f" in features else TALL // rows


class _Matrix:
    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        if (kind.ndim, kind.layout) != (2, "C"):
            raise TypeError("tiles come from contiguous matrices")
        array = context.make_array(kind)(context, builder, value)
        self._builder, self._data, self.element = builder, array.data, context.get_data_type(kind.dtype)
        self.height, self.width = cgutils.unpack_tuple(builder, array.shape)

    def has_row(self, index: Any) -> Any:
        return self._builder.icmp_signed("<", index, self.height)

    def row(self, index: Any, column: Any) -> Any:
        """A pointer into a row. The last one stands in for those past the end."""
        b = self._builder
        index = b.select(self.has_row(index), index, b.sub(self.height, index.type(1)))
        return self.within(index, column)

    def within(self, index: Any, column: Any) -> Any:
        return self._builder.gep(self._data, [self._builder.add(self._builder.mul(index, self.width), column)])

    def vector(self, pointer: Any, lanes: int, index: int = 0) -> Any:
        vectors = self._builder.bitcast(pointer, ir.VectorType(self.element, lanes).as_pointer())
        return self._builder.gep(vectors, [ir.IntType(64)(index)])


def _least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def _opaque(builder: Any, pointer: Any) -> Any:
    """The same pointer, in one register. An address made of two costs Intel's processors an extra step."""
    return builder.asm(ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0", [pointer], side_effect=False)


def _zeros(builder: Any, element: Any, count: int) -> Any:
    """A pointer to so many."""
    zeros = cgutils.global_constant(
        builder, builder.module.get_unique_name("zeros"), ir.ArrayType(element, count)(None)
    )
    return builder.bitcast(zeros, element.as_pointer())


def _multiply_add(builder: Any, dtype: Any, left: Any, right: Any, total: Any) -> Any:
    if dtype == types.uint32:
        return builder.add(total, simd.build_multiply_halves(builder, left, right))
    if dtype == types.int32:
        return builder.add(total, builder.mul(builder.sext(left, total.type), builder.sext(right, total.type)))
    return build_call(builder, "llvm.fmuladd.{}", total.type, left, right, total)


@intrinsic
def nonzero_mask(typer: Any, values: Any, row: Any, column: Any) -> Any:
    """A bit for each of `MASK_STEP` values from there on, which is set unless the value is zero."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a = _Matrix(context, builder, values, arguments[0])
        vector = builder.load(a.vector(a.within(*arguments[1:]), MASK_STEP), align=1)
        compare = builder.fcmp_unordered if isinstance(values.dtype, types.Float) else builder.icmp_signed
        bits = builder.bitcast(compare("!=", vector, vector.type(None)), ir.IntType(MASK_STEP))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(values, types.intp, types.intp), build


@intrinsic
def count_ones(typer: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic(prefer_literal=True)
def add_tile(
    typer: Any, left: Any, right: Any, out: Any, corner: Any, height: Any, block: Any, mask: Any, run: Any, shift: Any
) -> Any:
    """Add `left[:, k] @ right[k]` to a tile of `out`, for each k from `block` on whose bit is set in `mask`.

    `corner` is the tile's row and column in `out`, and its column in `right`. Returns its width. `height` is a
    constant. `_SUMS` has the types, of which a uint32 stands for two signed 16-bit terms. If `out` has integers, any
    `run` terms must sum exactly. Each such sum is shifted left and added to `out`, which wraps.
    """
    most_vectors = _tile_vectors(height.literal_value)
    summed = _SUMS[left.dtype, right.dtype]
    if isinstance(out.dtype, types.Float) and out.dtype != summed:
        raise TypeError("floats are added to floats of their own type")
    lanes = 8 * simd.VECTOR_BYTES // summed.bitwidth

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c = (_Matrix(context, builder, *each) for each in zip(signature.args[:3], arguments, strict=False))
        first, start, right_start = cgutils.unpack_tuple(builder, arguments[3])
        index, (first_term, terms, most_terms, shifted) = first.type, arguments[5:]
        rows = [builder.add(first, index(r)) for r in range(height.literal_value)]
        as_whole = summed == types.float64 != out.dtype
        zero = ir.VectorType(context.get_data_type(summed), lanes)([_WHOLE_NUMBERS if as_whole else 0] * lanes)
        unsummed = cgutils.alloca_once_value(builder, terms)

        def added(old: Any, total: Any) -> Any:
            if isinstance(out.dtype, types.Float):
                return builder.fadd(old, total)
            if as_whole:
                total = builder.sub(*(builder.bitcast(each, ir.VectorType(index, lanes)) for each in (total, zero)))
            shifts = build_repeat(builder, builder.trunc(shifted, old.type.element), lanes)
            return builder.add(old, builder.shl(simd.build_resized(builder, total, out.dtype.bitwidth), shifts))

        def add_run(vectors: int, count: Any) -> None:
            sums = [[cgutils.alloca_once_value(builder, zero) for _ in rows] for _ in range(vectors)]
            starts, top = [a.row(r, first_term) for r in rows], b.within(first_term, right_start)
            places = [[c.vector(c.row(r, start), lanes, v) for r in rows] for v in range(vectors)]
            for place in itertools.chain(*places):
                simd.build_prefetch(builder, place)
            with cgutils.for_range(builder, count):
                bits = builder.load(unsummed)
                k = builder.cttz(bits, cgutils.true_bit)
                builder.store(builder.and_(bits, builder.sub(bits, index(1))), unsummed)
                pointer = _opaque(builder, builder.gep(top, [builder.mul(k, b.width)]))
                factors = [builder.load(b.vector(pointer, lanes, v), align=4) for v in range(vectors)]
                for r, values in enumerate(starts):
                    value = builder.load(builder.gep(values, [k]))
                    value = build_repeat(builder, context.cast(builder, value, left.dtype, right.dtype), lanes)
                    for factor, totals in zip(factors, sums, strict=True):
                        builder.store(
                            _multiply_add(builder, right.dtype, value, factor, builder.load(totals[r])), totals[r]
                        )
            for column_places, totals in zip(places, sums, strict=True):
                olds = [builder.load(place, align=4) for place in column_places]  # All first, as rows may repeat.
                for place, old, total in zip(column_places, olds, totals, strict=True):
                    builder.store(added(old, builder.load(total)), place, align=4)

        def tile(vectors: int) -> None:
            count = builder.ctpop(terms)
            with cgutils.for_range_slice(builder, index(0), count, most_terms) as (done, _):
                add_run(vectors, _least(builder, builder.sub(count, done), most_terms))

        # The last two tiles share what is left, since a narrow one would wait for its own additions.
        columns = _least(builder, builder.sub(c.width, start), builder.sub(b.width, right_start))
        most, left_over = index(most_vectors), builder.sdiv(columns, index(lanes))
        half = _least(builder, builder.lshr(builder.add(left_over, index(1)), index(1)), most)
        count = builder.select(builder.icmp_signed("<=", left_over, most), left_over, half)
        for vectors in range(1, most_vectors + 1):
            with builder.if_then(builder.icmp_signed("==", count, index(vectors))):
                tile(vectors)
        return builder.mul(count, index(lanes))

    return types.intp(left, right, out, types.UniTuple(types.intp, 3), height, *[types.int64] * 4), build


@intrinsic
def transpose_tile(typer: Any, source: Any, target: Any, row: Any, column: Any) -> Any:
    """Transpose the square of `source` that is one vector wide. Rows that it lacks count as zeros."""
    lanes = 8 * simd.VECTOR_BYTES // source.dtype.bitwidth

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b = (_Matrix(context, builder, *each) for each in zip(signature.args[:2], arguments, strict=False))
        first, start, index = arguments[2], arguments[3], arguments[2].type
        # Shuffles are cheap within 16 bytes. So each vector has that much of two rows, and zips keep to its halves.
        short, nothing = _SHUFFLED_BYTES * 8 // source.dtype.bitwidth, _zeros(builder, a.element, lanes)
        picks = ir.VectorType(ir.IntType(32), 2 * short)
        zipped = [half + n // 2 + n % 2 * 2 * short for half in (0, short) for n in range(short)]
        zips = [picks([side + n for n in zipped]) for side in (0, short // 2)]
        for top in range(0, lanes, 2 * short):
            rows = [builder.add(first, index(top + n)) for n in range(2 * short)]
            rows = [builder.select(a.has_row(r), a.within(r, start), nothing) for r in rows]
            for left in reversed(range(lanes // short)):  # So the last row overwrites those that it stood in for.
                parts = [builder.load(a.vector(r, short, left), align=4) for r in rows]
                joined = picks(list(range(2 * short)))
                vectors = [builder.shuffle_vector(parts[n], parts[n + short], joined) for n in range(short)]
                for _ in range(short.bit_length() - 1):
                    halves = zip(vectors[: short // 2], vectors[short // 2 :], strict=True)
                    vectors = [builder.shuffle_vector(low, high, z) for low, high in halves for z in zips]
                for n in reversed(range(short)):
                    place = b.row(builder.add(start, index(left * short + n)), builder.add(first, index(top)))
                    builder.store(vectors[n], b.vector(place, 2 * short), align=4)

    return types.void(source, target, types.intp, types.intp), build
