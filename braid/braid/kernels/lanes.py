"""A SIMD vector for kernels: sixteen floats that act as one value, with `+`, `-`, `*` and `/`.

LLVM vectorises long loops well, but not the short ones over a dozen factors. This type maps to
LLVM's generic vector, which it lowers to whatever registers the processor has. A matrix that is
read this way must be C-contiguous float32, padded to a multiple of `LANES` columns.

Apart from `padded`, the functions here are numba intrinsics, which only kernels can call. An
intrinsic is given its arguments' types, and returns a signature and a function that emits the code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLOAT_ALIGNMENT = 4
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _LanesType(types.Type):  # type: ignore[misc]
    """The type that numba gives to a vector."""


_LANES_TYPE = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM_VECTOR))


def padded(width: int) -> int:
    """Return `width` rounded up to a multiple of `LANES`."""
    return (width + LANES - 1) // LANES * LANES


@_intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return `matrix[row, column : column + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, matrix, *arguments)
        return builder.load(address, align=_FLOAT_ALIGNMENT)

    return _LANES_TYPE(matrix, types.intp, types.intp), emit


@_intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Write `value` to `matrix[row, column : column + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, matrix, *arguments[:3])
        builder.store(arguments[3], address, align=_FLOAT_ALIGNMENT)

    return types.void(matrix, types.intp, types.intp, _LANES_TYPE), emit


@_intrinsic
def filled(_: Any, value: Any) -> Any:
    """Return a vector with the same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(context, builder, arguments[0], value)

    return _LANES_TYPE(value), emit


@_intrinsic
def sqrt(_: Any, value: Any) -> Any:
    """Return the square root of each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call_llvm(builder, "sqrt", _LLVM_VECTOR, arguments)

    return _LANES_TYPE(_LANES_TYPE), emit


@_intrinsic
def total(_: Any, value: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.FloatType()(0)
        return _call_llvm(builder, "vector.reduce.fadd", ir.FloatType(), [zero, *arguments])

    return types.float32(_LANES_TYPE), emit


def _address(
    context: Any, builder: Any, matrix_type: Any, matrix: Any, row: Any, column: Any
) -> Any:
    """Emit a pointer to the vector that starts at `matrix[row, column]`."""
    if (matrix_type.dtype, matrix_type.ndim, matrix_type.layout) != (types.float32, 2, "C"):
        raise TypeError(f"Lanes need a C-contiguous float32 matrix, not {matrix_type}")
    array = context.make_array(matrix_type)(context, builder, matrix)

    # numba checks only its own indexing, so both ends of the vector are checked here.
    if context.enable_boundscheck:
        height, width = cgutils.unpack_tuple(builder, array.shape)
        last_column = builder.add(column, column.type(LANES - 1))
        for index, size in ((row, height), (column, width), (last_column, width)):
            cgutils.do_boundscheck(context, builder, index, size)

    first = cgutils.get_item_pointer(context, builder, matrix_type, array, [row, column])
    return builder.bitcast(first, _LLVM_VECTOR.as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    """Emit `value` as a vector, repeating it in every lane if it is a number."""
    if value_type == _LANES_TYPE:
        return value
    number = context.cast(builder, value, value_type, types.float32)
    in_first_lane = builder.insert_element(_LLVM_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    all_from_first_lane = ir.VectorType(ir.IntType(32), LANES)(None)
    return builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first_lane)


def _call_llvm(builder: Any, name: str, result_type: Any, arguments: Any) -> Any:
    """Emit a call to one of LLVM's built-in functions on vectors."""
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=("reassoc", "nsz"))


def _define_operator(instruction: str, *operators: Any) -> None:
    """Make `operators` an LLVM instruction, between a vector and either a vector or a number."""

    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = [
                _broadcast(context, builder, value, value_type)
                for value, value_type in zip(arguments, signature.args, strict=True)
            ]
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return _LANES_TYPE(left, right), emit

    # It has no annotations, because numba demands that they equal the lambda's.
    def implementation(left, right):  # type: ignore[no-untyped-def]
        if _LANES_TYPE not in (left, right):
            return None
        return lambda left, right: apply(left, right)

    for each in operators:
        overload(each)(implementation)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)
