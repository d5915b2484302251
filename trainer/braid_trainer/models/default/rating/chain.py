"""The rating head's Markov chain, over the users, the items, each user's noise and the cutpoints.

A row is the vector of one user or one item. `regression` describes its axes and its prior.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from braid.arrays import Array, CSRMatrix, Matrix, Vector
from braid.kernels.gibbs import RowSample, sample_rows
from braid.kernels.lanes import padded
from braid.model.encoding import FEEDBACK
from braid_trainer.executor import Executor, blocks
from braid_trainer.models.default.rating.regression import (
    BIAS_AXES,
    ITEM_BIAS_AXIS,
    USER_BIAS_AXIS,
    FeatureGroup,
    Regression,
)

# The variances that the rows' offsets start with.
_BIAS_VARIANCE = 0.2
_FACTOR_VARIANCE = 0.05
_GAIN_VARIANCE = 0.02
_CONSTANT_VARIANCE = 1e-8

_NOISE_PSEUDO_COUNT = 20
"""A user's noise counts as average until they have about this many ratings."""
_INITIAL_SCORE_DEVIATION = 1.25
_MAX_CALIBRATION_RATINGS = 4000
_MIN_CUTPOINT_GAP = 1e-3
_OUTER_BOUND = 1e4
"""It stands for infinity at both ends of the scale."""
_PROBE_PAIRS = 2000
_ROW_WORK = 24
"""Drawing a row costs about as much as this many ratings."""


class _Conditions(NamedTuple):
    """Everything that one side's rows are drawn from."""

    ratings: CSRMatrix
    bounds: Vector
    rows: Matrix
    inverse_noise: Vector
    others: Matrix
    other_inverse_noise: Vector
    prior_means: Matrix
    prior_precision: Matrix
    seed: int


def _sample_block(block: slice, given: _Conditions) -> RowSample:
    """Draw one block of rows. Each block has its own seed, so threads do not change the result."""
    random = np.random.default_rng([given.seed, block.start])
    indptr = given.ratings.indptr[block.start : block.stop + 1]
    rows = given.rows[block].copy()
    sample = RowSample(
        rows=rows,
        means=np.empty_like(rows),
        weights=np.empty_like(rows),
        weighted_targets=np.empty_like(rows),
        squared_residuals=np.empty(len(rows), np.float32),
    )
    sample_rows(
        given.ratings._replace(indptr=indptr),
        given.bounds,
        given.others,
        given.other_inverse_noise,
        given.inverse_noise[block],
        given.prior_means[block],
        given.prior_precision,
        random.random(indptr[-1] - indptr[0], np.float32),
        random.standard_normal(rows.shape, np.float32),
        sample,
    )
    return sample


class _SideState:
    """The chain's state for the users, or for the items."""

    def __init__(
        self, ratings: CSRMatrix, groups: Sequence[FeatureGroup], bias_axis: int, factors: int
    ) -> None:
        variances = np.full(padded(BIAS_AXES + factors), _CONSTANT_VARIANCE, np.float32)
        variances[bias_axis] = _BIAS_VARIANCE
        variances[BIAS_AXES : BIAS_AXES + factors] = _FACTOR_VARIANCE
        if bias_axis == USER_BIAS_AXIS:
            # A user's gain is how strongly they follow the items' biases.
            variances[ITEM_BIAS_AXIS] = _GAIN_VARIANCE

        self.ratings = ratings
        self.blocks = blocks(ratings.indptr, _ROW_WORK)
        self.prior = Regression(groups, ratings.height, variances, bias_axis)
        self.rows = self.prior.means.copy()
        self.conditional_means = self.prior.means.copy()
        # One over the standard deviation of each row's noise. It stays at 1 for items.
        self.inverse_noise = np.ones(ratings.height, np.float32)


