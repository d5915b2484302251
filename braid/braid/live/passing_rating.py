"""The rating below which a vote is against an item, read in a way that a few users cannot move."""

import math

import numpy as np

from braid.arrays import Array

_OUTLYING_USER_SHARE = 0.02
_MAX_SAMPLED_USERS = 4_096


def passing_rating(user_ratings: Array) -> float:
    """Return about the middle of the scale, given each user's highest and negated lowest rating.

    It is rounded to about a twentieth of the scale, as all votes are recounted when it moves.
    """
    sample = user_ratings[:: len(user_ratings) // _MAX_SAMPLED_USERS + 1]
    highest, negated_lowest = map(_robust_maximum, sample.T)
    lowest = min(-negated_lowest, highest / 5)  # Where all give four or five stars, both pass.
    step = math.ldexp(1 / 32, math.frexp(highest - lowest)[1])
    return (lowest + highest) / 2 // step * step


def _robust_maximum(values: Array) -> float:
    """Return the highest value after the top 2%, or after the top one of three or more."""
    values = np.sort(values[values > -np.inf])
    outlier_count = max(int(_OUTLYING_USER_SHARE * len(values)), len(values) > 2)
    return float(values[-1 - outlier_count]) if len(values) else 0.0
