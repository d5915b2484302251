"""What events say of each pair of a user and an item: how much interest, what rating, and when."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Array, Vector
from braid.changes import Events
from braid.kernels.pairs import combine, interest_of

PAIR = np.dtype(
    [
        ("user", np.int32),
        ("item", np.int32),
        ("time", np.int64),  # of the latest event that is not neutral
        ("amount", np.float32),  # log2(1 + sum of strength * weight), or a negative strength
        ("rating", np.float32),  # the latest, or NaN
    ]
)
Pairs = NDArray[np.void]  # of PAIR, sorted by user and item

_MIN_USERS_FOR_OUTLIERS = 5
_OUTLYING_USER_SHARE = 0.005
_LOWEST_RATING_FACTOR = -0.2
_NO_FACTORS = np.empty(0)


def pairs(events: Events, strengths: Vector) -> Pairs:
    """Return one row for each user and item, leaving out those that have only neutral events."""
    out = np.empty(len(events), PAIR)
    return out[: combine(events, strengths, out)]


def _common_maximum(users: Array, values: Array) -> float:
    """Return the highest value once the few users with the very highest are set aside."""
    user_starts = np.flatnonzero(np.diff(users, prepend=-1))
    maxima = np.sort(np.maximum.reduceat(values, user_starts))
    outlier_count = 0
    if len(maxima) >= _MIN_USERS_FOR_OUTLIERS:
        outlier_count = max(1, int(_OUTLYING_USER_SHARE * len(maxima)))
    return float(maxima[-1 - outlier_count])


@dataclass(frozen=True)
class Scale:
    """The site's rating scale. A rating outside it counts as the nearer end."""

    low: float
    high: float
    mean: float

    @classmethod
    def learn(cls, all_pairs: Pairs) -> Self | None:
        """Return the scale of these pairs' ratings, or None if they have none."""
        is_rated = ~np.isnan(all_pairs["rating"])
        if not is_rated.any():
            return None

        users = all_pairs["user"][is_rated]
        ratings = all_pairs["rating"][is_rated].astype(np.float64)
        common_low = -_common_maximum(users, -ratings)
        common_high = _common_maximum(users, ratings)

        # A rare value is believed if it lies near the common ones, or between them and zero.
        margin = max(common_high - common_low, abs(common_high) / 2) / 2
        is_believed = (ratings >= min(common_low - margin, 0)) & (ratings <= common_high + margin)
        low = float(ratings[is_believed].min())
        high = float(ratings[is_believed].max())
        return cls(low, high, float(ratings.clip(low, high).mean()))


@dataclass(frozen=True)
class Interest:
    """Turns a pair into one number: about 1 for a usual liking, and negative for a dislike."""

    unit: float
    """The usual amount."""
    ratings: Array
    factors: Array
    """With `ratings`, the knots of the curve by which a rating multiplies interest."""
    contrast: float = 1
    """How much a good rating counts for more than a fair one. A poor one is never a liking."""
    ignores_dislikes: bool = False
    """Whether a dislike has an interest of 0, for a model that deals with dislikes separately."""

    @classmethod
    def learn(cls, all_pairs: Pairs, scale: Scale | None) -> Self:
        amounts = all_pairs["amount"][all_pairs["amount"] > 0]
        unit = float(np.median(amounts)) if len(amounts) else 1.0
        if scale is None or scale.low == scale.high:
            return cls(unit, np.zeros(1), np.ones(1))

        # Where everyone gives four or five stars, four is still no dislike.
        low = min(scale.low, scale.high / 5)
        span = scale.high - low
        usual = min(max(scale.mean, low + 0.5 * span), low + 0.9 * span)
        ratings = np.array([low, low + 0.35 * span, usual, scale.high])
        return cls(unit, ratings, np.array([_LOWEST_RATING_FACTOR, 0, 0.9, 2]))

    def of(self, some_pairs: Pairs) -> Vector:
        """Return each pair's interest."""
        factors = self._rating_factors(some_pairs) if len(self.ratings) > 1 else _NO_FACTORS
        lowest = 0.0 if self.ignores_dislikes else -np.inf
        return interest_of(some_pairs, float(self.unit), factors, float(self.contrast), lowest)

    def aversion(self, some_pairs: Pairs) -> Vector:
        """Return how much each pair is a dislike: 1 for a negative event or the lowest rating."""
        of_ratings = np.maximum(self._rating_factors(some_pairs) / _LOWEST_RATING_FACTOR, 0)
        return np.where(some_pairs["amount"] < 0, 1, of_ratings).astype(np.float32)

    def _rating_factors(self, some_pairs: Pairs) -> Array:
        ratings = some_pairs["rating"]
        rated = np.flatnonzero(~np.isnan(ratings))
        factors = np.ones(len(ratings))
        factors[rated] = np.interp(ratings[rated], self.ratings, self.factors)
        return factors
