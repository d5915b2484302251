"""What a snapshot needs in order to read records: its users, vocabularies and scales."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask, Vector, take_or_zero
from braid.feedback import Interest, Pairs, Scale
from braid.model.sources import SourceName
from braid.text import Vocabulary

FEEDBACK: tuple[SourceName, ...] = (
    "interest",  # signed, and about 1 for a usual liking
    "ratings",  # the latest rating, clipped to the scale
    "touched",  # 1 for any pair, whatever it says
)

Parameters = Mapping[str, Any]
"""What a source has learned: arrays, numbers, tuples of strings or vocabularies, by name."""


@dataclass(frozen=True)
class Encoding:
    user_keys: Indices
    """The key of the user in each row, ascending. An item's row is simply its key."""
    words: Vocabulary
    tags: Vocabulary
    reviews: CSRMatrix
    """The word counts of each item's reviews."""
    scale: Scale | None
    interest: Interest
    user_counts: Indices
    """How many users each item had in training."""
    parameters: Mapping[SourceName, Parameters]
    retired: Mask | None = None
    """The items that training left out, if any, since they were neither on offer nor in use."""

    @property
    def item_count(self) -> int:
        """The number of item keys in training, including those of retired items."""
        return len(self.user_counts)

    @property
    def trained_item_count(self) -> int:
        return self.item_count - (0 if self.retired is None else int(self.retired.sum()))

    def is_retired(self, items: Indices) -> Mask:
        if self.retired is None:
            return np.zeros(len(items), np.bool_)
        return take_or_zero(self.retired, items)

    def is_trained(self, items: Indices) -> Mask:
        """Return which items training saw, as they were neither retired nor yet to arrive."""
        return (items < self.item_count) & ~self.is_retired(items)

    def user_row(self, key: int) -> int:
        """Return the row of one user, or -1 if training did not see them."""
        return int(self._row_of_key[min(key, len(self._row_of_key) - 1)])

    def user_rows(self, keys: Array) -> Indices:
        """Return the row of each user, or -1 if training did not see them."""
        return self._row_of_key.take(keys, mode="clip")

    @cached_property
    def _row_of_key(self) -> Indices:
        """Its last entry stands for all later keys."""
        rows = np.full(self.user_keys.max(initial=-1) + 2, -1, np.int32)
        rows[self.user_keys] = np.arange(len(self.user_keys))
        return rows

    def feedback(self, source: SourceName, pairs: Pairs) -> tuple[Vector, Mask]:
        """Return each pair's value in a feedback source, and whether it is an entry at all."""
        if source == "ratings":
            low, high = (self.scale.low, self.scale.high) if self.scale else (np.nan, np.nan)
            ratings = np.minimum(np.maximum(pairs["rating"], low), high)
            return ratings, ~np.isnan(ratings)

        if source == "interest":
            values = self.interest.of(pairs)
        else:
            values = np.ones(len(pairs), np.float32)
        return values, values != 0

    def liked(self, pairs: Pairs) -> Mask:
        """Return which pairs are relevant: they show interest, and no rating below the mean."""
        # The contrast is a setting, and no setting may change what counts as a hit.
        interest = replace(self.interest, contrast=1).of(pairs)
        mean_rating = self.scale.mean if self.scale else -np.inf
        is_below_mean = pairs["rating"] < mean_rating
        is_liked: Mask = (interest > 0) & ~is_below_mean
        return is_liked
