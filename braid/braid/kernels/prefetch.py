"""A hint that asks the processor for memory early, so that waits for scattered rows overlap."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_CACHE_LINE_BYTES = 64
_BYTE_POINTER = ir.IntType(8).as_pointer()
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)

# The arguments of LLVM's hint, after the address.
_FOR_READING = _INT32(0)
_KEEP_IN_ALL_CACHES = _INT32(3)
_DATA_CACHE = _INT32(1)


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Emit a loop that gives the hint for each cache line in a range of an array."""
    array, start, stop = arguments
    data = context.make_array(signature.args[0])(context, builder, array).data
    start_address = builder.ptrtoint(builder.gep(data, [start]), _INT64)
    stop_address = builder.ptrtoint(builder.gep(data, [stop]), _INT64)
    first_line = builder.and_(start_address, _INT64(-_CACHE_LINE_BYTES))

    hint_type = ir.FunctionType(ir.VoidType(), [_BYTE_POINTER, _INT32, _INT32, _INT32])
    hint = cgutils.get_or_insert_function(builder.module, hint_type, "llvm.prefetch.p0")
    lines = cgutils.for_range_slice(builder, first_line, stop_address, _INT64(_CACHE_LINE_BYTES))
    with lines as (address, _):
        pointer = builder.inttoptr(address, _BYTE_POINTER)
        builder.call(hint, [pointer, _FOR_READING, _KEEP_IN_ALL_CACHES, _DATA_CACHE])


def _prefetch(_: Any, array: Any, start: Any, stop: Any) -> Any:
    return types.void(array, types.intp, types.intp), _emit


prefetch = intrinsic(_prefetch)
"""`prefetch(array, start, stop)` asks for `array.flat[start:stop]`. Only kernels can call it."""
