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

_RETRIES = 5  # of a task whose worker or node was lost


def _run_block(function: Callable[..., Result], block: Any, *shared: Any) -> Result:
    with threadpool_limits(1):
        return function(block, *shared)


_task = ray.remote(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")(_run_block)


class Cluster:
    def map(
        self, function: Callable[..., Result], blocks: Sequence[Any], *shared: Any
    ) -> list[Result]:
        if len(blocks) == 1:
            return SERIAL.map(function, blocks, *shared)
        # Stored once, so that each node fetches one copy and its workers map it.
        stored = [ray.put(value) for value in shared]
        results = ray.get([_task.remote(function, block, *stored) for block in blocks])
        return copy.deepcopy(results)  # arrays arrive read-only


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise UnavailableError(f"BRAID_RAY_ADDRESS: no cluster answers: {error}") from error
    try:
        with threadpool_limits(1):
            yield Cluster()
    finally:
        ray.shutdown()
