"""Vectors of 64 bytes for numba, whose own vectoriser does not find the processor's sum of byte products.

Importing this imports numba.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

# Callers leave out the first parameter, which the type checker does not know.
intrinsic: Any = extending.intrinsic

_BYTE, _WORD = ir.IntType(8), ir.IntType(32)
_BYTES, _SUMS = ir.VectorType(_BYTE, 64), ir.VectorType(_WORD, 16)


class _Lanes(types.Type):
    def __init__(self, vector: ir.VectorType) -> None:
        self.vector = vector
        super().__init__(f"Lanes({vector})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


_Bytes, _Sums = _Lanes(_BYTES), _Lanes(_SUMS)


def _call(builder: Any, name: str, result: ir.Type, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def zeros(_: Any) -> Any:
    return _Sums(), lambda *_: _SUMS(None)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The 64 bytes from there on. Nothing checks that the row has them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        first = cgutils.get_item_pointer(context, builder, matrix, array, arguments[1:])
        return builder.load(builder.bitcast(first, _BYTES.as_pointer()), align=1)

    return _Bytes(matrix, types.intp, types.intp), generate


@intrinsic
def raised(_: Any, signed: Any) -> Any:
    """Plus 128, which makes them unsigned."""
    return _Bytes(signed), lambda _, builder, __, given: builder.xor(given[0], _BYTES([-128] * 64))


@intrinsic
def sizes(_: Any, signed: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.abs.v64i8", _BYTES, arguments[0], cgutils.false_bit)

    return _Bytes(signed), generate


@intrinsic
def times(_: Any, values: Any, ones_and_zeros: Any) -> Any:
    return _Bytes(values, ones_and_zeros), lambda _, builder, __, given: builder.and_(
        given[0], builder.neg(given[1])
    )


@intrinsic
def add_products(_: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Each of the 16 sums gains four of the 64 products."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, left, right = arguments
        if "+avx512vnni" in context.codegen().magic_tuple()[2]:
            # Later versions of LLVM take bytes here, and upgrade this form.
            words = (builder.bitcast(side, _SUMS) for side in (left, right))
            return _call(builder, "llvm.x86.avx512.vpdpbusd.512", _SUMS, total, *words)
        # Sums of neighbouring products, which every vector unit has an instruction for.
        wide = ir.VectorType(_WORD, 64)
        products = builder.mul(builder.zext(left, wide), builder.sext(right, wide))
        pairs = builder.add(*(_some(builder, products, range(first, 64, 2)) for first in (0, 1)))
        halves = (_some(builder, pairs, range(first, first + 16)) for first in (0, 16))
        return builder.add(total, builder.add(*halves))

    return _Sums(sums, unsigned, signed), generate


@intrinsic
def total(_: Any, sums: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.vector.reduce.add.v16i32", _WORD, *arguments)

    return types.int32(sums), generate


def _some(builder: Any, vector: Any, places: range) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, len(places))(list(places)))
