"""The default model's rating head: Bayesian factorisation with features, by Gibbs sampling.

    score = user's bias + user's gain * item's bias + user's factors . item's factors

and an ordinal probit turns the score into a rating. docs/models/rating-head.md has the reasons.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from braid.arrays import Keys, Matrix, Rows, Vector
from braid.snapshot.head import PINNED, Head, Side, Term
from braid.snapshot.outputs import Ordinal
from braid.snapshot.priors.linear import Linear, Reading
from braid.snapshot.sources import Features, Source
from braid_trainer.models.contract import Run
from braid_trainer.models.default.rating_average import Compression, Stretches
from braid_trainer.models.default.rating_chain import Chain
from braid_trainer.models.default.rating_regression import BIASES, Group, Regression
from braid_trainer.training_set import TrainingSet

FACTORS = 14  # with the two biases, one vector register
_MOST_LEVELS = 24
_SWEEPS, _WORK = (48, 200), 60_000_000
_BURN_IN, _MOST_BURN_IN = 0.3, 40
_STRETCH, _MOST_STRETCHES = 12, 8
_RANK = 2  # published factors for each of the chain's
_RATINGS = Term("ratings", (1, 0), (0, 1))


def fit_rating(
    data: TrainingSet,
    run: Run,
    *,
    iterations: int,
    factors: int = FACTORS,
    seed: int = 0,
) -> Head:
    """`data` must hold a rating."""
    users, items = cache(data.users), cache(data.items)
    ratings = data.users("ratings")
    raters = np.flatnonzero(ratings.lengths).astype(np.int32)
    is_rated = np.bincount(ratings.indices, minlength=data.item_count) > 0
    rated = np.flatnonzero(is_rated).astype(np.int32)
    levels, tops = _levels(ratings.values)
    chain = Chain(
        Rows(
            np.append(0, ratings.indptr[raters + 1]),
            (is_rated.cumsum(dtype=np.int32) - 1)[ratings.indices],
            tops.searchsorted(ratings.values).astype(np.float32),
        ),
        _groups(users, raters, _user_readings(data)),
        _groups(items, rated, _item_readings(data)),
        factors,
        seed,
    )
    samples = _run(chain, iterations, factors, run)
    counts = chain.users.ratings.lengths, chain.items.ratings.lengths
    of_users, of_items = Compression.pair(samples.users, samples.items, counts, _RANK * factors)

    user_side = _side(chain.users.prior, samples.user_effects, of_users, 0)
    user_vectors = _prior_means(user_side, users, data.user_count)
    user_vectors[raters] = of_users.table(samples.users)

    item_side = _side(chain.items.prior, samples.item_effects, of_items, 1)
    item_vectors = _prior_means(item_side, items, data.item_count)
    item_vectors[rated] = of_items.table(samples.items)
    item_side = _for_newcomers(_side(chain.newcomers, samples.newcomer_effects, of_items, 1))
    means = _prior_means(item_side, items, data.item_count)
    # Most of the ratings that new items will get go to those that become popular.
    shift = np.average(item_vectors[rated] - means[rated], 0, counts[1]).astype(np.float32)
    untouched = data.encoding.clicks == 0
    item_vectors[untouched] = means[untouched] + shift

    # The sides account for their biases; what is unknown of the factors counts as noise.
    explained = sum(
        np.average(s.doubt(n), weights=n)
        for s, n in zip((user_side, item_side), counts, strict=True)
    )
    noise = samples.noise + max(samples.doubt - float(explained), 0)
    return Head(
        replace(user_side, vectors=user_vectors),
        replace(item_side, vectors=item_vectors, centre=item_side.centre + shift),
        Ordinal(levels, tops, samples.cutpoints, noise),
    )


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


def _groups(features: Features, rated: Keys, readings: Sequence[Reading]) -> list[Group]:
    groups = (Group.of(reading, features, rated) for reading in readings)
    return [group for group in groups if len(group.columns)]


class _Samples(NamedTuple):
    users: Stretches
    items: Stretches
    user_effects: list[Stretches]
    item_effects: list[Stretches]
    newcomer_effects: list[Stretches]
    cutpoints: Vector
    noise: float
    doubt: float
    """The posterior variance of a usual score."""


def _run(chain: Chain, sweeps: int, factors: int, run: Run) -> _Samples:
    burn_in = min(int(_BURN_IN * sweeps), _MOST_BURN_IN)
    count = int(np.clip((sweeps - burn_in) // _STRETCH, 1, _MOST_STRETCHES))
    priors = chain.users.prior, chain.items.prior, chain.newcomers

    def tables() -> list[Matrix]:
        effects = [table for prior in priors for table in prior.effects]
        return [chain.users.means, chain.items.means, *effects]

    stretch = np.arange(sweeps - burn_in) * count // (sweeps - burn_in)
    sums = [np.zeros((count, *table.shape), np.float32) for table in tables()]
    cutpoints, noises, probed = [], [], []
    for sweep in range(sweeps):
        run.progress(sweep / sweeps, "sampling the rating head")
        chain.sweep(sweep, run.executor)
        if sweep >= burn_in:
            for total, table in zip(sums, tables(), strict=True):
                total[stretch[sweep - burn_in]] += table
            cutpoints.append(chain.cutpoints)
            noises.append(chain.noise)
            probed.append(chain.probed - chain.probed.mean())
    for total in sums:
        total /= np.bincount(stretch)[:, None, None]
    means = (list(total[:, :, : BIASES + factors]) for total in sums)
    users, items = next(means), next(means)
    of_users, of_items, of_newcomers = ([next(means) for _ in prior.groups] for prior in priors)
    mean_cutpoints = np.mean(cutpoints, axis=0, dtype=np.float32)
    spread = float(np.mean(noises)), float(np.var(probed, axis=0).mean())
    return _Samples(users, items, of_users, of_items, of_newcomers, mean_cutpoints, *spread)


def _side(prior: Regression, effects: list[Stretches], compression: Compression, bias: int) -> Side:
    """All but the vectors."""
    variances = compression.variances(prior.offsets.values)
    centre = np.eye(1, len(variances), 1 - bias, np.float32)[0]
    tables = [g.table(compression.table(e)) for g, e in zip(prior.groups, effects, strict=True)]
    for group, table in zip(prior.groups, tables, strict=True):
        centre -= group.level * table[0]
    return Side(
        vectors=centre[None],
        precision=1 / np.maximum(variances, 1 / PINNED),
        terms=(_RATINGS,),
        centre=centre,
        prior=Linear(tuple(g.reading for g in prior.groups), tuple(tables)) if tables else None,
        variance=(float(variances[bias]), float(1 / variances[bias])),
    )


def _for_newcomers(side: Side) -> Side:
    """Without the counts, which would judge a new item as an unpopular one."""
    parts = zip(side.prior.readings, side.prior.tables, strict=True) if side.prior else ()
    content = [(reading, table) for reading, table in parts if not reading.counted]
    return replace(side, prior=Linear(*zip(*content, strict=True)) if content else None)


def _prior_means(side: Side, features: Features, height: int) -> Matrix:
    means = np.tile(side.centre, (height, 1))
    return means + side.prior.mean(features) if side.prior else means