class Chain:
    """A Gibbs sampler, which `sweep` advances.

    Besides the items' own prior it fits `new_item_prior`, which explains the same rows from their
    content alone, since that is all that a new item has.
    """

    def __init__(
        self,
        ratings: CSRMatrix,
        user_groups: Sequence[FeatureGroup],
        item_groups: Sequence[FeatureGroup],
        factors: int,
        seed: int,
    ) -> None:
        """`ratings` holds levels from 0, by user. Every user and item in it has at least one."""
        self._random = np.random.default_rng(seed)
        self.width = BIAS_AXES + factors

        by_item = ratings.transposed(ratings.indices.max() + 1)
        self.users = _SideState(ratings, user_groups, USER_BIAS_AXIS, factors)
        self.items = _SideState(by_item, item_groups, ITEM_BIAS_AXIS, factors)
        variances = self.items.prior.offset_variance.values
        self.items.rows += self._random.normal(0, np.sqrt(variances), self.items.rows.shape)

        content_groups = [group for group in item_groups if group.reading.source not in FEEDBACK]
        self.new_item_prior = Regression(content_groups, by_item.height, variances, ITEM_BIAS_AXIS)

        cumulative_counts = np.bincount(ratings.values.astype(np.int32)).cumsum()
        share_below = cumulative_counts[:-1] / cumulative_counts[-1]
        self.cutpoints: Array = _INITIAL_SCORE_DEVIATION * ndtri(share_below)

        self._probe_users = self._random.choice(by_item.indices, _PROBE_PAIRS)
        self._probe_items = self._random.choice(ratings.indices, _PROBE_PAIRS)

    @property
    def probe_scores(self) -> Vector:
        """The centred scores of a fixed random set of pairs, whose variance over sweeps is kept."""
        users = self.users.rows[self._probe_users]
        items = self.items.rows[self._probe_items]
        scores: Vector = np.vecdot(users, items)
        scores -= scores.mean()
        return scores

    @property
    def noise_variance(self) -> float:
        """The variance of the noise in an average rating."""
        inverse_noise = np.average(self.users.inverse_noise, weights=self.users.ratings.lengths)
        return float(1 / inverse_noise**2)

    def sweep(self, number: int, executor: Executor) -> None:
        """Redraw every variable once. `number` counts the sweeps from 0."""
        user_sample = self._resample_side(self.users, self.items, number, executor)
        self._resample_user_noise(user_sample.squared_residuals)

        item_sample = self._resample_side(self.items, self.users, number, executor)
        self.new_item_prior.resample(item_sample, number, self._random)

        self._calibrate_cutpoints()

    def _resample_side(
        self, side: _SideState, other: _SideState, number: int, executor: Executor
    ) -> RowSample:
        """Redraw one side's rows given the other side's, and then its prior."""
        given = _Conditions(
            ratings=side.ratings,
            bounds=np.concatenate(
                [[-_OUTER_BOUND], self.cutpoints, [_OUTER_BOUND]], dtype=np.float32
            ),
            rows=side.rows,
            inverse_noise=side.inverse_noise,
            others=other.rows,
            other_inverse_noise=other.inverse_noise,
            prior_means=side.prior.means,
            prior_precision=side.prior.offset_variance.precision,
            seed=int(self._random.integers(2**63)),
        )
        parts = executor.map(_sample_block, side.blocks, given)
        sample = RowSample(*map(np.concatenate, zip(*parts, strict=True)))
        del parts

        side.rows = sample.rows + side.prior.resample(sample, number, self._random)
        side.conditional_means = sample.means
        return sample

    def _resample_user_noise(self, standardised_squares: Vector) -> None:
        """Draw each user's noise precision from its gamma conditional."""
        users = self.users
        squared_residuals = standardised_squares / users.inverse_noise**2
        gammas = self._random.standard_gamma((_NOISE_PSEUDO_COUNT + users.ratings.lengths) / 2)
        precisions = 2 * gammas / (_NOISE_PSEUDO_COUNT + squared_residuals)
        users.inverse_noise = np.sqrt(precisions, dtype=np.float32)

    def _calibrate_cutpoints(self) -> None:
        """Take a Newton step on each cutpoint, to predict as many ratings below it as there are."""
        indptr, items, levels = self.users.ratings
        if len(levels) > _MAX_CALIBRATION_RATINGS:
            entries = np.sort(self._random.integers(len(levels), size=_MAX_CALIBRATION_RATINGS))
        else:
            entries = np.arange(len(levels))
        users = indptr.searchsorted(entries, "right") - 1
        scores = np.vecdot(self.users.rows[users], self.items.rows[items[entries]])
        inverse_noise = self.users.inverse_noise[users]

        # These have a row for each cutpoint and a column for each rating.
        cutpoint_numbers = np.arange(len(self.cutpoints))
        z_scores = (self.cutpoints[:, None].astype(np.float32) - scores) * inverse_noise
        is_below = levels[entries] <= cutpoint_numbers[:, None]

        excess = (is_below - ndtr(z_scores)).sum(axis=1)
        density = np.exp(-z_scores * z_scores / 2) @ inverse_noise / np.sqrt(2 * np.pi)
        moved = self.cutpoints + excess / (density + 1)

        # Sorting with the gaps taken out keeps the cutpoints in order, and apart.
        gaps = _MIN_CUTPOINT_GAP * cutpoint_numbers
        self.cutpoints = np.sort(moved - gaps) + gaps
