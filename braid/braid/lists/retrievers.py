"""The second stage of a list: narrowing the eligible items to the candidates that get a score."""

from collections.abc import Iterable

import numpy as np

from braid.arrays import NO_INDICES, Indices, Mask
from braid.kernels.selection import cross_off
from braid.lists.strategies import Strategy

_CANDIDATES_PER_PLACE = 3


def retrieve(strategy: Strategy, eligible: Mask, length: int, take_all: bool = False) -> Indices:
    """Return the candidates for a list of this length. Of two equal scores, the earlier one wins.

    Each retriever searches the eligible items that the ones before it did not find, so filters
    apply inside the search and no item comes twice.
    """
    if take_all and not strategy.retrieves_in_order:
        return np.flatnonzero(eligible).astype(np.int32)
    if take_all:
        length = max(int(np.count_nonzero(eligible)), 1)

    remaining = eligible.copy()
    found: list[Indices] = []
    for retriever in strategy.retrievers(length):
        if found:
            cross_off(remaining, found[-1])
        found.append(retriever(remaining))

    candidates = np.concatenate(found)
    if not strategy.retrieves_in_order:
        candidates.sort()
    return candidates


def retrieve_more(
    strategy: Strategy, eligible: Mask, length: int, found: Indices, subsets: Iterable[Mask]
) -> Indices:
    """Return further candidates from each subset that has too few among those already found."""
    enough = length if strategy.retrieves_in_order else _CANDIDATES_PER_PLACE * length
    remaining = eligible.copy()
    remaining[found] = False

    more = NO_INDICES
    for subset in subsets:
        if np.count_nonzero(subset[found]) < enough:
            more = np.concatenate([more, retrieve(strategy, remaining & subset, length)])
            remaining[more] = False
    return more
