"""Fitting the rating head, a Bayesian matrix factorisation with features, by Gibbs sampling.

    score = user's bias + user's gain * item's bias + user's factors . item's factors

An ordinal probit turns the score into a rating. docs/models/rating-head.md gives the reasons.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix, Vector
from braid.model.head import PINNED, Head, Side, Term
from braid.model.outputs import Ordinal
from braid.model.priors.linear import Linear, Reading
from braid.model.sources import SourceName, SourceReader
from braid_trainer.models.contract import Run
from braid_trainer.models.default.rating.average import Compression, WindowMeans, run_chain
from braid_trainer.models.default.rating.chain import Chain
from braid_trainer.models.default.rating.regression import FeatureGroup, Regression
from braid_trainer.training_set import TrainingSet

FACTORS = 14
"""With the two biases, that many fill one SIMD vector."""

_MAX_LEVELS = 24
_SWEEPS_BY_WORK = {300_000: 200, 1_250_000: 48, 25_000_000: 48, 100_000_000: 24}
"""The length of the chain by the work of one sweep, in which a rating counts 1."""
_MAX_USERS_AS_FEATURES = 1_000_000
"""An effect for each of more users, on the items that they touched, would take too much memory."""
_PUBLISHED_PER_SAMPLED_FACTOR = 2
_FOLD_IN_VARIANCE_FACTOR = 2
"""A row that is folded in gets a wider prior, to make up for the error in its features' effects."""
_RATINGS_TERM = Term("ratings", weight=(1, 0), weighted_target=(0, 1))


def fit_rating(
    data: TrainingSet, run: Run, *, iterations: int, factors: int = FACTORS, seed: int = 0
) -> Head:
    """Return the rating head after `iterations` sweeps. `data` must hold at least one rating."""
    user_features = cache(data.users)
    item_features = cache(data.items)

    # The chain holds only the users and items that have ratings, numbered from 0.
    ratings = data.users("ratings")
    is_rated = np.bincount(ratings.indices, minlength=data.item_count) > 0
    rated_items = np.flatnonzero(is_rated).astype(np.int32)
    raters = np.flatnonzero(ratings.lengths).astype(np.int32)
    levels, tops = _ordinal_scale(ratings.values)
    chain_ratings = CSRMatrix(
        indptr=np.append(0, ratings.indptr[raters + 1]),
        indices=(is_rated.cumsum(dtype=np.int32) - 1)[ratings.indices],
        values=tops.searchsorted(ratings.values).astype(np.float32),
    )
    user_groups = _feature_groups(user_features, raters, _user_readings(data))
    item_groups = _feature_groups(item_features, rated_items, _item_readings(data))

    chain = Chain(chain_ratings, user_groups, item_groups, factors, seed)
    posterior = run_chain(chain, iterations, run)

    user_counts = chain.users.ratings.lengths
    item_counts = chain.items.ratings.lengths
    rank = _PUBLISHED_PER_SAMPLED_FACTOR * factors
    user_axes, item_axes = Compression.pair(
        posterior.users, posterior.items, user_counts, item_counts, rank
    )

    # Users and items without ratings get their prior means.
    user_prior = _PublishedPrior.of(chain.users.prior, posterior.user_effects, user_axes)
    user_vectors = user_prior.means(user_features, data.user_count)
    user_vectors[raters] = user_axes.table(posterior.users)

    item_prior = _PublishedPrior.of(chain.items.prior, posterior.item_effects, item_axes)
    item_means = item_prior.means(item_features, data.item_count)
    item_vectors = item_means.copy()
    item_vectors[rated_items] = item_axes.table(posterior.items)

    # Items without any feedback get the prior from content alone. A new item is not an unpopular
    # one: most ratings go to the items that catch on. So that prior is shifted to fit the average
    # rating's item, and not the average item.
    content_prior = _PublishedPrior.of(chain.new_item_prior, posterior.new_item_effects, item_axes)
    content_means = content_prior.means(item_features, data.item_count)
    residuals = item_vectors[rated_items] - content_means[rated_items]
    shift = np.average(residuals, axis=0, weights=item_counts).astype(np.float32)
    content_prior = content_prior._replace(centre=content_prior.centre + shift)
    is_new = data.encoding.user_counts == 0
    item_means[is_new] = content_means[is_new] + shift
    item_vectors[is_new] = item_means[is_new]

    users = user_prior.side(user_vectors)
    items = content_prior.side(item_vectors)
    items = replace(items, prior_offsets=item_means - content_means - shift)

    # Each side accounts for the variance of its own biases. That of the factors counts as noise.
    user_bias_variance = users.score_variance(user_counts) @ user_counts / user_counts.sum()
    item_bias_variance = items.score_variance(item_counts) @ item_counts / item_counts.sum()
    factor_variance = posterior.score_variance - float(user_bias_variance + item_bias_variance)
    noise = posterior.noise_variance + max(factor_variance, 0)
    return Head(users, items, Ordinal(levels, tops, posterior.cutpoints, noise))


