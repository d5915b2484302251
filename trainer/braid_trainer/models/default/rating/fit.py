"""The default model's rating head: Bayesian factorisation with features, by Gibbs sampling.

    score = user's bias + user's gain * item's bias + user's factors . item's factors

and an ordinal probit turns the score into a rating. docs/models/rating-head.md has the reasons.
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
from braid.model.sources import Features, Source
from braid_trainer.models.contract import Run
from braid_trainer.models.default.rating.average import Compression, Samples, Stretches
from braid_trainer.models.default.rating.chain import Chain
from braid_trainer.models.default.rating.regression import Group, Regression
from braid_trainer.training_set import TrainingSet

FACTORS = 14  # with the two biases, one vector register
_MOST_LEVELS = 24
_SWEEPS, _WORK = (48, 200), 60_000_000
_RANK = 2  # published factors for each of the chain's
_SLACK = 2  # a live row also makes up for the error in its features' effects
_RATINGS = Term("ratings", (1, 0), (0, 1))


def fit_rating(
    data: TrainingSet, run: Run, *, iterations: int, factors: int = FACTORS, seed: int = 0
) -> Head:
    """`data` must hold a rating."""
    users, items, ratings = cache(data.users), cache(data.items), data.users("ratings")
    is_rated = np.bincount(ratings.indices, minlength=data.item_count) > 0
    raters, rated = (np.flatnonzero(some).astype(np.int32) for some in (ratings.lengths, is_rated))
    levels, tops = _levels(ratings.values)
    chain = Chain(
        CSRMatrix(
            np.append(0, ratings.indptr[raters + 1]),
            (is_rated.cumsum(dtype=np.int32) - 1)[ratings.indices],
            tops.searchsorted(ratings.values).astype(np.float32),
        ),
        _groups(users, raters, _user_readings(data)),
        _groups(items, rated, _item_readings(data)),
        factors,
        seed,
    )
    samples = Samples.drawn(chain, iterations, run)
    counts = chain.users.ratings.lengths, chain.items.ratings.lengths
    of_users, of_items = Compression.pair(samples.users, samples.items, counts, _RANK * factors)

    user_prior = _Prior.of(chain.users.prior, samples.user_effects, of_users)
    user_vectors = user_prior.means(users, data.user_count)
    user_vectors[raters] = of_users.table(samples.users)
    item_prior = _Prior.of(chain.items.prior, samples.item_effects, of_items)
    expected = item_prior.means(items, data.item_count)
    item_vectors = expected.copy()
    item_vectors[rated] = of_items.table(samples.items)

    # A new item is not an unpopular one: most ratings of new items go to those that catch on.
    new_prior = _Prior.of(chain.newcomers, samples.newcomer_effects, of_items)
    described, untouched = new_prior.means(items, data.item_count), data.encoding.user_counts == 0
    shift = np.average(item_vectors[rated] - described[rated], 0, counts[1]).astype(np.float32)
    item_vectors[untouched] = expected[untouched] = described[untouched] + shift
    item_side = new_prior._replace(centre=new_prior.centre + shift).side(item_vectors)

    # The sides account for the doubt about their biases; that about the factors counts as noise.
    sides = (
        user_prior.side(user_vectors),
        replace(item_side, prior_offsets=expected - described - shift),
    )
    of_biases = sum(
        side.score_variance(n) @ n / n.sum() for side, n in zip(sides, counts, strict=True)
    )
    noise = samples.noise + max(samples.doubt - float(of_biases), 0)
    return Head(*sides, Ordinal(levels, tops, samples.cutpoints, noise))


def usual_sweeps(data: TrainingSet) -> int:
    """Small data gets more: it costs little, and its samples vary more."""
    entries = len(data.pairs) + len(data.content.word_counts.indices) // 4
    return int(np.clip(_WORK / (entries + 8 * (data.user_count + data.item_count)), *_SWEEPS))


def _levels(ratings: Vector) -> tuple[Vector, Vector]:
    """`Ordinal.levels` and `Ordinal.tops`. A fine or continuous scale is cut into bands."""
    values, counts = np.unique(ratings, return_counts=True)
    bands = np.arange(len(values))
    if len(values) > _MOST_LEVELS:
        # Halfway between bands of equal count and of equal width, so that the tails keep detail.
        place = (counts.cumsum() - counts) / len(ratings) + (values - values[0]) / np.ptp(values)
        bands = np.unique((place * _MOST_LEVELS / 2).astype(int), return_inverse=True)[1]
    levels = np.bincount(bands, values * counts) / np.bincount(bands, counts)
    last = np.flatnonzero(np.diff(bands))
    return levels.astype(np.float32), (values[last] + values[last + 1]) / 2


def _counts(data: TrainingSet) -> list[Reading]:
    sources: list[Source] = ["touched"]
    if np.isnan(data.pairs["rating"]).any():
        sources.append("ratings")
    return [Reading(source, counted=True) for source in sources]


def _user_readings(data: TrainingSet) -> list[Reading]:
    trust = [Reading("trust", counted=True), Reading("circle")] if len(data.trust.indices) else []
    return [*_counts(data), Reading("touched"), *trust]


def _item_readings(data: TrainingSet) -> list[Reading]:
    sources: list[Source] = ["touched", "text", "tags", "neighbourhood", "review text"]
    return [*_counts(data), *map(Reading, sources)]


def _groups(features: Features, rated: Indices, readings: Sequence[Reading]) -> list[Group]:
    groups = (Group.of(reading, features, rated) for reading in readings)
    return [group for group in groups if len(group.columns)]


class _Prior(NamedTuple):
    """A regression on the published axes."""

    centre: Vector
    linear: Linear | None
    variances: Vector
    bias: int

    @classmethod
    def of(cls, regression: Regression, effects: list[Stretches], axes: Compression) -> Self:
        variances, groups = axes.variances(regression.offsets.values), regression.groups
        tables = tuple(g.table(axes.table(e)) for g, e in zip(groups, effects, strict=True))
        centre = np.eye(len(variances), dtype=np.float32)[1 - regression.bias]
        for group, table in zip(groups, tables, strict=True):
            centre -= group.level * table[0]
        linear = Linear(tuple(group.reading for group in groups), tables) if groups else None
        return cls(centre, linear, variances, regression.bias)

    def means(self, features: Features, height: int) -> Matrix:
        means = np.tile(self.centre, (height, 1))
        return means + self.linear.mean(features) if self.linear else means

    def side(self, vectors: Matrix) -> Side:
        precision = np.reciprocal(np.maximum(self.variances, 1 / PINNED))
        precision[np.arange(len(precision)) != self.bias] /= _SLACK
        doubt = float(self.variances[self.bias]), float(precision[self.bias])
        return Side(vectors, precision, (_RATINGS,), self.centre, self.linear, variance=doubt)
