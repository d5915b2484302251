"""The rating head's priors, which regress users' or items' vectors on their features.

A row, which is the vector of one user or one item, is the sum of its features' effects and an
offset of its own. Each source of features has a variance on each axis, learned from the data, so a
source that explains nothing shrinks to zero.

The first two axes carry the biases, and the factors follow. On the users' bias axis, a user's row
holds their bias and an item's row holds 1. On the items' bias axis, an item's row holds its bias
and a user's row holds their gain, which is near 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix, Vector
from braid.kernels.gibbs import RowSample, sample_features
from braid.model.priors.linear import Reading
from braid.model.sources import SourceReader

USER_BIAS_AXIS = 0
ITEM_BIAS_AXIS = 1
BIAS_AXES = 2

_MIN_ROWS_PER_FEATURE = 2
"""A feature that only one row has would merely repeat that row's offset."""

# A source's variance starts at one of these shares of the offsets' variance.
_SOURCE_VARIANCE_SHARE = 0.3
_COUNT_VARIANCE_SHARE = 0.05
_DEFAULT_VARIANCE_SHARE = 0.3
"""Without evidence for a source, its variance settles at this share of where it started."""

_DEFAULT_PSEUDO_COUNT = 2
_POOLING_PSEUDO_COUNT = 5
_MIN_LEARNED_VARIANCE = 1e-6
_WARM_UP_SWEEPS = 2
_FULL_RATE_SWEEPS = 15


class LearnedVariance:
    """The variance of some effects on each axis. An axis that starts at about 0 stays there."""

    def __init__(self, initial: Vector, default: Vector) -> None:
        """`default` is where the variance settles if the data says nothing."""
        self.values = initial
        self._default = default
        self._is_learned = initial > _MIN_LEARNED_VARIANCE

    @property
    def precision(self) -> Matrix:
        """The inverse of the variance, as a matrix of one row for the kernels."""
        return np.reciprocal(self.values[None])

    def update(self, squared_means: Array, determined: Array, sweep: int) -> None:
        """Take a step towards MacKay's estimate, which is `squared_means / determined`.

        Both are sums over the effects: of their squared posterior means, and of the share of each
        that the data determines.
        """
        squares_with_default = squared_means + _DEFAULT_PSEUDO_COUNT * self._default
        separate = squares_with_default / (determined + _DEFAULT_PSEUDO_COUNT)

        # The factors are interchangeable, so each is drawn towards their common variance.
        is_factor = self._is_learned & (np.arange(len(squared_means)) >= BIAS_AXES)
        common = squared_means[is_factor].sum() + _DEFAULT_PSEUDO_COUNT * self._default[BIAS_AXES]
        common /= determined[is_factor].sum() + _DEFAULT_PSEUDO_COUNT
        squares_with_common = squared_means + _POOLING_PSEUDO_COUNT * common
        pooled = squares_with_common / (determined + _POOLING_PSEUDO_COUNT)

        # The steps die away. On thin data, factors that explain nothing look the same as noise,
        # and a variance that kept moving would wander without bound.
        rate = 0 if sweep < _WARM_UP_SWEEPS else min(1, (_FULL_RATE_SWEEPS / sweep) ** 2)
        ratios = np.where(is_factor, pooled, separate) / self.values
        self.values = (self.values * ratios ** (rate * self._is_learned)).astype(np.float32)


@dataclass(frozen=True)
class FeatureGroup:
    """The features of one source, as far as the rows with ratings have them."""

    reading: Reading
    columns: Indices
    """The source's columns that are used as features."""
    by_feature: CSRMatrix
    """For each of `columns`, the rows that have it and their values."""
    mean_value: float
    """What was subtracted to centre a count, so that its effect leaves the overall mean alone."""

    @classmethod
    def of(cls, reading: Reading, features: SourceReader, rated_rows: Indices) -> Self:
        """Return the group in which row `i` stands for `rated_rows[i]` of `features`."""
        by_row = reading.read(features).take(rated_rows)
        mean_value = float(by_row.values.mean()) if reading.counted else 0.0
        by_row = by_row._replace(values=by_row.values - mean_value)

        by_feature = by_row.transposed(by_row.indices.max(initial=0) + 1)
        columns = np.flatnonzero(by_feature.lengths >= _MIN_ROWS_PER_FEATURE).astype(np.int32)
        return cls(reading, columns, by_feature.take(columns), mean_value)

    def table(self, effects: Matrix) -> Matrix:
        """Return the effects indexed by the source's own columns, with zeros for those not used."""
        table = np.zeros((self.columns[-1] + 1, effects.shape[1]), np.float32)
        table[self.columns] = effects
        return table


class Regression:
    """A Bayesian linear regression of one side's rows on some groups of features."""

    def __init__(
        self, groups: Sequence[FeatureGroup], row_count: int, variances: Vector, bias_axis: int
    ) -> None:
        """`variances` is the offsets' initial variance, and `bias_axis` holds this side's bias."""
        width = len(variances)
        self.groups = groups
        self.bias_axis = bias_axis
        self.offset_variance = LearnedVariance(variances, variances)
        self.effects = [np.zeros((len(group.columns), width), np.float32) for group in groups]

        # Each row's prior mean starts at zero, but for a 1 that faces the other side's bias.
        self.means = np.zeros((row_count, width), np.float32)
        self.means[:, 1 - bias_axis] = 1

        self._bias_mask = np.eye(1, width, bias_axis, np.float32)
        self._effect_variances = []
        for group in groups:
            share = _COUNT_VARIANCE_SHARE if group.reading.counted else _SOURCE_VARIANCE_SHARE
            initial = variances * share
            default = initial * _DEFAULT_VARIANCE_SHARE
            self._effect_variances.append(LearnedVariance(initial, default))

    def resample(self, sample: RowSample, sweep: int, random: np.random.Generator) -> Matrix:
        """Redraw the effects and update the variances. Returns how far the rows move as a result.

        The effects are drawn with the rows' offsets integrated out. Given the rows themselves, they
        would hardly move where ratings are few.
        """
        variances = self.offset_variance.values
        old_means = self.means.copy()

        # `prior_share` is how much of a row its prior mean decides, as opposed to its ratings.
        prior_share: Array = 1 / (1 + sample.weights * variances)
        weights = prior_share * sample.weights
        residuals = prior_share * (sample.weighted_targets - sample.weights * old_means)

        groups = zip(self.groups, self.effects, self._effect_variances, strict=True)
        for group, effects, effect_variance in groups:
            squared_means, determined = sample_features(
                group.by_feature,
                effects,
                effect_variance.precision,
                self._bias_mask,
                weights,
                residuals,
                self.means,
                random.standard_normal(effects.shape, np.float32),
            )
            effect_variance.update(squared_means, determined, sweep)

        squared_offsets = np.einsum("ij,ij->j", residuals, residuals) * variances**2
        determined_offsets = np.einsum("ij->j", weights) * variances
        self.offset_variance.update(squared_offsets, determined_offsets, sweep)

        movement: Matrix = prior_share * (self.means - old_means)
        return movement
