"""Sixteen floats that a kernel treats as one value, with `+`, `-`, `*` and `/`.

LLVM vectorises long loops well, but not the short ones over a dozen factors. This type maps to its
generic vector, which it lowers to whatever registers the processor has. Matrices that are read
this way are C-contiguous float32, padded to a multiple of `LANES` columns.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_compiled_only: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


@_compiled_only
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, matrix, *arguments), align=4)

    return _lanes(matrix, types.intp, types.intp), emit


@_compiled_only
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """`matrix[row, column : column + LANES] = value`"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, matrix, *arguments[:3]), align=4)

    return types.void(matrix, types.intp, types.intp, _lanes), emit


@_compiled_only
def filled(_: Any, value: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], value)

    return _lanes(value), emit


@_compiled_only
def sqrt(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "sqrt", _VECTOR, arguments)

    return _lanes(_lanes), emit


@_compiled_only
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), [ir.FloatType()(0), *arguments])

    return types.float32(_lanes), emit


def _address(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    if (kind.dtype, kind.ndim, kind.layout) != (types.float32, 2, "C"):
        raise TypeError(f"Lanes need a C-contiguous float32 matrix, not {kind}")
    array = context.make_array(kind)(context, builder, matrix)
    first = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _call(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=("reassoc", "nsz"))


def _define(instruction: str, *operators: Any) -> None:
    """Teach numba one operator, between lanes and either lanes or a number."""

    @_compiled_only
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            operands = [_spread(context, builder, *pair) for pair in pairs]
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return _lanes(left, right), emit

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the annotations
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None

    for each in operators:
        overload(each)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
