"""The executor that spreads blocks over a Ray cluster."""

import copy
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ray
from threadpoolctl import threadpool_limits

from braid.errors import UnavailableError
from braid_trainer.executor import SERIAL, Executor, Result

_MAX_RETRIES = 5
"""How often a block is run again after its worker or its node was lost."""


def _run_block(function: Callable[..., Result], block: Any, *shared: Any) -> Result:
    with threadpool_limits(1):
        return function(block, *shared)


_as_task = ray.remote(num_cpus=1, max_retries=_MAX_RETRIES, scheduling_strategy="SPREAD")
_block_task = _as_task(_run_block)


class Cluster:
    """An executor that runs each block as a task on the connected Ray cluster."""

    def map(
        self, function: Callable[..., Result], blocks: Sequence[Any], *shared: Any
    ) -> list[Result]:
        if len(blocks) == 1:
            return SERIAL.map(function, blocks, *shared)

        # Each shared value is stored once, so a node fetches one copy for all of its workers.
        references = [ray.put(value) for value in shared]
        tasks = [_block_task.remote(function, block, *references) for block in blocks]

        # Arrays arrive read-only, and callers may write to them.
        return copy.deepcopy(ray.get(tasks))

    def start(self, function: Callable[[], Result]) -> Callable[[], Result]:
        return SERIAL.start(function)


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """Connect to the Ray cluster at `address`, and yield an executor that uses it."""
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise UnavailableError(f"BRAID_RAY_ADDRESS: no cluster answers: {error}") from error

    try:
        with threadpool_limits(1):
            yield Cluster()
    finally:
        ray.shutdown()
