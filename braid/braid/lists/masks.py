"""Which items are on offer, and which meet a condition, as masks over all items."""

import operator
from typing import NamedTuple

import numpy as np

from braid import times
from braid.arrays import Mask
from braid.lists.conditions import Condition
from braid.live import facet
from braid.live.catalogue import NEVER, Catalogue

_MAX_CACHED_MASKS = 256
_MAX_CACHED_BYTES = 32 * 2**20
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class _Cached(NamedTuple):
    revision: int
    """The revision of the catalogue that the mask is true of."""
    mask: Mask


_NOTHING_CACHED = _Cached(0, np.empty(0, np.bool_))


class ConditionMasks:
    """Keeps the masks of recent conditions, and updates them only for the items that change.

    The masks that it returns are its own, so callers must not write to them.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._masks: dict[Condition, _Cached] = {}  # The least recently used comes first.
        self._listed = _NOTHING_CACHED
        self._listed_requires_records = False
        self._listed_period = range(0)  # No item is published or expires within it.

    def listed(self) -> Mask:
        """Return the items that lists may hold now.

        They are present and published, neither hidden nor expired, and have a record if need be.
        """
        catalogue = self._catalogue
        now = times.now()
        is_current = (
            now in self._listed_period
            and catalogue.revision == self._listed.revision
            and catalogue.requires_records == self._listed_requires_records
        )
        if not is_current:
            self._update_listed(now)
        return self._listed.mask

    def _update_listed(self, now: int) -> None:
        catalogue = self._catalogue
        starts = catalogue.listed_from.rows
        ends = catalogue.listed_until.rows
        is_upcoming = starts > now

        is_listed = (ends > now) & ~is_upcoming
        if catalogue.requires_records:
            is_listed &= catalogue.has_record.rows
        self._listed = _Cached(catalogue.revision, is_listed)
        self._listed_requires_records = catalogue.requires_records

        next_start = starts[is_upcoming].min(initial=NEVER)
        next_end = ends[is_listed].min(initial=NEVER)
        self._listed_period = range(now, min(next_start, next_end))

    def meeting(self, condition: Condition) -> Mask:
        """Return the items that meet a condition."""
        cached = self._masks.pop(condition, _NOTHING_CACHED)
        if cached.revision != self._catalogue.revision:
            cached = _Cached(self._catalogue.revision, self._updated(cached, condition))
        self._masks[condition] = cached

        cached_bytes = len(self._masks) * len(cached.mask)
        if len(self._masks) > _MAX_CACHED_MASKS or cached_bytes > _MAX_CACHED_BYTES:
            del self._masks[next(iter(self._masks))]
        return cached.mask

    def _updated(self, cached: _Cached, condition: Condition) -> Mask:
        revisions = self._catalogue.revisions.rows
        is_unchanged = revisions[: len(cached.mask)] <= cached.revision
        mask = np.zeros(len(revisions), np.bool_)
        mask[: len(cached.mask)] = cached.mask & is_unchanged

        entries = self._catalogue.entries(condition.facet, after=cached.revision)
        if ordering := _ORDERINGS.get(condition.operator):
            matches = ordering(entries["number"], float(condition.values[0]))
        else:
            matches = facet.equal_to_any(entries, condition.values)

        if condition.operator == "!=":
            mask[entries["item"]] = True
            mask[entries["item"][matches]] = False
        else:
            mask[entries["item"][matches]] = True
        return mask
