"""The last stage of a list: the page, and the cursor that leads to the next one."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.lists import cursor
from braid.lists.options import ListOptions
from braid.lists.strategies import Strategy


class RankedList(NamedTuple):
    items: Indices
    scores: Vector
    strategy: Strategy
    next: str | None
    """The cursor of the next page, if there is one."""


def served_before(options: ListOptions) -> list[int]:
    """Return the items of the earlier pages."""
    return cursor.decode(options.cursor) if options.cursor else []


def page(
    strategy: Strategy, items: Indices, scores: Vector, eligible: Mask, served: list[int]
) -> RankedList:
    """Return the page of these items, with a cursor if any eligible item is left."""
    served = served + items.tolist()
    has_more = np.count_nonzero(eligible) > len(items) and len(served) < cursor.MAX_SERVED
    return RankedList(items, scores, strategy, cursor.encode(served) if has_more else None)
