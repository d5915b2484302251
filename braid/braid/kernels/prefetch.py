"""Asking for memory before it is read, so that the waits for scattered rows overlap."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_LINE = 64  # bytes


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    byte, i32, i64 = ir.IntType(8).as_pointer(), ir.IntType(32), ir.IntType(64)
    start, stop = (builder.ptrtoint(builder.gep(data, [at]), i64) for at in arguments[1:])
    kind = ir.FunctionType(ir.VoidType(), [byte, i32, i32, i32])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    first = builder.and_(start, i64(-_LINE))
    with cgutils.for_range_slice(builder, first, stop, i64(_LINE)) as (address, _):
        builder.call(hint, [builder.inttoptr(address, byte), i32(0), i32(3), i32(1)])  # data, read


def _type(_: Any, array: Any, start: Any, stop: Any) -> Any:
    return types.void(array, types.intp, types.intp), _emit


prefetch = intrinsic(_type)
"""`prefetch(array, start, stop)` asks for `array.flat[start:stop]`. Only kernels can call it."""
