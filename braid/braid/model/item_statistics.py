"""What the ranker knows of an item whoever asks: how popular, how well liked and how old it is."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import Array, Indices, Mask, Matrix, Vector
from braid.changes import UNDATED
from braid.feedback import Pairs

# None of them singles an item out, as the length of its text would. The ranker would learn the few
# new items of the validation data by heart.
STATISTICS = ("likers", "trend", "short trend", "quality", "age", "has feedback", "appeal", "new")

_UNDATED_AGE = np.float32(100)  # periods
_SHORT_TREND_SPEED = 6
_QUALITY_PRIOR_USERS = 3


@dataclass(frozen=True)
class Clock:
    """The time of the training data."""

    present: int
    period: float
    """The half-life of a trend, in microseconds."""

    def ages(self, times: Array) -> Vector:
        """Return ages in periods. What is undated is old, and what is after the present is new."""
        ages: Vector = (np.maximum(self.present - times, 0) / self.period).astype(np.float32)
        return np.where(times == UNDATED, _UNDATED_AGE, ages)


@dataclass(frozen=True)
class ItemStatistics:
    table: Matrix
    """The `STATISTICS` of each trained item."""
    popular: Indices
    """The items that were most liked towards the end of the training data, best first."""
    average_user: Vector
    clock: Clock
    new_since: int
    """An item that is published later is new. Any other without feedback has been passed over."""


def log_popularity(
    owners: Indices, interest: Vector, half_lives: Vector | float, size: int
) -> Array:
    """Return log(1 + likings) for each of `size` items, given each pair's item and age."""
    return np.log1p(np.bincount(owners, interest.clip(0, 1) * np.exp2(-half_lives), size))


def compute_statistics(
    pairs: Pairs, owners: Indices, interest: Vector, appeal: Vector, is_new: Mask, clock: Clock
) -> Matrix:
    """Return the `STATISTICS` of a batch of items.

    `owners` is the position in the batch of each pair's item, and `appeal` is each item's score
    for the average user.
    """
    size = len(appeal)
    ages = clock.ages(pairs["time"])
    user_counts = np.bincount(owners, minlength=size)
    excess_interest = np.bincount(owners, np.minimum(interest, 1.5) - 1, size)
    oldest = np.zeros(size, np.float32)
    np.maximum.at(oldest, owners, ages)

    columns = {
        "likers": log_popularity(owners, interest, 0, size),
        "trend": log_popularity(owners, interest, ages, size),
        "short trend": log_popularity(owners, interest, ages * _SHORT_TREND_SPEED, size),
        "quality": excess_interest / (user_counts + _QUALITY_PRIOR_USERS),
        "age": np.log(oldest + 0.1),
        "has feedback": user_counts > 0,
        "appeal": np.cbrt(appeal),
        "new": is_new / (1 + user_counts),
    }
    return np.column_stack([columns[name] for name in STATISTICS]).astype(np.float32)
