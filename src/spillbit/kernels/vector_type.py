"""Numba's type for a vector of integers, with Python's operators, `min`, `max` and `abs`.

So one piece of a kernel can serve scalars and vectors alike. Results wrap, a comparison gives 1 or 0, a scalar operand
is repeated, and a shift's count must be less than the width.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable


class Vector(types.Type):
    """Signed integers, each `bits` wide."""

    def __init__(self, bits: int, lanes: int) -> None:
        self.bits, self.lanes = bits, lanes
        self.llvm = ir.VectorType(ir.IntType(bits), lanes)
        super().__init__(f"Vector({bits}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def build_pick(builder: Any, vector: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(indices))(indices))


def build_repeat(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return build_pick(builder, first, [0] * count)


def build_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """One of LLVM's own functions. `{}` in its name stands for the type of the vector that it gives or takes."""
    vector = result if isinstance(result, ir.VectorType) else arguments[0].type
    name = name.format(f"v{vector.count}{vector.element.intrinsic_name}")
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _result(*operands: Any) -> Vector | None:
    others = {each for each in operands if not isinstance(each, types.Integer | types.Boolean)}
    return others.pop() if [type(each) for each in others] == [Vector] else None


def _define(function: Any, build: Callable[..., Any], *, unary: bool = False) -> None:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = signature.return_type

        def operand(kind: Any, value: Any) -> Any:
            if kind == vector:
                return value
            scalar = context.cast(builder, value, kind, types.Integer.from_bitwidth(vector.bits))
            return build_repeat(builder, scalar, vector.lanes)

        return build(builder, *map(operand, signature.args, arguments, strict=True))

    type_callable(function)(lambda _: (lambda a: _result(a)) if unary else (lambda a, b: _result(a, b)))
    for operands in [(Vector,)] if unary else [(Vector, types.Any), (types.Any, Vector), (Vector, Vector)]:
        lower_builtin(function, *operands)(lower)


for _name in ("add", "sub", "mul", "and_", "or_", "xor", "lshift", "rshift"):
    _method = getattr(ir.IRBuilder, {"lshift": "shl", "rshift": "ashr"}.get(_name, _name))
    _define(getattr(operator, _name), _method)
    _define(getattr(operator, f"i{_name.rstrip('_')}"), _method)
_define(operator.invert, ir.IRBuilder.not_, unary=True)
_define(operator.lt, lambda builder, a, b: builder.zext(builder.icmp_signed("<", a, b), a.type))
_define(operator.eq, lambda builder, a, b: builder.zext(builder.icmp_signed("==", a, b), a.type))
_define(operator.ne, lambda builder, a, b: builder.zext(builder.icmp_signed("!=", a, b), a.type))
_define(abs, lambda builder, a: build_call(builder, "llvm.abs.{}", a.type, a, cgutils.false_bit), unary=True)
_define(min, lambda builder, a, b: build_call(builder, "llvm.smin.{}", a.type, a, b))
_define(max, lambda builder, a, b: build_call(builder, "llvm.smax.{}", a.type, a, b))
