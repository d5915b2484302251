"""Keeping the best few of many scores."""

from typing import Any

import numpy as np

from braid.arrays import Indices, Vector
from braid.kernels.compile import kernel, step


@step
def replace_worst(scores: Vector, keys: Indices, score: float, key: Any) -> None:
    """Put an entry in place of the root of a min-heap, which is held in two parallel arrays."""
    node = 0
    while 2 * node + 1 < len(scores):
        child = 2 * node + 1
        sibling = min(child + 1, len(scores) - 1)
        child += scores[sibling] < scores[child]
        if scores[child] >= score:
            break
        scores[node] = scores[child]
        keys[node] = keys[child]
        node = child

    scores[node] = score
    keys[node] = key


@kernel
def found_keys(keys: Indices) -> Indices:
    """Return a heap's keys without the -1 of each place that was never filled."""
    count = 0
    for key in keys:
        keys[count] = key
        count += key >= 0
    return keys[:count]


@kernel
def descending_order(scores: Vector) -> Indices:
    """Return the positions of finite scores, highest first. numba's sort is slow to compile."""
    negated = np.full(len(scores), -np.inf, np.float32)
    positions = np.empty(len(scores), np.int32)
    for position, score in enumerate(scores):
        replace_worst(negated, positions, -score, np.int32(position))

    order = np.empty(len(scores), np.int32)
    for place in range(len(scores)):
        order[place] = positions[0]
        replace_worst(negated, positions, np.inf, np.int32(0))
    return order
