"""The output function that turns a rating head's score into a rating."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr

from braid.arrays import Array, Vector

_OUTER_BOUND = 1e3
"""It stands for infinity at both ends of the scale, since a true one would give 0 * inf."""
_LOG_SQRT_TWO_PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True)
class Ordinal:
    """An ordinal probit.

    Cutpoints divide the line into intervals, one for each level of the rating scale. A rating names
    the interval in which its score plus Gaussian noise fell.
    """

    levels: Vector
    """The rating that each interval stands for."""
    tops: Vector
    """The highest rating that belongs to each interval but the last."""
    cutpoints: Vector
    noise: float
    """The variance of the noise."""

    @cached_property
    def _level_gaps(self) -> Vector:
        return np.diff(self.levels)

    @cached_property
    def _bounds(self) -> Array:
        return np.concatenate([[-_OUTER_BOUND], self.cutpoints, [_OUTER_BOUND]])

    def expected(self, scores: Vector, variances: Vector) -> Vector:
        """Return the expected ratings, given the scores' means and posterior variances."""
        deviations = np.sqrt(variances + self.noise)
        probability_above = ndtr((scores - self.cutpoints[:, None]) / deviations)
        ratings: Vector = self.levels[0] + self._level_gaps @ probability_above
        return ratings

    def linearise(self, scores: Vector, ratings: Vector) -> tuple[Vector, Vector]:
        """Return weights and weighted targets that approximate the ratings' log-likelihood.

        The approximation is quadratic around `scores`, so least squares on it is a Newton step.
        """
        level = self.tops.searchsorted(ratings)
        deviation = self.noise**0.5
        low = (self._bounds[level] - scores) / deviation
        high = (self._bounds[level + 1] - scores) / deviation

        # The normal's lower tail is the precise one, so an interval above the score is mirrored.
        log_cdf_high = log_ndtr(np.minimum(high, -low))
        log_cdf_low = log_ndtr(np.minimum(low, -high))
        log_probability = log_cdf_high + np.log1p(-np.exp(log_cdf_low - log_cdf_high))

        # These are the densities at the interval's ends, divided by its probability.
        log_normaliser = log_probability + _LOG_SQRT_TWO_PI
        density_low = np.exp(-(low**2) / 2 - log_normaliser)
        density_high = np.exp(-(high**2) / 2 - log_normaliser)

        gradient = (density_low - density_high) / deviation
        curvature = gradient**2 + (high * density_high - low * density_low) / self.noise
        weights = np.maximum(curvature, 0)
        weighted_targets = weights * scores + gradient
        return weights.astype(np.float32), weighted_targets.astype(np.float32)
