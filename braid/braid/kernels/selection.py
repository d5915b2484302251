"""Picking items by a mask or by their scores, in less time than NumPy takes for a few."""

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.kernels.compile import kernel


@kernel
def first_eligible(ordered: Indices, count: int, eligible: Mask) -> Indices:
    """Return the first `count` eligible items of a list."""
    found = np.empty(count + 1, np.int32)
    size = 0
    for item in ordered:
        if size == count:
            break
        found[size] = item
        size += eligible[item]
    return found[:size]


@kernel
def cross_off(eligible: Mask, items: Indices) -> None:
    """Clear some items in a mask."""
    for item in items:
        eligible[item] = False


@kernel
def best_first(items: Indices, scores: Vector, count: int) -> tuple[Indices, Vector]:
    """Return the `count` best items and their scores, in order. The earlier item wins a tie."""
    best_items = np.empty(count + 1, np.int32)
    best_scores = np.empty(count + 1, np.float32)
    size = 0
    for position, score in enumerate(scores):
        place = size
        while place and score > best_scores[place - 1]:
            best_items[place] = best_items[place - 1]
            best_scores[place] = best_scores[place - 1]
            place -= 1
        best_items[place] = items[position]
        best_scores[place] = score
        size = min(size + 1, count)
    return best_items[:size], best_scores[:size]
