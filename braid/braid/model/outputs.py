"""How a rating head's score becomes a rating."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr

from braid.arrays import Array, Vector

_FAR = 1e3  # stands for infinity, which would give 0 * inf
_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True)
class Ordinal:
    """The ordinal probit: a rating tells between which cutpoints its score and some noise fell."""

    levels: Vector
    """The rating that each interval stands for."""
    tops: Vector
    """The highest rating that falls in each interval but the last."""
    cutpoints: Vector
    noise: float
    """Its variance."""

    @cached_property
    def _steps(self) -> Vector:
        return np.diff(self.levels)

    @cached_property
    def _bounds(self) -> Array:
        return np.concatenate([[-_FAR], self.cutpoints, [_FAR]])

    def expected(self, scores: Vector, variances: Vector) -> Vector:
        """The expected ratings; `variances` is the user's plus each item's `Side.variance`."""
        above = ndtr((scores - self.cutpoints[:, None]) / np.sqrt(variances + self.noise))
        ratings: Vector = self.levels[0] + self._steps @ above
        return ratings

    def linearise(self, scores: Vector, ratings: Vector) -> tuple[Vector, Vector]:
        """Curvature and pull of one Newton step from `scores`; they replace the ratings term's."""
        level, deviation = self.tops.searchsorted(ratings), self.noise**0.5
        low, high = (self._bounds[[level, level + 1]] - scores) / deviation
        # The lower tail keeps its precision, so an interval above the score is mirrored.
        near, far = log_ndtr(np.minimum(high, -low)), log_ndtr(np.minimum(low, -high))
        log_mass = near + np.log1p(-np.exp(far - near)) + _LOG_ROOT_TAU
        at_low, at_high = np.exp(-(low**2) / 2 - log_mass), np.exp(-(high**2) / 2 - log_mass)
        slope = (at_low - at_high) / deviation
        curvature = np.maximum(slope**2 + (high * at_high - low * at_low) / self.noise, 0)
        return curvature.astype(np.float32), (curvature * scores + slope).astype(np.float32)
