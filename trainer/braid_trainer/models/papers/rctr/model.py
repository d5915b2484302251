"""RCTR's parameters, and the block coordinate descent that minimises minus the paper's Eq. 4.

The names here stand for these symbols in the paper:

    users              u        weights.unseen  b          links.coefficients        eta
    items              v        weights.user    lambda_u   links.intercept           nu
    relations          s        weights.item    lambda_v   links.relation_precision  lambda_r
    relation_offsets   s - v    weights.link    rho        links.regularisation      lambda_e / rho
    text.mixtures      theta
    text.topics.table  beta

The confidence a is 1. Each `with_...` method updates one block, and none raises the objective.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix
from braid.kernels.papers.entries import products
from braid.model.entries import EXACT, Entries
from braid.model.head import Head, Side, Term
from braid_trainer import als
from braid_trainer.executor import Executor
from braid_trainer.models.papers.rctr.links import Links
from braid_trainer.models.papers.rctr.text import Text
from braid_trainer.training_set import TrainingSet

_CONJUGATE_GRADIENT_STEPS = 3
_LINE_SEARCH_STEPS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 32)
_NEW_ITEM_SHRINKAGE = 3
"""With this many users, a new item is halfway from its content's vector to its feedback's."""


class Weights(NamedTuple):
    """The weights of the objective's terms."""

    unseen: float
    user: float
    item: float
    link: float


class Feedback(NamedTuple):
    """The matrix of users by the items that have any feedback.

    Other items take no part in it, because that nobody has seen an item shows no dislike.
    """

    warm_items: Indices
    by_user: CSRMatrix
    """Its columns are positions in `warm_items`."""
    by_item: CSRMatrix
    """It has a row for each of `warm_items`."""

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        all_items = data.items("interest")
        warm_items = np.flatnonzero(all_items.lengths).astype(np.int32)
        by_item = all_items.take(warm_items)
        return cls(warm_items, by_item.transposed(data.user_count), by_item)


