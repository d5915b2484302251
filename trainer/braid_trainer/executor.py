"""Where blocks of work run. Results never depend on it: blocks are fixed and come back in order."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, Protocol, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from braid.arrays import Array

Result = TypeVar("Result")

_BLOCK_WORK = 16_384
_MOST_BLOCKS = 64


class Executor(Protocol):
    def map(
        self, function: Callable[..., Result], blocks: Sequence[Any], *shared: Any
    ) -> list[Result]:
        """`[function(block, *shared) for block in blocks]`.

        It may run on other machines, so `function` is module-level, changes none of its
        arguments and returns what it computes. Inside it, use `SERIAL`.
        """


class Serial:
    def map(
        self, function: Callable[..., Result], blocks: Sequence[Any], *shared: Any
    ) -> list[Result]:
        return [function(block, *shared) for block in blocks]


SERIAL = Serial()


class Threads:
    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool = pool

    def map(
        self, function: Callable[..., Result], blocks: Sequence[Any], *shared: Any
    ) -> list[Result]:
        if len(blocks) == 1:
            return SERIAL.map(function, blocks, *shared)
        return list(self._pool.map(lambda block: function(block, *shared), blocks))


@contextmanager
def threads(count: int) -> Iterator[Executor]:
    """BLAS is held to one thread meanwhile: its threads would multiply with ours."""
    with threadpool_limits(1), ThreadPoolExecutor(count) as pool:
        yield Threads(pool)


def blocks(indptr: Array, row_work: int = 4) -> list[slice]:
    """Cut sparse rows into runs of equal work; a row costs its entries and `row_work` more."""
    work = indptr + row_work * np.arange(len(indptr))
    count = min(2 ** int(np.log2(max(work[-1] / _BLOCK_WORK, 1))), _MOST_BLOCKS)
    inner = work.searchsorted(np.arange(1, count) * (work[-1] / count))
    return [slice(*ends) for ends in pairwise([0, *inner.tolist(), len(indptr) - 1])]
