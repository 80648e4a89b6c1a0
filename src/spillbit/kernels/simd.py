"""Integer vectors for Numba kernels.

LLVM's loop vectoriser widens every operand before it multiplies, which costs more than the multiplication.
A `Vector` keeps its width instead. It is all portable LLVM IR: the same bits on any processor, split into as many
registers as it needs.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from spillbit.integers import ceil_div
from spillbit.kernels.vector_type import Vector, build_call, build_pick, build_repeat

VECTOR_BYTES = 64
WORDS = VECTOR_BYTES // 4
"""The values in a vector."""
_WORD = ir.IntType(32)


def padded(length: int) -> int:
    """The next length that is a whole number of vectors."""
    return ceil_div(length, WORDS) * WORDS


@register_jitable
def aligned_zeros(rows: int, length: int, dtype: Any) -> NDArray[Any]:
    """Rows that start on a cache line if `length` is padded, so that no vector straddles two."""
    memory = np.zeros(rows * length + VECTOR_BYTES, dtype)
    start = -np.int64(memory.ctypes.data) % VECTOR_BYTES // memory.itemsize
    return memory[start : start + rows * length].reshape((rows, length))


def _vector_like(like: Any) -> Vector:
    """For a vector, an integer type, or a contiguous array of integers."""
    if isinstance(like, Vector):
        return like
    if not (isinstance(like.dtype, types.Integer) and getattr(like, "layout", "C") == "C"):
        raise TypeError("vectors come from contiguous arrays of integers")
    return Vector(like.dtype.bitwidth, WORDS)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, target: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), target.as_pointer())


def build_resized(builder: Any, vector: Any, bits: int) -> Any:
    """Sign-extended or truncated."""
    target = ir.VectorType(ir.IntType(bits), vector.type.count)
    return (builder.sext if bits > vector.type.element.width else builder.trunc)(vector, target)


def _build_multiply_pairs(builder: Any, left: Any, right: Any) -> Any:
    """Each form is the one that LLVM turns into the fewest instructions."""
    bits, lanes = left.type.element.width, left.type.count
    if bits == 16:
        products = builder.mul(build_resized(builder, left, 32), build_resized(builder, right, 32))
        return builder.add(*(build_pick(builder, products, list(range(half, lanes, 2))) for half in (0, 1)))
    wide = ir.VectorType(ir.IntType(2 * bits), lanes // 2)
    shift, pairs = wide([bits] * wide.count), [builder.bitcast(vector, wide) for vector in (left, right)]
    low = builder.mul(*(builder.ashr(builder.shl(pair, shift), shift) for pair in pairs))
    return builder.add(low, builder.mul(*(builder.ashr(pair, shift) for pair in pairs)))


def build_multiply_halves(builder: Any, left: Any, right: Any) -> Any:
    halves = ir.VectorType(ir.IntType(left.type.element.width // 2), 2 * left.type.count)
    return _build_multiply_pairs(builder, builder.bitcast(left, halves), builder.bitcast(right, halves))


def build_prefetch(builder: Any, pointer: Any) -> None:
    byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
    function = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
    builder.call(function, [builder.bitcast(pointer, byte), word(0), word(3), word(1)])  # To read, near, data.


@intrinsic
def prefetch(typer: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line of a flat position in a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        build_prefetch(builder, _pointer(context, builder, signature, arguments, ir.IntType(8)))

    return types.void(array, types.intp), build


@intrinsic
def is_narrow(typer: Any, array: Any) -> Any:
    """Whether an array's integers have fewer than 32 bits. It is a constant, so it costs no branch."""
    narrow = array.dtype.bitwidth < 32
    return types.boolean(array), lambda context, builder, signature, arguments: ir.IntType(1)(narrow)


@intrinsic
def factor_type(typer: Any, array: Any) -> Any:
    """The type that an array's values are multiplied in: int16, or else int32."""
    dtype = types.NumberClass(types.int16 if array.dtype.bitwidth < 32 else types.int32)
    return dtype(array), lambda context, builder, signature, arguments: context.get_dummy_value()


@intrinsic
def load(typer: Any, array: Any, start: Any) -> Any:
    """`WORDS` values from a flat position in an array, which must hold them: nothing checks."""
    result = _vector_like(array)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments, result.llvm), align=1)

    return result(array, types.intp), build


@intrinsic
def store(typer: Any, array: Any, start: Any, vector: Any) -> Any:
    """The inverse of `load`. Values that are wider than the array's lose their high bits."""
    stored = _vector_like(array)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, stored.llvm)
        builder.store(build_resized(builder, arguments[2], stored.bits), pointer, align=1)

    return types.void(array, types.intp, vector), build


