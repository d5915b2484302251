"""The second stage of a list: narrowing the eligible items to the candidates that get a score."""

import numpy as np

from braid.arrays import Indices, Mask
from braid.lists.odds import Odds
from braid.lists.strategies import Retriever, Strategy

_SPARE_FOR_FATIGUE = 5  # for the items that it lowers only a little


def retrieve(
    strategy: Strategy,
    eligible: Mask,
    length: int,
    take_all: bool = False,
    odds: Odds | None = None,
) -> Indices:
    """Return the candidates for a list of this length. Of two equal scores, the earlier one wins.

    Each retriever searches the eligible items that the ones before it did not find, so filters
    apply inside the search and no item comes twice.
    """
    if take_all and not strategy.retrieves_in_order:
        return np.flatnonzero(eligible).astype(np.int32)

    if take_all:
        length = max(int(np.count_nonzero(eligible)), 1)
    elif odds and odds.fatigue:
        length += odds.sunk_count(eligible) + _SPARE_FOR_FATIGUE

    retrievers = strategy.retrievers(length)
    remaining = eligible.copy()
    candidates = np.concatenate(_search(retrievers, remaining))

    if odds:
        enough = length if strategy.retrieves_in_order else 2 * length
        for favoured in odds.favoured():
            if np.count_nonzero(favoured.take(candidates)) < enough:
                more = _search(retrievers, remaining & favoured)
                candidates = np.concatenate([candidates, *more])
                remaining[candidates] = False

    if not strategy.retrieves_in_order:
        candidates.sort()
    return candidates


def _search(retrievers: list[Retriever], remaining: Mask) -> list[Indices]:
    """Return what each retriever finds, and clear it in `remaining`."""
    found = []
    for retriever in retrievers:
        items = retriever(remaining)
        remaining[items] = False
        found.append(items)
    return found


def first_eligible(ordered: Indices, count: int, eligible: Mask) -> Indices:
    """Retrieve the first `count` eligible items of a fixed list."""
    return ordered[eligible[ordered]][:count]
