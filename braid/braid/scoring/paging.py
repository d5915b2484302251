"""One page of a list: what the cursor leaves, varied if asked, and the next cursor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from braid.arrays import Keys, Mask, Vector
from braid.kernels.variety import pick_varied
from braid.scoring import cursor
from braid.scoring.likeness import directions
from braid.scoring.options import ListOptions
from braid.scoring.scorer import Scorer

Search = Callable[[Mask, int], tuple[Keys, Vector]]
"""Gives the best n allowed items and their scores, best first. May write to the mask."""

_SPARE_FOR_VARIETY = 90  # further items to choose from


class Page(NamedTuple):
    items: Keys
    scores: Vector
    next: str | None


def page(search: Search, allowed: Mask, options: ListOptions, scorer: Scorer | None) -> Page:
    served = cursor.decode(options.cursor) if options.cursor else []
    if served:
        # Another replica may have served an item that this one has yet to hear of.
        allowed[[key for key in served if key < len(allowed)]] = False
    qualifying = np.count_nonzero(allowed)
    if not qualifying:
        return Page(np.empty(0, np.int32), np.empty(0, np.float32), None)
    if options.diversity and scorer:
        items, scores = search(allowed, options.n + _SPARE_FOR_VARIETY)
        picks = pick_varied(scores, directions(scorer, items), options.diversity, options.n)
        items, scores = items[picks], scores[picks]
    else:
        items, scores = search(allowed, options.n)
    served += items.tolist()
    goes_on = qualifying > len(items) and len(served) < cursor.DEPTH
    return Page(items, scores, cursor.encode(served) if goes_on else None)