def _up_to_the_end(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """Whether a vector would pass the end of an array, and which of its values would not."""
    left = builder.sub(context.make_array(signature.args[0])(context, builder, arguments[0]).nitems, arguments[1])
    places = ir.VectorType(_WORD, WORDS)(list(range(WORDS)))
    inside = builder.icmp_signed("<", places, build_repeat(builder, builder.trunc(left, _WORD), WORDS))
    return builder.icmp_signed("<", left, left.type(WORDS)), inside


@intrinsic
def read(typer: Any, array: Any, start: Any) -> Any:
    """`load` from an array with no padding. Values past its end are 0."""
    result = _vector_like(array)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments, result.llvm)
        passes, inside = _up_to_the_end(context, builder, signature, arguments)
        values = cgutils.alloca_once(builder, result.llvm)
        with builder.if_else(passes, likely=False) as (partly, wholly):
            with partly:
                masked = pointer, _WORD(1), inside, result.llvm(None)
                builder.store(build_call(builder, "llvm.masked.load.{}.p0", result.llvm, *masked), values)
            with wholly:
                builder.store(builder.load(pointer, align=1), values)
        return builder.load(values)

    return result(array, types.intp), build


@intrinsic
def write(typer: Any, array: Any, start: Any, vector: Any) -> Any:
    """`store` to an array with no padding. Values past its end are left out."""
    stored = _vector_like(array)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, stored.llvm)
        passes, inside = _up_to_the_end(context, builder, signature, arguments)
        values = build_resized(builder, arguments[2], stored.bits)
        with builder.if_else(passes, likely=False) as (partly, wholly):
            with partly:
                build_call(builder, "llvm.masked.store.{}.p0", ir.VoidType(), values, pointer, _WORD(1), inside)
            with wholly:
                builder.store(values, pointer, align=1)

    return types.void(array, types.intp, vector), build


@intrinsic
def look_up(typer: Any, table: Any, places: Any) -> Any:
    """The table's values at places that it must have. Many processors' own gathers are slower than single loads."""
    result = _vector_like(table)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, values = context.make_array(table)(context, builder, arguments[0]).data, result.llvm(None)
        for lane in map(_WORD, range(WORDS)):
            place = builder.zext(builder.extract_element(arguments[1], lane), ir.IntType(64))
            values = builder.insert_element(values, builder.load(builder.gep(data, [place])), lane)
        return values

    return result(table, places), build


@intrinsic
def convert(typer: Any, vector: Any, like: Any) -> Any:
    """The values in the integer type `like`, or in that of a vector or an array."""
    result = _vector_like(like)
    return result(vector, like), lambda context, builder, _, arguments: build_resized(
        builder, arguments[0], result.bits
    )


@intrinsic
def repeat(typer: Any, value: Any, like: Any) -> Any:
    """A vector full of one value, in a type as for `convert`."""
    result = _vector_like(like)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build_resized(builder, build_repeat(builder, arguments[0], result.lanes), result.bits)

    return result(types.int64, like), build


@intrinsic
def count_from(typer: Any, first: Any) -> Any:
    """Consecutive 32-bit values."""
    result = Vector(32, WORDS)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.add(build_repeat(builder, arguments[0], WORDS), result.llvm(list(range(WORDS))))

    return result(types.int32), build


def _reduction(name: str) -> Any:
    @intrinsic
    def reduce(typer: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            wide = build_resized(builder, arguments[0], 64)
            return build_call(builder, f"llvm.vector.reduce.{name}.{{}}", ir.IntType(64), wide)

        return types.int64(vector), build

    return reduce


total, largest, ored = _reduction("add"), _reduction("smax"), _reduction("or")
"""Of a vector's values, in 64 bits."""


@intrinsic
def multiply_pairs(typer: Any, left: Any, right: Any) -> Any:
    """Full products, with each two neighbours added into one value of twice the width."""
    result = Vector(2 * left.bits, left.lanes // 2)
    return result(left, left), lambda context, builder, _, arguments: _build_multiply_pairs(builder, *arguments)


@intrinsic
def multiply_halves(typer: Any, left: Any, right: Any) -> Any:
    """For each value: low half times low half, plus high half times high half."""
    return left(left, left), lambda context, builder, _, arguments: build_multiply_halves(builder, *arguments)


@intrinsic
def add_saturating(typer: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build_call(builder, "llvm.sadd.sat.{}", left.llvm, *arguments)

    return left(left, left), build


@intrinsic
def saturate(typer: Any, vector: Any, like: Any) -> Any:
    """`convert` to a type that is no wider. Values that it cannot hold become its least or its greatest."""
    result = _vector_like(like)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, limit = arguments[0], 1 << result.bits - 1
        for name, end in (("llvm.smax.{}", -limit), ("llvm.smin.{}", limit - 1)):
            values = build_call(builder, name, vector.llvm, values, vector.llvm([end] * WORDS))
        return build_resized(builder, values, result.bits)

    return result(vector, like), build