def usual_sweeps(data: TrainingSet) -> int:
    """Return the default length of the chain.

    Small data gets more sweeps, because they cost little and its samples vary more.
    """
    word_count = len(data.content.word_counts.indices)
    row_count = data.user_count + data.encoding.trained_item_count
    work_per_sweep = data.pair_count + word_count // 4 + 8 * row_count
    works, sweeps = np.log(list(_SWEEPS_BY_WORK.items())).T
    return round(float(np.exp(np.interp(np.log(work_per_sweep), works, sweeps))))


def _ordinal_scale(ratings: Vector) -> tuple[Vector, Vector]:
    """Return `Ordinal.levels` and `Ordinal.tops`. A fine or continuous scale is cut into bins."""
    values, counts = np.unique(ratings, return_counts=True)
    bins = np.arange(len(values))
    if len(values) > _MAX_LEVELS:
        # These lie halfway between bins of equal count and of equal width, so tails keep detail.
        by_count = (counts.cumsum() - counts) / len(ratings)
        by_width = (values - values[0]) / np.ptp(values)
        positions = (by_count + by_width) * _MAX_LEVELS / 2
        _, bins = np.unique(positions.astype(int), return_inverse=True)

    levels = np.bincount(bins, values * counts) / np.bincount(bins, counts)
    last_in_bin = np.flatnonzero(np.diff(bins))
    tops = (values[last_in_bin] + values[last_in_bin + 1]) / 2
    return levels.astype(np.float32), tops


def _count_readings(data: TrainingSet) -> list[Reading]:
    """Return the features that count a row's feedback, and its ratings where that differs."""
    readings = [Reading("touched", counted=True)]
    if np.isnan(data.pairs["rating"]).any():
        readings.append(Reading("ratings", counted=True))
    return readings


def _user_readings(data: TrainingSet) -> list[Reading]:
    readings = [*_count_readings(data), Reading("touched")]
    if len(data.trust.indices):
        readings += [Reading("trust", counted=True), Reading("circle")]
    return readings


def _item_readings(data: TrainingSet) -> list[Reading]:
    sources: list[SourceName] = ["text", "tags", "neighbourhood", "review text"]
    if data.user_count <= _MAX_USERS_AS_FEATURES:
        sources.insert(0, "touched")
    return [*_count_readings(data), *map(Reading, sources)]


def _feature_groups(
    features: SourceReader, rated_rows: Indices, readings: Sequence[Reading]
) -> list[FeatureGroup]:
    """Return a group for each of the readings that yields any feature."""
    groups = [FeatureGroup.of(reading, features, rated_rows) for reading in readings]
    return [group for group in groups if len(group.columns)]


class _PublishedPrior(NamedTuple):
    """One of the chain's regressions, averaged and projected onto the published axes."""

    centre: Vector
    linear: Linear | None
    variances: Vector
    bias_axis: int

    @classmethod
    def of(cls, regression: Regression, effects: list[WindowMeans], axes: Compression) -> Self:
        variances = axes.variances(regression.offset_variance.values)
        centre = np.zeros(len(variances), np.float32)
        centre[1 - regression.bias_axis] = 1

        tables = []
        for group, group_effects in zip(regression.groups, effects, strict=True):
            table = group.table(axes.table(group_effects))
            tables.append(table)
            # Serving reads a count without centring it, so the centre makes up for that.
            centre -= group.mean_value * table[0]

        readings = tuple(group.reading for group in regression.groups)
        linear = Linear(readings, tuple(tables)) if readings else None
        return cls(centre, linear, variances, regression.bias_axis)

    def means(self, features: SourceReader, row_count: int) -> Matrix:
        """Return the prior mean of each of the rows that `features` describes."""
        centres = np.tile(self.centre, (row_count, 1))
        return centres + self.linear.mean(features) if self.linear else centres

    def side(self, vectors: Matrix) -> Side:
        """Return the side of a head that has these trained vectors, and this prior for fold-in."""
        precision = np.reciprocal(np.maximum(self.variances, 1 / PINNED))
        precision[np.arange(len(precision)) != self.bias_axis] /= _FOLD_IN_VARIANCE_FACTOR

        bias_variance = float(self.variances[self.bias_axis])
        bias_precision = float(precision[self.bias_axis])
        return Side(
            vectors,
            precision,
            terms=(_RATINGS_TERM,),
            centre=self.centre,
            prior=self.linear,
            variance=(bias_variance, bias_precision),
        )
