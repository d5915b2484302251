"""Tests for an experiment that stay valid however often its results are looked at.

Means are compared by a confidence sequence: the normal-mixture boundary of Robbins, with estimated
variances. The interval of their ratio is Fieller's, at the same boundary.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

MIN_USERS = 20
"""With fewer in a variant, its mean is too far from normal to be compared."""

# The boundary is tightest at about ten times this number of users who reached the goal.
_MIXTURE_USERS = 20
_SPLIT_ERROR_RATE = 0.001
_SPLIT_PRIOR_USERS = 100


class Sample(NamedTuple):
    """One outcome, such as the number of purchases, over all the users of a variant."""

    users: int
    converted: int = 0
    """The users whose outcome is not 0."""
    total: float = 0
    sum_of_squares: float = 0

    @property
    def mean(self) -> float:
        return self.total / self.users if self.users else 0

    @property
    def variance(self) -> float:
        return max(self.sum_of_squares - self.total * self.mean, 0) / (self.users - 1)


class Lift(NamedTuple):
    """By what fraction one mean exceeds another. None stands for unknown or unbounded."""

    estimate: float | None
    low: float | None = None
    high: float | None = None
    sign: int = 0
    """1 if the mean is surely higher, -1 if it is surely lower, and otherwise 0."""


def lift(control: Sample, variant: Sample, error_rate: float) -> Lift:
    """Return the variant's lift, with an interval that ever misses with at most this chance."""
    estimate = variant.mean / control.mean - 1 if control.mean > 0 else None
    pooled = Sample._make(a + b for a, b in zip(control, variant, strict=True))
    if min(control.users, variant.users) < MIN_USERS or not pooled.converted:
        return Lift(estimate)

    # A small variant in which few have converted yet would seem to have no variance of its own.
    boundary = _squared_boundary(pooled.converted, error_rate)
    control_margin = boundary * max(control.variance, pooled.variance) / control.users
    variant_margin = boundary * max(variant.variance, pooled.variance) / variant.users

    difference = variant.mean - control.mean
    is_sure = difference**2 > control_margin + variant_margin > 0
    sign = int(math.copysign(1, difference)) if is_sure else 0
    if min(control.mean, variant.mean) < 0:  # Refunds outweigh sales, so a ratio means nothing.
        return Lift(estimate, sign=sign)

    # The bounds are the roots of a r² - 2 b r + c, where r is the ratio of the means.
    a = control.mean**2 - control_margin
    b = control.mean * variant.mean
    c = variant.mean**2 - variant_margin
    root = b + math.sqrt(max(b * b - a * c, 0))
    low = c / root - 1 if c > 0 else -1.0
    high = root / a - 1 if a > 0 else None
    return Lift(estimate, low, high, sign)


def is_split_wrong(users: Sequence[int], shares: Sequence[float]) -> bool:
    """Return whether these numbers of users are too far from the shares to be chance.

    It compares their likelihood under a Dirichlet mixture with that under the shares. By Ville's
    inequality, a right split ever raises the alarm with a chance of at most one in a thousand.
    """
    log_ratio = math.lgamma(_SPLIT_PRIOR_USERS) - math.lgamma(_SPLIT_PRIOR_USERS + sum(users))
    for count, share in zip(users, shares, strict=True):
        if share > 0:
            prior = _SPLIT_PRIOR_USERS * share
            log_ratio += math.lgamma(prior + count) - math.lgamma(prior) - count * math.log(share)
        elif count:
            return True
    return log_ratio > -math.log(_SPLIT_ERROR_RATE)


def _squared_boundary(converted: int, error_rate: float) -> float:
    """Return the square of the number of standard errors that a difference must exceed."""
    information = converted / _MIXTURE_USERS
    return (1 + 1 / information) * math.log((1 + information) / error_rate**2)
