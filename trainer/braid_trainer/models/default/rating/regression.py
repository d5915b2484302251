"""The rating head's priors: a row is the sum of its features' effects and an offset of its own.

Each source has a variance on each axis, learned from the data, so one that explains nothing fades.
Axis 0 holds the users' biases and axis 1 the items'; the factors follow.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix, Vector
from braid.kernels.gibbs import Draw, sample_features
from braid.model.priors.linear import Reading
from braid.model.sources import Features

BIASES = 2
_FEWEST_HOLDERS = 2  # a feature of one row alone only repeats that row's offset
_SOURCE_SHARE, _COUNT_SHARE = 0.3, 0.05  # of the offsets' first variance
_DOUBT = 0.3  # a source with no evidence for it settles at this share of its first variance
_PRIOR_EVIDENCE = 2
_SHARED_EVIDENCE = 5
_ADAPTIVE_SWEEPS = 15


class Variance:
    """The variance of some effects on each axis. It stays put on an axis that starts at about 0."""

    def __init__(self, first: Vector, usual: Vector) -> None:
        self.values, self._usual = first, usual
        self._free = first > 1e-6

    @property
    def precision(self) -> Matrix:
        return np.reciprocal(self.values[None])

    def learn(self, squares: Array, determined: Array, sweep: int) -> None:
        """MacKay's update, with the factors drawn towards their common variance.

        Its steps die away. On thin data, factors that explain nothing and noise look alike, and a
        variance that kept moving would wander without bound.
        """
        estimates = (squares + _PRIOR_EVIDENCE * self._usual) / (determined + _PRIOR_EVIDENCE)
        factors = self._free & (np.arange(len(squares)) >= BIASES)
        common = squares[factors].sum() + _PRIOR_EVIDENCE * self._usual[BIASES]
        common /= determined[factors].sum() + _PRIOR_EVIDENCE
        pooled = (squares + _SHARED_EVIDENCE * common) / (determined + _SHARED_EVIDENCE)
        ratios = np.where(factors, pooled, estimates) / self.values
        pace = 0 if sweep < 2 else min(1, (_ADAPTIVE_SWEEPS / sweep) ** 2)
        self.values = (self.values * ratios ** (pace * self._free)).astype(np.float32)


@dataclass(frozen=True)
class Group:
    """One source's features, as far as the rows with ratings have them."""

    reading: Reading
    columns: Indices
    holders: CSRMatrix
    """For each of `columns`, the rows that have it."""
    level: float
    """Taken off a count, so that its effect is independent of the overall mean."""

    @classmethod
    def of(cls, reading: Reading, features: Features, rated: Indices) -> "Group":
        rows = reading.read(features).take(rated)
        level = float(rows.values.mean()) if reading.counted else 0.0
        rows = rows._replace(values=rows.values - level)
        holders = rows.transposed(rows.indices.max(initial=0) + 1)
        columns = np.flatnonzero(holders.lengths >= _FEWEST_HOLDERS).astype(np.int32)
        return cls(reading, columns, holders.take(columns), level)

    def table(self, effects: Matrix) -> Matrix:
        """The effects by the source's own columns."""
        table = np.zeros((self.columns[-1] + 1, effects.shape[1]), np.float32)
        table[self.columns] = effects
        return table


class Regression:
    """One side's rows on some groups of features; `bias` is the axis of that side's bias."""

    def __init__(self, groups: Sequence[Group], height: int, variances: Vector, bias: int) -> None:
        self.groups, self.bias, self.offsets = groups, bias, Variance(variances, variances)
        self.means = np.zeros((height, len(variances)), np.float32)
        self.means[:, 1 - bias] = 1
        self.effects = [np.zeros((len(g.columns), len(variances)), np.float32) for g in groups]
        shares = [_COUNT_SHARE if group.reading.counted else _SOURCE_SHARE for group in groups]
        self._variances = [Variance(variances * s, variances * s * _DOUBT) for s in shares]
        self._exact = np.eye(1, len(variances), bias, np.float32)

    def sample(self, draw: Draw, sweep: int, random: np.random.Generator) -> Matrix:
        """Draw the effects with the offsets integrated out. Returns how far that carries the rows.

        Given the rows instead, the effects would hardly move where ratings are few.
        """
        variances, before = self.offsets.values, self.means.copy()
        kept: Array = 1 / (1 + draw.curvatures * variances)
        weights, residuals = kept * draw.curvatures, kept * (draw.pulls - draw.curvatures * before)
        for group, effects, variance in zip(
            self.groups, self.effects, self._variances, strict=True
        ):
            normals = random.standard_normal(effects.shape, np.float32)
            state = weights, residuals, self.means, normals
            evidence = sample_features(
                group.holders, effects, variance.precision, self._exact, *state
            )
            variance.learn(evidence[0], evidence[1], sweep)
        squares = np.einsum("ij,ij->j", residuals, residuals) * variances**2
        self.offsets.learn(squares, np.einsum("ij->j", weights) * variances, sweep)
        carried: Matrix = kept * (self.means - before)
        return carried
