"""Small fits of the ranking factors, scored on validation data, from which tuning chooses."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import CSRMatrix, Indices, Mask, Matrix, Vector
from braid.changes import UNDATED
from braid.kernels.ranks import ranks_of
from braid.model.head import Head
from braid.model.item_statistics import log_popularity
from braid_trainer.evaluation.metrics import ndcg_of_ranks
from braid_trainer.evaluation.validation import Validation
from braid_trainer.executor import SERIAL, Executor
from braid_trainer.models.default.examples import held_out_positives
from braid_trainer.models.default.factors import fit_factors
from braid_trainer.models.default.matrices import Matrices, SharedContent
from braid_trainer.models.default.tables import clock_of
from braid_trainer.models.search import Hyperparameters
from braid_trainer.training_set import TrainingSet

FACTORS = 64
SWEEPS = 4

_MAX_ITEMS = 30_000
_MAX_CONTENT_ENTRIES = 4_000_000
"""With more words, tags and links in all, trials run on a sample of the items."""
_SAMPLE_CONTENT_ENTRIES = 2_500_000
_NDCG_DEPTH = 50
_USERS_PER_BATCH = 64
_NEW_ITEM_WEIGHT = 0.12

# The ranker will add popularity, so the factors get no credit for merely repeating it.
_POPULARITY_WEIGHTS = np.array([0, 0.25, 1], np.float32)


class _FactorEvaluator(NamedTuple):
    """Some users' held-out positives among some items, which are numbered by their position."""

    users: Indices
    items: Indices
    seen: CSRMatrix
    positives: CSRMatrix

    @classmethod
    def of(cls, validation: Validation, matrices: Matrices, among: Mask, max_users: int) -> Self:
        is_usable = among[validation.held["item"]] & ~validation.for_report
        asked = held_out_positives(validation, is_usable, max_users)
        keys = np.array([each.user for each in asked], np.int32)
        users = validation.train.encoding.user_rows(keys)

        popularity = np.where(among, matrices.feedback.columns.lengths, -1)
        item_count = min(_MAX_ITEMS, among.sum())
        items = np.argsort(-popularity, kind="stable")[:item_count].astype(np.int32)
        positions = np.full(len(among), -1, np.int32)
        positions[items] = np.arange(len(items))

        def renumbered(matrix: CSRMatrix) -> CSRMatrix:
            columns = positions[matrix.indices]
            return matrix._replace(indices=columns).where(columns >= 0)

        seen = matrices.feedback.rows.take(users)
        positives = CSRMatrix.ones([each.items for each in asked])
        return cls(users, items, renumbered(seen), renumbered(positives))

    def evaluate(self, head: Head, item_offsets: Matrix) -> Vector:
        """Return each user's part of the mean nDCG, under the best row of `item_offsets`.

        An offset of 1 is worth as much as the user's highest score.
        """
        vectors = head.items.vectors[self.items]
        item_offsets = item_offsets[:, self.items]
        ndcgs = np.zeros((len(item_offsets), len(self.users)), np.float32)

        for start in range(0, len(self.users), _USERS_PER_BATCH):
            batch = np.arange(start, min(start + _USERS_PER_BATCH, len(self.users)))
            scores = head.users.vectors[self.users[batch]] @ vectors.T
            scores /= np.abs(scores.max(1, keepdims=True, initial=0)) + np.float32(1e-20)
            seen = self.seen.take(batch)
            positives = self.positives.take(batch)
            for row, offsets in enumerate(item_offsets):
                ranks = ranks_of(scores + offsets, seen, positives)
                ndcgs[row, batch] = ndcg_of_ranks(ranks, positives.lengths, _NDCG_DEPTH)

        best: Vector = ndcgs[ndcgs.sum(1).argmax()] / np.float32(max(len(self.users), 1))
        return best


class _Task(NamedTuple):
    """All that a trial needs of a fold. It may be sent to another machine."""

    matrices: Matrices
    of_old_items: _FactorEvaluator
    of_new_items: _FactorEvaluator
    item_offsets: Matrix
    seed: int


@dataclass(frozen=True)
class Fold:
    """A validation part, with the matrices that all the fits on it share."""

    validation: Validation
    shared_content: SharedContent
    seed: int
    max_users: int = 2500
    """Trials are scored on so many users."""

    @cached_property
    def matrices(self) -> Matrices:
        return Matrices.of(self.validation.train, self.shared_content)

    def with_contrast(self, contrast: float) -> "Fold":
        interest = self.validation.train.encoding.interest
        if contrast == interest.contrast:
            return self
        validation = self.validation.with_interest(replace(interest, contrast=contrast))
        return replace(self, validation=validation)

    @cached_property
    def task(self) -> _Task:
        matrices = self.matrices
        new_items = self.validation.new_items
        if matrices.content_entry_count > _MAX_CONTENT_ENTRIES:
            is_sampled = _sample_of_items(matrices, self.seed)
            matrices = matrices.of_items(is_sampled)
            new_items = new_items & is_sampled

        return _Task(
            matrices,
            _FactorEvaluator.of(self.validation, matrices, matrices.has_feedback, self.max_users),
            _FactorEvaluator.of(self.validation, matrices, new_items, self.max_users),
            np.outer(_POPULARITY_WEIGHTS, _popularity(self.validation.train)),
            self.seed,
        )


def _sample_of_items(matrices: Matrices, seed: int) -> Mask:
    """Return the most used items, which most held-out pairs ask for, and as many random ones."""
    user_counts = matrices.feedback.columns.lengths
    share = _SAMPLE_CONTENT_ENTRIES / 2 / matrices.content_entry_count
    is_sampled: Mask = np.random.default_rng(seed).random(len(user_counts)) < share
    is_sampled[np.argsort(-user_counts, kind="stable")[: int(share * len(user_counts))]] = True
    return is_sampled


def _popularity(train: TrainingSet) -> Vector:
    """Return how much each item is liked, lately where that is known, from 0 to 1."""
    pairs = train.pairs
    clock = clock_of(pairs)
    half_lives = 0 if clock.present == UNDATED else 2 * clock.ages(pairs["time"])
    interest = train.encoding.interest.of(pairs)
    popularity = log_popularity(pairs["item"], interest, half_lives, train.item_count)
    scaled: Vector = (popularity / (popularity.max() + 1e-9)).astype(np.float32)
    return scaled


def trial_scores(
    candidates: list[Hyperparameters], folds: list[Fold], executor: Executor
) -> Matrix:
    """Return a row of users' scores for each candidate.

    A row sums to a mix of the nDCG among old items and the nDCG among new ones.
    """
    work = list(product(map(dict, candidates), range(len(folds))))
    scores = executor.map(_run_trial, work, [fold.task for fold in folds])
    return np.concatenate(scores).reshape(len(candidates), -1)


def _run_trial(work: tuple[Hyperparameters, int], tasks: list[_Task]) -> Vector:
    hyperparameters, fold_number = work
    task = tasks[fold_number]
    head = fit_factors(task.matrices, hyperparameters, FACTORS, SWEEPS, task.seed, SERIAL)
    of_old_items = task.of_old_items.evaluate(head, task.item_offsets)
    of_new_items = task.of_new_items.evaluate(head, task.item_offsets[:1])
    return np.concatenate([(1 - _NEW_ITEM_WEIGHT) * of_old_items, _NEW_ITEM_WEIGHT * of_new_items])
