"""Which items a list may hold, as a mask over all keys."""

import operator

import numpy as np

from braid import times
from braid.arrays import Mask
from braid.lists.options import Condition, ListOptions, RecommendRequest
from braid.live import facet
from braid.live.catalogue import NEVER, TAGS, Catalogue

_CACHED_MASKS = 256
_CACHED_BYTES = 32 * 2**20
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Filters:
    """Keeps the masks of recent conditions, and brings them up to date for changed items only."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._masks: dict[Condition, tuple[int, Mask]] = {}  # with the revision, oldest use first
        self._listed = np.empty(0, np.bool_)
        self._listed_revision = self._listed_until = 0

    def listed(self) -> Mask:
        """The items that are not hidden, expired, deleted or only cited. The caller's to change."""
        catalogue, now = self._catalogue, times.now()
        if now >= self._listed_until or catalogue.revision != self._listed_revision:
            until = catalogue.listed_until.rows
            self._listed = until > now
            self._listed_until = int(until[self._listed & (until < NEVER)].min(initial=NEVER))
            self._listed_revision = catalogue.revision
        return self._listed.copy()

    def allowed(self, options: ListOptions) -> Mask:
        allowed = self.listed()
        if options.tag:
            allowed &= self._meeting(Condition(TAGS, "=", tuple(options.tag)))
        if options.not_tag:
            allowed &= ~self._meeting(Condition(TAGS, "=", tuple(options.not_tag)))
        for condition in options.where:
            allowed &= self._meeting(condition)
        if options.max_age is not None:
            allowed &= self._catalogue.published.rows >= times.now() - options.max_age
        if options.exclude:
            allowed[self._catalogue.known(options.exclude)] = False
        if type(options) is RecommendRequest and options.candidates is not None:
            offered = np.zeros_like(allowed)
            offered[self._catalogue.known(options.candidates)] = True
            allowed &= offered
        return allowed

    def _meeting(self, condition: Condition) -> Mask:
        revision, mask = self._masks.pop(condition, None) or (0, np.empty(0, np.bool_))
        if revision != self._catalogue.revision:
            mask = self._updated(mask, revision, condition)
        self._masks[condition] = self._catalogue.revision, mask
        if len(self._masks) > _CACHED_MASKS or len(self._masks) * len(mask) > _CACHED_BYTES:
            del self._masks[next(iter(self._masks))]
        return mask

    def _updated(self, former: Mask, revision: int, condition: Condition) -> Mask:
        revisions = self._catalogue.revisions.rows
        mask = np.zeros(len(revisions), np.bool_)
        mask[: len(former)] = former & (revisions[: len(former)] <= revision)
        entries = self._catalogue.entries(condition.facet, after=revision)
        if ordering := _ORDERINGS.get(condition.operator):
            matching = ordering(entries["number"], float(condition.values[0]))
        else:
            matching = facet.equal_to_any(entries, condition.values)
        if condition.operator == "!=":
            mask[entries["item"]] = True
        mask[entries["item"][matching]] = condition.operator != "!="
        return mask
