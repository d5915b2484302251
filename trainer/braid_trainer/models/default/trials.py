"""Small fits of the ranking factors, marked on the validation part."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import CSRMatrix, Indices, Mask, Matrix, Vector
from braid.changes import UNDATED
from braid.kernels.ranks import ndcgs
from braid.model.head import Head
from braid_trainer.evaluation.validation import Validation
from braid_trainer.executor import SERIAL, Executor
from braid_trainer.models.default.factors import Recipe, fit_factors
from braid_trainer.models.default.shortlists import wishes
from braid_trainer.models.default.stack import Stack
from braid_trainer.models.default.tables import clock_of
from braid_trainer.training_set import TrainingSet

FACTORS, SWEEPS = 64, 4
_USERS, _ITEMS, _DEPTH = 2500, 30_000, 50
_CHUNK = 64  # users scored at once
_NEW_ITEMS = 0.12  # their part of the marks
# The blend adds what is liked lately, so the factors get no credit for merely repeating that.
_DEMAND_WEIGHTS = np.array([0, 0.25, 1], np.float32)


class _Quiz(NamedTuple):
    """Some users' held-out likings among some items, which are numbered by their place here."""

    users: Indices
    items: Indices
    seen: CSRMatrix
    wanted: CSRMatrix

    @classmethod
    def of(cls, validation: Validation, stack: Stack, among: Mask) -> Self:
        asked = wishes(validation, among[validation.held["item"]] & ~validation.for_report, _USERS)
        users = validation.train.encoding.user_rows(np.array([wish.user for wish in asked], "i4"))
        popularity = np.where(among, stack.feedback.columns.lengths, -1)
        items = np.argsort(-popularity, kind="stable")[: min(_ITEMS, among.sum())].astype(np.int32)
        places = np.full(len(among), -1, np.int32)
        places[items] = np.arange(len(items))

        def placed(rows: CSRMatrix) -> CSRMatrix:
            return rows._replace(indices=places[rows.indices]).where(places[rows.indices] >= 0)

        wanted = CSRMatrix.ones([wish.items for wish in asked])
        return cls(users, items, placed(stack.feedback.rows.take(users)), placed(wanted))

    def marks(self, head: Head, offsets: Matrix) -> Vector:
        """Each user's part of the mean nDCG, with the row of `offsets` that serves best.

        An offset of 1 for an item is as much as a user's highest score.
        """
        vectors, offsets = head.items.vectors[self.items], offsets[:, self.items]
        marks = np.zeros((len(offsets), len(self.users)), np.float32)
        for start in range(0, len(self.users), _CHUNK):
            rows = np.arange(start, min(start + _CHUNK, len(self.users)))
            scores = head.users.vectors[self.users[rows]] @ vectors.T
            scores /= np.abs(scores.max(1, keepdims=True, initial=0)) + np.float32(1e-20)
            seen, wanted = self.seen.take(rows), self.wanted.take(rows)
            marks[:, rows] = [ndcgs(scores + each, seen, wanted, _DEPTH) for each in offsets]
        best: Vector = marks[marks.sum(1).argmax()] / np.float32(max(len(self.users), 1))
        return best


def _demand(train: TrainingSet) -> Vector:
    """How much each item is liked, lately where that is known, from 0 to 1."""
    rows, clock = train.pairs, clock_of(train.pairs)
    liked = train.encoding.interest.of(rows).clip(0, 1)
    if clock.present != UNDATED:
        liked *= np.exp2(-2 * clock.ages(rows["time"]))
    demand = np.log1p(np.bincount(rows["item"], liked, train.item_count)).astype(np.float32)
    demand /= demand.max() + 1e-9
    return demand


@dataclass(frozen=True)
class Trials:
    stack: Stack
    old: _Quiz
    new: _Quiz
    offsets: Matrix
    seed: int

    @classmethod
    def of(cls, validation: Validation, seed: int) -> Self:
        stack = Stack.of(validation.train)
        old, new = (_Quiz.of(validation, stack, m) for m in (stack.warm, validation.new_items))
        return cls(stack, old, new, np.outer(_DEMAND_WEIGHTS, _demand(validation.train)), seed)


def marks_of(recipes: list[Recipe], parts: list[Trials], executor: Executor) -> Matrix:
    """A row for each recipe. It sums to a mix of the nDCG among old items and among new ones."""
    found = executor.map(_marks, list(product(recipes, range(len(parts)))), parts)
    return np.concatenate(found).reshape(len(recipes), -1)


def _marks(task: tuple[Recipe, int], parts: list[Trials]) -> Vector:
    recipe, trials = task[0], parts[task[1]]
    head = fit_factors(trials.stack, recipe, FACTORS, SWEEPS, trials.seed, SERIAL)
    old, new = trials.old.marks(head, trials.offsets), trials.new.marks(head, trials.offsets[:1])
    return np.concatenate([(1 - _NEW_ITEMS) * old, _NEW_ITEMS * new])
