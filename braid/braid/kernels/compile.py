"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from braid.kernels.cache import cache_for

Function = TypeVar("Function", bound=Callable[..., Any])

# Full `fastmath` would also assume that nothing is NaN, and NaN marks a missing rating.
_FAST_MATH_FLAGS = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL; callers spread blocks over threads."""
    compiler = numba.njit(nogil=True, fastmath=_FAST_MATH_FLAGS, error_model="numpy")
    dispatcher = compiler(function)
    dispatcher._cache = cache_for(function)  # in place of the one that `cache=True` would set
    return cast(Function, dispatcher)


def step(function: Function) -> Function:
    """Compile an inner loop, which may allocate nothing, into the kernels that call it.

    It counts no references to its arrays, and keeps its sums in order: free to reorder them, the
    compiler would use gather instructions, which are slow on short rows.
    """
    compiler = numba.njit(forceinline=True, _nrt=False, fastmath={"contract"}, error_model="numpy")
    return cast(Function, compiler(function))
