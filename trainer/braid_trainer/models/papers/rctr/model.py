"""RCTR's parameters, and the sweep of coordinate descent on minus its Eq. 4.

    users              u         weights.unseen  b           links.slopes          eta
    items              v         weights.user    lambda_u    links.offset          nu
    shifts             s - v     weights.item    lambda_v    links.stiffness       lambda_r
    text.mixtures      theta     weights.link    rho         links.regularisation  lambda_e / rho
    text.topics.table  beta

The confidence a is 1. No update raises the objective.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix
from braid.kernels.entries import products
from braid.model.entries import EXACT, Entries
from braid.model.head import Head, Side, Term
from braid_trainer import als
from braid_trainer.executor import Executor
from braid_trainer.models.papers.rctr.links import Links
from braid_trainer.models.papers.rctr.text import Text
from braid_trainer.training_set import TrainingSet

_SHRINKAGE = 3
_STEP_LENGTHS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 32)


class Weights(NamedTuple):
    unseen: float
    user: float
    item: float
    link: float


class Feedback(NamedTuple):
    """Only items with feedback take part: that nobody has seen an item shows no dislike."""

    known: Indices
    by_user: CSRMatrix
    """The columns index `known`."""
    by_item: CSRMatrix
    """A row for each of `known`."""

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        by_item = data.items("interest")
        known = np.flatnonzero(by_item.lengths).astype(np.int32)
        by_item = by_item.take(known)
        return cls(known, by_item.transposed(data.user_count), by_item)


@dataclass(frozen=True)
class Model:
    feedback: Feedback
    weights: Weights
    text: Text | None
    links: Links | None
    users: Matrix
    items: Matrix
    shifts: Matrix | None = None
    """None while the relational vectors are the item vectors."""

    @classmethod
    def start(
        cls,
        feedback: Feedback,
        weights: Weights,
        text: Text | None,
        links: Links | None,
        shape: tuple[int, int],
        seed: int,
    ) -> Self:
        if text:
            items = text.mixtures
        else:
            items = np.random.default_rng(seed).standard_normal(shape, np.float32)
            items *= 0.3 / np.sqrt(shape[1] * weights.item)
        users = np.zeros((feedback.by_user.height, shape[1]), np.float32)
        return cls(feedback, weights, text, links, users, items)

    @property
    def relations(self) -> Matrix:
        return self.items if self.shifts is None else self.items + self.shifts

    def swept(self, executor: Executor) -> Self:
        model = self.with_links(executor).with_users(executor).with_items(executor)
        return model.with_shifts(executor).with_text(executor)

    def with_links(self, executor: Executor) -> Self:
        return replace(self, links=self.links and self.links.improved(executor, self.relations))

    def with_text(self, executor: Executor) -> Self:
        text = self.text and self.text.improved(executor, self.items, self.weights.item)
        return replace(self, text=text)

    def with_users(self, executor: Executor, steps: int = 3) -> Self:
        table = self.items[self.feedback.known]
        shared = self._gram(executor, table) + self._eye(self.weights.user)
        entries = Entries.of(self.feedback.by_user, self._term)
        return replace(
            self, users=als.solve(executor, entries, table, shared, self.users, None, steps)
        )

    def with_items(self, executor: Executor, steps: int = 3) -> Self:
        """The relational vectors move along, or a large lambda_r would hold both in place."""
        start, known, links = self.items, self.feedback.known, self.links
        precision, gram = self.weights.item, self._gram(executor, self.users)
        means = self.text.mixtures if self.text else np.zeros_like(start)
        liked, goal = Entries.of(self.feedback.by_item, self._term), means.copy()

        def solve(rows: Array, entries: Entries, table: Matrix, shared: Array) -> None:
            base = precision * means[rows]
            goal[rows] = als.solve(executor, entries, table, shared, start[rows], base, steps)

        if not links:
            solve(known, liked, self.users, gram + self._eye(precision))
            return replace(self, items=goal)
        relations, weight = self.relations, self.weights.link
        table = np.concatenate([relations * links.slopes, self.users])
        linked = links.entries(relations, start, known, weight)
        both = Entries.joined([(linked, len(start)), (liked, len(self.users))])
        solve(known, both, table, gram + self._eye(precision))
        others = np.setdiff1d(np.arange(len(start)), known, assume_unique=True)
        linked = links.entries(relations, start, others, weight)
        solve(others, linked, table, np.full(len(gram), precision))

        def loss(items: Matrix) -> float:
            rows = items[known]
            scores = products(self.feedback.by_item, rows, self.users).astype(np.float64)
            seen = scores @ (liked.weight * scores / 2 - liked.weighted_target)
            unseen = np.vdot(gram.astype(np.float64), als.gram(executor, rows)) / 2
            related = weight * links.loss(replace(self, items=items).relations)
            return float(seen + unseen) + precision * _half_square(items - means) + related

        return replace(self, items=_descend(loss, start, goal))

    def with_shifts(self, executor: Executor, steps: int = 3) -> Self:
        links, weight = self.links, self.weights.link
        if not links or links.stiffness == np.inf:
            return self
        start = np.zeros_like(self.items) if self.shifts is None else self.shifts
        relations, diagonal = self.relations, np.full(start.shape[1], links.stiffness)
        entries = links.entries(relations, start, np.arange(len(start)), weight)
        goal = als.solve(executor, entries, relations * links.slopes, diagonal, start, None, steps)

        def loss(shifts: Matrix) -> float:
            return weight * links.loss(self.items + shifts) + links.stiffness * _half_square(shifts)

        return replace(self, shifts=_descend(loss, start, goal))

    def head(self, executor: Executor) -> Head:
        size, weights = self.items.shape[1], self.weights
        users = Side(
            self.with_users(executor, EXACT).users,
            np.full(size, weights.user, np.float32),
            (self._term,),
            gram=self._gram(executor, self.items[self.feedback.known]),
        )
        linked = (self.links.term(self.relations, weights.link),) if self.links else ()
        items = Side(
            self.items,
            np.full(size, weights.item, np.float32),
            (self._term, *linked),
            prior=self.text.topics if self.text else None,
            feedback_gram=self._gram(executor, users.vectors),
            shrinkage=_SHRINKAGE,
        )
        return Head(users, items)

    @property
    def _term(self) -> Term:
        unseen = self.weights.unseen
        return Term("interest", (0, 1 - unseen), (unseen, 1 - unseen))

    def _gram(self, executor: Executor, table: Matrix) -> Matrix:
        """What the pairs would add to every row if none had feedback."""
        return np.float32(self.weights.unseen) * als.gram(executor, table)

    def _eye(self, scale: float) -> Array:
        return scale * np.eye(self.items.shape[1])


def _half_square(table: Matrix) -> float:
    return float(np.einsum("ik,ik->i", table, table).sum(dtype=np.float64)) / 2


def _descend(loss: Callable[[Matrix], float], start: Matrix, goal: Matrix) -> Matrix:
    """Go as far towards `goal` as lowers the loss: linked rows that move at once can overshoot."""
    before = loss(start)
    for length in _STEP_LENGTHS:
        moved = goal if length == 1 else start + np.float32(length) * (goal - start)
        if loss(moved) <= before:
            return moved
    return start