@dataclass(frozen=True)
class Model:
    """The state of a training. Without links it is CTR, and without text either it is WMF."""

    feedback: Feedback
    weights: Weights
    text: Text | None
    links: Links | None
    users: Matrix
    items: Matrix
    relation_offsets: Matrix | None = None
    """None as long as the relational vectors equal the item vectors."""

    @classmethod
    def start(
        cls,
        feedback: Feedback,
        weights: Weights,
        text: Text | None,
        links: Links | None,
        item_count: int,
        factors: int,
        seed: int,
    ) -> Self:
        """Return a model whose items are their topic proportions, or else small and random."""
        if text:
            items = text.mixtures
        else:
            items = np.random.default_rng(seed).standard_normal((item_count, factors), np.float32)
            items *= 0.3 / np.sqrt(factors * weights.item)
        users = np.zeros((feedback.by_user.height, factors), np.float32)
        return cls(feedback, weights, text, links, users, items)

    @property
    def factors(self) -> int:
        return int(self.items.shape[1])

    @property
    def relations(self) -> Matrix:
        """The items' relational vectors, from which the link function predicts links."""
        if self.relation_offsets is None:
            return self.items
        return self.items + self.relation_offsets

    def sweep(self, executor: Executor) -> Self:
        """Return the model after one update of every block."""
        return (
            self.with_links(executor)
            .with_users(executor)
            .with_items(executor)
            .with_relation_offsets(executor)
            .with_text(executor)
        )

    def with_links(self, executor: Executor) -> Self:
        if not self.links:
            return self
        return replace(self, links=self.links.improved(executor, self.relations))

    def with_text(self, executor: Executor) -> Self:
        if not self.text:
            return self
        return replace(self, text=self.text.improved(executor, self.items, self.weights.item))

    def with_users(self, executor: Executor, steps: int = _CONJUGATE_GRADIENT_STEPS) -> Self:
        items = self.items[self.feedback.warm_items]
        shared = self._unseen_gram(executor, items) + self.weights.user * np.eye(self.factors)
        entries = Entries.of(self.feedback.by_user, self._feedback_term)
        users = als.solve(executor, entries, items, shared, self.users, steps=steps)
        return replace(self, users=users)

    def with_items(self, executor: Executor, steps: int = _CONJUGATE_GRADIENT_STEPS) -> Self:
        """Update the item vectors, and move the relational vectors along with them.

        If the relational vectors stayed where they are, a large lambda_r would let neither move.
        """
        warm_items = self.feedback.warm_items
        precision = self.weights.item
        prior_means = self.text.mixtures if self.text else np.zeros_like(self.items)
        feedback = Entries.of(self.feedback.by_item, self._feedback_term)
        gram = self._unseen_gram(executor, self.users)
        warm_shared = gram + precision * np.eye(self.factors)

        def solve(items: Array, entries: Entries, table: Matrix, shared: Array) -> Matrix:
            base = precision * prior_means[items]
            return als.solve(executor, entries, table, shared, self.items[items], base, steps)

        solved = prior_means.copy()
        links = self.links
        if not links:
            solved[warm_items] = solve(warm_items, feedback, self.users, warm_shared)
            return replace(self, items=solved)

        # Warm items are solved against their links and their users, and the rest against links.
        relations = self.relations
        table = np.concatenate([relations * links.coefficients, self.users])
        warm_links = links.entries(relations, self.items, warm_items, self.weights.link)
        entries = Entries.joined([(warm_links, len(self.items)), (feedback, len(self.users))])
        solved[warm_items] = solve(warm_items, entries, table, warm_shared)

        cold_items = np.setdiff1d(np.arange(len(self.items)), warm_items, assume_unique=True)
        cold_links = links.entries(relations, self.items, cold_items, self.weights.link)
        solved[cold_items] = solve(cold_items, cold_links, table, np.full(self.factors, precision))

        def loss(items: Matrix) -> float:
            """Return the terms of the objective that depend on the item vectors."""
            warm = items[warm_items]
            scores = products(self.feedback.by_item, warm, self.users).astype(np.float64)
            seen_loss = scores @ (feedback.weight * scores / 2 - feedback.weighted_target)
            unseen_loss = np.vdot(gram.astype(np.float64), als.gram(executor, warm)) / 2
            prior_loss = precision * _half_squared_norm(items - prior_means)
            link_loss = self.weights.link * links.loss(replace(self, items=items).relations)
            return float(seen_loss + unseen_loss) + prior_loss + link_loss

        return replace(self, items=_line_search(loss, self.items, solved))

    def with_relation_offsets(
        self, executor: Executor, steps: int = _CONJUGATE_GRADIENT_STEPS
    ) -> Self:
        links = self.links
        if not links or links.relation_precision == np.inf:
            return self

        start = self.relation_offsets
        if start is None:
            start = np.zeros_like(self.items)
        relations = self.relations
        entries = links.entries(relations, start, np.arange(len(start)), self.weights.link)
        table = relations * links.coefficients
        precision = np.full(self.factors, links.relation_precision)
        solved = als.solve(executor, entries, table, precision, start, steps=steps)

        def loss(offsets: Matrix) -> float:
            link_loss = self.weights.link * links.loss(self.items + offsets)
            return link_loss + links.relation_precision * _half_squared_norm(offsets)

        return replace(self, relation_offsets=_line_search(loss, start, solved))

    def head(self, executor: Executor) -> Head:
        """Return the model as it is served, with every user solved to convergence."""
        users = Side(
            vectors=self.with_users(executor, EXACT).users,
            precision=np.full(self.factors, self.weights.user, np.float32),
            terms=(self._feedback_term,),
            gram=self._unseen_gram(executor, self.items[self.feedback.warm_items]),
        )

        item_terms = [self._feedback_term]
        if self.links:
            item_terms.append(self.links.fold_in_term(self.relations, self.weights.link))
        items = Side(
            vectors=self.items,
            precision=np.full(self.factors, self.weights.item, np.float32),
            terms=tuple(item_terms),
            prior=self.text.topics if self.text else None,
            feedback_gram=self._unseen_gram(executor, users.vectors),
            shrinkage=_NEW_ITEM_SHRINKAGE,
        )
        return Head(users, items)

    @property
    def _feedback_term(self) -> Term:
        """What a pair with feedback adds, beyond the weight that `_unseen_gram` gives any."""
        unseen = self.weights.unseen
        return Term("interest", weight=(0, 1 - unseen), weighted_target=(unseen, 1 - unseen))

    def _unseen_gram(self, executor: Executor, others: Matrix) -> Matrix:
        """Return what all of `others` add to a row's system, if it has no feedback at all."""
        return np.float32(self.weights.unseen) * als.gram(executor, others)


def _half_squared_norm(matrix: Matrix) -> float:
    return float(np.einsum("ik,ik->i", matrix, matrix).sum(dtype=np.float64)) / 2


def _line_search(loss: Callable[[Matrix], float], start: Matrix, goal: Matrix) -> Matrix:
    """Return the farthest of a few points from `start` towards `goal` that does not raise the loss.

    Each row of `goal` was solved with the others fixed, so linked rows can overshoot together.
    """
    start_loss = loss(start)
    for step in _LINE_SEARCH_STEPS:
        moved = goal if step == 1 else start + np.float32(step) * (goal - start)
        if loss(moved) <= start_loss:
            return moved
    return start
