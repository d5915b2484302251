"""One page of a list: what the cursor leaves, varied if asked, and the next cursor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.lists import cursor, diversity
from braid.lists.options import ListOptions
from braid.live.state import State
from braid.model.scorer import Scorer

Search = Callable[[Mask, int], tuple[Indices, Vector]]
"""Gives the best n allowed items and their scores, best first. May write to the mask."""


class Page(NamedTuple):
    items: Indices
    scores: Vector
    next: str | None


def page(
    state: State, scorer: Scorer | None, search: Search, allowed: Mask, options: ListOptions
) -> Page:
    served = cursor.decode(options.cursor) if options.cursor else []
    if served:
        # Another replica may have served an item that this one has yet to hear of.
        allowed[[key for key in served if key < len(allowed)]] = False
    qualifying = np.count_nonzero(allowed)
    if not qualifying:
        return Page(np.empty(0, np.int32), np.empty(0, np.float32), None)
    if options.diversity:
        pool = search(allowed, options.n + diversity.SPARE)
        items, scores = diversity.varied(state, scorer, *pool, options.diversity, options.n)
    else:
        items, scores = search(allowed, options.n)
    served += items.tolist()
    goes_on = qualifying > len(items) and len(served) < cursor.DEPTH
    return Page(items, scores, cursor.encode(served) if goes_on else None)
