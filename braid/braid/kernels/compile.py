"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Full `fastmath` would also assume that nothing is NaN, and NaN marks a missing rating.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL; callers spread blocks over threads.

    The cache does not notice a change to a callee in another file: after editing one, delete
    this package's `__pycache__`.
    """
    compiler = numba.njit(nogil=True, cache=True, fastmath=_REORDERING, error_model="numpy")
    return cast(Function, compiler(function))


def step(function: Function) -> Function:
    """Compile an inner loop, which may allocate nothing, into the kernels that call it.

    It counts no references to its arrays, and keeps its sums in order: free to reorder them, the
    compiler would use gather instructions, which are slow on short rows.
    """
    compiler = numba.njit(forceinline=True, _nrt=False, fastmath={"contract"}, error_model="numpy")
    return cast(Function, compiler(function))
