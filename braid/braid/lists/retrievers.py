"""The second stage of a list: narrowing the eligible items to the candidates that get a score."""

import numpy as np

from braid.arrays import NO_INDICES, Indices, Mask
from braid.lists.strategies import Strategy


def retrieve(strategy: Strategy, eligible: Mask, length: int, take_all: bool = False) -> Indices:
    """Return the candidates for a list of this length. Of two equal scores, the earlier one wins.

    Each retriever searches the eligible items that the ones before it did not find, so filters
    apply inside the search and no item comes twice.
    """
    if take_all and not strategy.retrieves_in_order:
        return np.flatnonzero(eligible).astype(np.int32)

    remaining = eligible.copy()
    found = [NO_INDICES]
    for retriever in strategy.retrievers(length):
        remaining[found[-1]] = False
        found.append(retriever(remaining))

    candidates = np.concatenate(found)
    if not strategy.retrieves_in_order:
        candidates.sort()
    return candidates


def first_eligible(ordered: Indices, count: int, eligible: Mask) -> Indices:
    """Retrieve the first `count` eligible items of a fixed list."""
    return ordered[eligible[ordered]][:count]
