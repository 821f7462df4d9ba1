"""Vectors of 64 bytes for numba, whose own vectoriser does not find the processor's sum of byte products.

Importing this imports numba.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, register_model

# Callers leave out the first parameter, which the type checker does not know.
intrinsic: Any = extending.intrinsic

_BYTE, _WORD = ir.IntType(8), ir.IntType(32)
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_HAS_VNNI, _HAS_AVX2 = "+avx512vnni" in _FEATURES, "+avx2" in _FEATURES
_BYTES, _SUMS = ir.VectorType(_BYTE, 64), ir.VectorType(_WORD, 16 if _HAS_VNNI else 8)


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
    """Plus 128 where the processor multiplies unsigned bytes by signed ones; elsewhere as they are."""
    return _Bytes(signed), lambda _, builder, __, given: builder.xor(
        given[0], _BYTES([-128 * _HAS_VNNI] * 64)
    )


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
def add_products(_: Any, sums: Any, left: Any, right: Any) -> Any:
    """The sums gain the 64 products between them. `left` is `raised`, or not negative."""
    add = _add_by_vnni if _HAS_VNNI else _add_by_avx2 if _HAS_AVX2 else _add_anywhere
    return _Sums(sums, left, right), lambda _, builder, __, given: add(builder, *given)


@intrinsic
def total(_: Any, sums: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.vector.reduce.add.v{_SUMS.count}i32", _WORD, *arguments)

    return types.int32(sums), generate


def _some(builder: Any, vector: Any, places: range) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, len(places))(list(places)))


def _add_by_vnni(builder: Any, sums: Any, left: Any, right: Any) -> Any:
    # Later versions of LLVM take bytes here, and upgrade this form.
    words = (builder.bitcast(side, _SUMS) for side in (left, right))
    return _call(builder, "llvm.x86.avx512.vpdpbusd.512", _SUMS, sums, *words)


def _add_by_avx2(builder: Any, sums: Any, left: Any, right: Any) -> Any:
    """With the left's signs moved to the right, two products fit 16 bits."""
    shorts = ir.VectorType(ir.IntType(16), 16)
    for first in (0, 32):
        one, other = (_some(builder, side, range(first, first + 32)) for side in (left, right))
        size = _call(builder, "llvm.abs.v32i8", one.type, one, cgutils.false_bit)
        signed = _call(builder, "llvm.x86.avx2.psign.b", one.type, other, one)
        pairs = _call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, size, signed)
        sums = builder.add(sums, _call(builder, "llvm.x86.avx2.pmadd.wd", _SUMS, pairs, shorts([1] * 16)))
    return sums


def _add_anywhere(builder: Any, sums: Any, left: Any, right: Any) -> Any:
    """As sums of neighbouring products, which vector units have instructions for."""
    words = ir.VectorType(_WORD, 16)
    for first in range(0, 64, 16):
        sides = (
            builder.sext(_some(builder, side, range(first, first + 16)), words) for side in (left, right)
        )
        products = builder.mul(*sides)
        sums = builder.add(
            sums, builder.add(*(_some(builder, products, range(odd, 16, 2)) for odd in (0, 1)))
        )
    return sums
