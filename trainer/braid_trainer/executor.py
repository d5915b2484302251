"""Executors, which run blocks of work one after another, on threads or on a cluster.

A result never depends on the executor, because the blocks are fixed and come back in order.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, Protocol, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from braid.arrays import Array

Result = TypeVar("Result")

_MIN_BLOCK_WORK = 16_384
_MAX_BLOCKS = 64


class Executor(Protocol):
    def map(
        self, function: Callable[..., Result], blocks: Sequence[Any], *shared: Any
    ) -> list[Result]:
        """Return `[function(block, *shared) for block in blocks]`.

        The calls may run on other machines. So `function` must be defined at a module's top level,
        change none of its arguments and return what it computes. If it needs an executor itself,
        it must use `SERIAL`.
        """

    def start(self, function: Callable[[], Result]) -> Callable[[], Result]:
        """Begin a long, serial piece of work on this machine, and return what awaits its result."""


class Serial:
    """An executor that runs the blocks in the calling thread."""

    def map(
        self, function: Callable[..., Result], blocks: Sequence[Any], *shared: Any
    ) -> list[Result]:
        return [function(block, *shared) for block in blocks]

    def start(self, function: Callable[[], Result]) -> Callable[[], Result]:
        return cache(function)


SERIAL = Serial()


class Threads:
    """An executor that runs the blocks on a pool of threads, as kernels release the GIL."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool = pool

    def map(
        self, function: Callable[..., Result], blocks: Sequence[Any], *shared: Any
    ) -> list[Result]:
        if len(blocks) == 1:
            return SERIAL.map(function, blocks, *shared)
        return list(self._pool.map(lambda block: function(block, *shared), blocks))

    def start(self, function: Callable[[], Result]) -> Callable[[], Result]:
        return self._pool.submit(function).result


@contextmanager
def threads(count: int) -> Iterator[Executor]:
    """Yield an executor with `count` threads.

    BLAS is held to one thread meanwhile, or each of these threads would start several more.
    """
    with threadpool_limits(1), ThreadPoolExecutor(count) as pool:
        yield Threads(pool)


def blocks(indptr: Array, row_work: int = 4) -> list[slice]:
    """Split the rows of a CSR matrix into blocks of about equal work, a power of two in number.

    A row's work is its number of entries plus `row_work`.
    """
    cumulative_work = indptr + row_work * np.arange(len(indptr))
    total_work = cumulative_work[-1]
    possible_blocks = max(total_work / _MIN_BLOCK_WORK, 1)
    block_count = min(2 ** int(np.log2(possible_blocks)), _MAX_BLOCKS)

    splits = cumulative_work.searchsorted(np.arange(1, block_count) * (total_work / block_count))
    row_count = len(indptr) - 1
    return [slice(start, stop) for start, stop in pairwise([0, *splits.tolist(), row_count])]
