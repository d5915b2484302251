"""What events say of each user and item: how much interest, what rating, and when."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Array, Vector
from braid.changes import UNDATED, Events
from braid.kernels.pairs import combine

PAIR = np.dtype(
    [
        ("user", np.int32),
        ("item", np.int32),
        ("time", np.int64),  # of the latest event that counts
        ("amount", np.float32),  # log2(1 + sum of strength * weight), or a negative strength
        ("rating", np.float32),  # the latest, or NaN
    ]
)
Pairs = NDArray[np.void]  # of PAIR, sorted by user and item

_FEW_USERS = 5  # below this, nobody is an outlier
_MOST_UNITS = 3  # the most, and the inverse the least, that one pair's amount can count


def pairs(events: Events, strengths: Vector) -> Pairs:
    """One row for each user and item, leaving out those that have only neutral events."""
    out = np.empty(len(events), PAIR)
    return out[: combine(events, strengths, out)]


def _common_top(users: Array, values: Array, outliers: float) -> float:
    """The highest value once the few users with the very highest are set aside."""
    tops = np.sort(np.maximum.reduceat(values, np.flatnonzero(np.diff(users, prepend=-1))))
    aside = 0 if len(tops) < _FEW_USERS else max(1, int(outliers * len(tops)))
    return float(tops[-1 - aside])


def latest_time(rows: Pairs) -> int:
    """The data's own present, which a few wrong clocks cannot move; UNDATED if it has none."""
    dated = rows["time"] != UNDATED
    if not dated.any():
        return UNDATED
    return int(_common_top(rows["user"][dated], rows["time"][dated], 0.01))


@dataclass(frozen=True)
class Scale:
    """The site's rating scale. A rating outside it counts as the nearer end."""

    low: float
    high: float
    mean: float

    @classmethod
    def learn(cls, rows: Pairs) -> Self | None:
        rated = ~np.isnan(rows["rating"])
        if not rated.any():
            return None
        users, ratings = rows["user"][rated], rows["rating"][rated].astype(np.float64)
        low, high = -_common_top(users, -ratings, 0.005), _common_top(users, ratings, 0.005)
        # A rare value is believed if it lies near the common ones, or between them and zero.
        margin = max(high - low, abs(high) / 2) / 2
        believed = ratings[(ratings >= min(low - margin, 0)) & (ratings <= high + margin)]
        low, high = float(believed.min()), float(believed.max())
        return cls(low, high, float(ratings.clip(low, high).mean()))


@dataclass(frozen=True)
class Interest:
    """Turns a pair into one signed number: about 1 for a usual liking, negative for a dislike."""

    unit: float
    """The usual amount."""
    ratings: Array
    factors: Array
    """The knots of the curve by which a rating multiplies interest."""
    contrast: float = 1
    """How much of that curve applies. At 0, to rate an item is simply to choose it."""

    @classmethod
    def learn(cls, rows: Pairs, scale: Scale | None) -> Self:
        amounts = rows["amount"][rows["amount"] > 0]
        unit = float(np.median(amounts)) if len(amounts) else 1.0
        if scale is None or scale.low == scale.high:
            return cls(unit, np.zeros(1), np.ones(1))
        # Where everyone gives four or five stars, four is still no dislike.
        low = min(scale.low, scale.high / 5)
        span = scale.high - low
        usual = min(max(scale.mean, low + 0.5 * span), low + 0.9 * span)
        knots = np.array([low, low + 0.35 * span, usual, scale.high])
        return cls(unit, knots, np.array([-0.2, 0, 0.9, 2]))

    def of(self, rows: Pairs) -> Vector:
        amount, rating = rows["amount"], rows["rating"]
        size = np.minimum(np.maximum(amount / self.unit, 1 / _MOST_UNITS), _MOST_UNITS)
        rated = ~np.isnan(rating)
        factors = 1 + self.contrast * (self.factors - 1)
        size[rated] *= np.interp(rating[rated], self.ratings, factors)
        interest: Vector = np.where(amount < 0, np.maximum(amount, -_MOST_UNITS), size)
        return interest
