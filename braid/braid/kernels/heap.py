"""Keeping the best few of many scores."""

from typing import Any

from braid.arrays import Indices, Vector
from braid.kernels.compile import step


@step
def replace_worst(scores: Vector, keys: Indices, score: float, key: Any) -> None:
    """Put an entry in place of the root of a heap that has its lowest score at the root."""
    at = 0
    while 2 * at + 1 < len(scores):
        child = 2 * at + 1
        child += scores[min(child + 1, len(scores) - 1)] < scores[child]
        if scores[child] >= score:
            break
        scores[at], keys[at] = scores[child], keys[child]
        at = child
    scores[at], keys[at] = score, key
