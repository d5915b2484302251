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
    dispatcher = _dispatcher(function, nogil=True, fastmath=_FAST_MATH_FLAGS)
    dispatcher._cache = cache_for(function)  # in place of the one that `cache=True` would set
    return cast(Function, dispatcher)


def step(function: Function) -> Function:
    """Compile an inner loop, which may allocate nothing, into the kernels that call it.

    It counts no references to its arrays, and keeps its sums in order: free to reorder them, the
    compiler would use gather instructions, which are slow on short rows. Python cannot call it.
    """
    options = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, _dispatcher(function, fastmath={"contract"}, **options))


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    """Return the function as numba's, which is not compiled again for each constant argument."""
    dispatcher = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    get_call_template = dispatcher.get_call_template

    def without_literals(arguments: tuple[Any, ...], keywords: Any) -> Any:
        return get_call_template(tuple(map(numba.types.unliteral, arguments)), keywords)

    dispatcher.get_call_template = without_literals
    return dispatcher
