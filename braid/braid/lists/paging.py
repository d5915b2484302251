"""The last stage of a list: the page, and the cursor that leads to the next one."""

from typing import NamedTuple

from braid.arrays import Indices, Vector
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
    strategy: Strategy, items: Indices, scores: Vector, served: list[int], has_more: bool
) -> RankedList:
    """Return the page of these items, with a cursor if another page can follow."""
    served = served + items.tolist()
    has_next = has_more and len(served) < cursor.MAX_SERVED
    return RankedList(items, scores, strategy, cursor.encode(served) if has_next else None)
