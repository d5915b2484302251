"""Pins: items that a query puts at given places."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Mask
from braid.lists.rule_syntax import Pin
from braid.live.catalogue import Catalogue


class Pins(NamedTuple):
    items: Indices
    positions: list[int]
    """They ascend, and count from the start of this page. Some may lie beyond its end."""

    def inserted(self, pinned: Array, others: Array) -> Array:
        """Return the values of the other items, with those of the pinned ones in their places.

        Where there are too few other items to fill the gaps, the pinned ones move up.
        """
        before = [min(position - rank, len(others)) for rank, position in enumerate(self.positions)]
        return np.insert(others, before, pinned)


def eligible_pins(
    pins: Sequence[Pin], catalogue: Catalogue, eligible: Mask, served_count: int
) -> Pins | None:
    """Return the pins that are yet to be served and may be, or None if there are none.

    A request may add pins to a placement's. So of two pins for one item or place the later wins,
    and an item that loses its place takes the next one.
    """
    places: dict[int | None, int] = {}
    for pin in reversed(pins):
        places.setdefault(catalogue.keys.get(pin.item), pin.place)

    items: list[int] = []
    positions: list[int] = []
    for item in sorted(places, key=places.__getitem__):
        if item is not None and eligible[item]:
            first_free = positions[-1] + 1 if positions else 0
            items.append(item)
            positions.append(max(places[item] - 1 - served_count, first_free))
    return Pins(np.array(items, np.int32), positions) if items else None
