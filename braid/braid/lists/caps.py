"""Caps: at most so many items with one value of an attribute, over all the pages of a list."""

from collections.abc import Iterable, Sequence

import numpy as np

from braid.arrays import Mask
from braid.changes import Attribute
from braid.lists.conditions import Condition
from braid.lists.context import Context
from braid.lists.rule_syntax import Cap

_MAX_VALUES_MASKED_APART = 16
"""The mask of one value is likely to be cached, whereas many values are best found in one scan."""
_SAMPLE_SIZE = 32


class Caps:
    """Counts the values of the items that a list holds so far."""

    def __init__(self, caps: Sequence[Cap], context: Context, listed: Iterable[int]) -> None:
        self._records = context.state.catalogue.items
        self._masks = context.masks
        self._caps: list[tuple[str, int, dict[str, int]]] = [(*cap, {}) for cap in caps]
        for item in listed:
            if item < len(self._records):  # Another replica may know of more items.
                self._count(item)

    def admit(self, items: list[int], count: int) -> list[int]:
        """Add the first `count` items that fit to the list, and return their positions."""
        positions = []
        for position, item in enumerate(items):
            if self._fits(item):
                self._count(item)
                positions.append(position)
                if len(positions) == count:
                    break
        return positions

    def fitting(self, eligible: Mask) -> Mask:
        """Return the eligible items that have no value which has reached its cap."""
        max_apart = _MAX_VALUES_MASKED_APART // len(self._caps)
        for attribute, limit, counts in self._caps:
            full = [value for value, count in counts.items() if count >= limit]
            is_few = len(full) <= max_apart
            for values in [(value,) for value in full] if is_few else [tuple(full)]:
                eligible = eligible & ~self._masks.meeting(Condition(attribute, "=", values))
        return eligible

    def any_fits(self, eligible: Mask) -> bool:
        """Return whether the list could take another of the eligible items."""
        first = int(eligible.argmax())
        for item in range(first, min(first + _SAMPLE_SIZE, len(eligible))):
            if eligible[item] and self._fits(item):
                return True
        return bool(np.any(self.fitting(eligible)))

    def _fits(self, item: int) -> bool:
        attributes = self._records[item].attributes
        for attribute, limit, counts in self._caps:
            for value in _texts(attributes.get(attribute)):
                if counts.get(value, 0) >= limit:
                    return False
        return True

    def _count(self, item: int) -> None:
        attributes = self._records[item].attributes
        for attribute, _, counts in self._caps:
            for value in _texts(attributes.get(attribute)):
                counts[value] = counts.get(value, 0) + 1


def _texts(value: Attribute | None) -> Iterable[str]:
    """Return an attribute's distinct values, each as a condition would spell it."""
    if isinstance(value, str):
        return (value,)
    if value is None:
        return ()
    if isinstance(value, list):
        return set(value)
    return (str(value).lower().removesuffix(".0"),)
