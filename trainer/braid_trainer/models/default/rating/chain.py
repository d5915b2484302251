"""The rating head's Markov chain: users, items, each user's noise, and the cutpoints."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from braid.arrays import Array, CSRMatrix, Matrix, Vector
from braid.kernels.gibbs import Draw, sample_rows
from braid.kernels.lanes import padded
from braid.model.encoding import FEEDBACK
from braid_trainer.executor import Executor, blocks
from braid_trainer.models.default.rating.regression import BIASES, Group, Regression

_BIAS_VARIANCE, _FACTOR_VARIANCE = 0.2, 0.05
_GAIN_VARIANCE = 0.02  # of how strongly a user follows the items' biases
_HELD = 1e-8
_NOISE_EVIDENCE = 20  # a user's noise counts as usual until they have about this many ratings
_FIRST_SPREAD = 1.25
_CALIBRATION_SAMPLE = 4000
_PROBES = 2000
_NARROWEST = 1e-3
_FAR = 1e4


class _Conditions(NamedTuple):
    """All that one side's rows are drawn from."""

    ratings: CSRMatrix
    bounds: Vector
    rows: Matrix
    sharpness: Vector
    others: Matrix
    other_sharpness: Vector
    prior_means: Matrix
    prior_precision: Matrix
    seed: int


def _sample_block(block: slice, given: _Conditions) -> Draw:
    random, rows = np.random.default_rng([given.seed, block.start]), given.rows[block].copy()
    indptr = given.ratings.indptr[block.start : block.stop + 1]
    means, curvatures, pulls = np.empty((3, *rows.shape), np.float32)
    draw = Draw(rows, means, curvatures, pulls, np.empty(len(rows), np.float32))
    sample_rows(
        given.ratings._replace(indptr=indptr),
        given.bounds,
        given.others,
        given.other_sharpness,
        given.sharpness[block],
        given.prior_means[block],
        given.prior_precision,
        random.random(indptr[-1] - indptr[0], np.float32),
        random.standard_normal(rows.shape, np.float32),
        draw,
    )
    return draw


class _Side:
    """The users (`bias` 0) or the items (1) that have ratings."""

    def __init__(
        self, ratings: CSRMatrix, groups: Sequence[Group], bias: int, factors: int
    ) -> None:
        variances = np.full(padded(BIASES + factors), _HELD, np.float32)
        variances[1] = _GAIN_VARIANCE
        variances[bias], variances[BIASES : BIASES + factors] = _BIAS_VARIANCE, _FACTOR_VARIANCE
        self.ratings, self.blocks = ratings, blocks(ratings.indptr, row_work=24)
        self.prior = Regression(groups, ratings.height, variances, bias)
        self.rows, self.means = self.prior.means.copy(), self.prior.means.copy()
        self.sharpness = np.ones(ratings.height, np.float32)


class Chain:
    """`ratings` holds levels, by user, and every user and item in it has at least one.

    Beside the items' own prior runs `newcomers`, which explains the same rows from their content
    alone: that is all that a new item has.
    """

    def __init__(
        self,
        ratings: CSRMatrix,
        user_groups: Sequence[Group],
        item_groups: Sequence[Group],
        factors: int,
        seed: int,
    ) -> None:
        self._random, self.width = np.random.default_rng(seed), BIASES + factors
        by_item = ratings.transposed(ratings.indices.max() + 1)
        self.users = _Side(ratings, user_groups, 0, factors)
        self.items = _Side(by_item, item_groups, 1, factors)
        known = [g for g in item_groups if g.reading.source not in FEEDBACK]
        variances = self.items.prior.offsets.values
        self.newcomers = Regression(known, by_item.height, variances, 1)
        self.items.rows += self._random.normal(0, np.sqrt(variances), self.items.rows.shape)
        below = np.bincount(ratings.values.astype(np.int32)).cumsum()
        self.cutpoints: Array = _FIRST_SPREAD * ndtri(below[:-1] / below[-1])
        self._probes = tuple(
            self._random.choice(side.indices, _PROBES) for side in (by_item, ratings)
        )

    @property
    def probed(self) -> Vector:
        """The present scores, less their mean, of fixed users and items paired at random."""
        scores: Vector = np.vecdot(
            self.users.rows[self._probes[0]], self.items.rows[self._probes[1]]
        )
        scores -= scores.mean()
        return scores

    @property
    def noise(self) -> float:
        """The variance of a usual rating's noise."""
        users = self.users
        return float(1 / np.average(users.sharpness, weights=users.ratings.lengths) ** 2)

    def sweep(self, number: int, executor: Executor) -> None:
        users, random = self.users, self._random
        misfits = self._sample(users, self.items, number, executor).misfits
        gammas = random.standard_gamma((_NOISE_EVIDENCE + users.ratings.lengths) / 2)
        precisions = 2 * gammas / (_NOISE_EVIDENCE + misfits / users.sharpness**2)
        users.sharpness = np.sqrt(precisions, dtype=np.float32)
        self.newcomers.sample(self._sample(self.items, users, number, executor), number, random)
        self._calibrate()

    def _sample(self, side: _Side, other: _Side, number: int, executor: Executor) -> Draw:
        given = _Conditions(
            side.ratings,
            np.concatenate([[-_FAR], self.cutpoints, [_FAR]], dtype=np.float32),
            side.rows,
            side.sharpness,
            other.rows,
            other.sharpness,
            side.prior.means,
            side.prior.offsets.precision,
            int(self._random.integers(2**63)),
        )
        parts = executor.map(_sample_block, side.blocks, given)
        draw = Draw(*map(np.concatenate, zip(*parts, strict=True)))
        side.rows, side.means = (
            draw.rows + side.prior.sample(draw, number, self._random),
            draw.means,
        )
        return draw

    def _calibrate(self) -> None:
        """A Newton step on each cutpoint, to predict as many ratings below it as there are."""
        indptr, items, levels = self.users.ratings
        sample = np.arange(min(len(items), _CALIBRATION_SAMPLE))
        if len(sample) < len(items):
            sample = np.sort(self._random.integers(len(items), size=len(sample)))
        users = indptr.searchsorted(sample, "right") - 1
        scores = np.vecdot(self.users.rows[users], self.items.rows[items[sample]])
        sharpness = self.users.sharpness[users]
        gaps = (self.cutpoints[:, None].astype(np.float32) - scores) * sharpness
        excess = ((levels[sample] <= np.arange(len(gaps))[:, None]) - ndtr(gaps)).sum(axis=1)
        density = np.exp(-gaps * gaps / 2) @ sharpness / np.sqrt(2 * np.pi)
        spacing = _NARROWEST * np.arange(len(gaps))
        self.cutpoints = np.sort(self.cutpoints + excess / (density + 1) - spacing) + spacing
