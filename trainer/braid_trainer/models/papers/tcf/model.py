"""TCF's parameters, and the sweep of coordinate descent on its Eq. 23.

    users       [theta, deviation, mean + bias]   weights.user     lambda_theta
    items       [beta, bias, 1]                   weights.item     lambda_beta
    contexts    [alpha, 0, bias]                  weights.context  lambda_alpha
    coclicks    S                                 weights.click    lambda_S
    text.codes  f_e                               text.costs       lambda_X and lambda_W

The code predicts an item's bias too. Co-clicks leave it alone: they would take it over.
The objective is that of the ratings less their mean and over their standard deviation, so the same
settings suit any scale. The users' vectors carry both back.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import BothWays, Matrix, Vector
from braid.model.entries import EXACT, Entries
from braid.model.head import PINNED, Head, Side, Term
from braid_trainer import als
from braid_trainer.executor import Executor
from braid_trainer.models.papers.tcf.text import Text
from braid_trainer.training_set import TrainingSet

_LEAST_DEVIATION = 1e-6
_USER_TERM = Term("ratings", (1, 0), (0, 1))


class Weights(NamedTuple):
    user: float
    item: float
    user_bias: float
    item_bias: float
    click: float
    context: float

    @property
    def spread(self) -> float:
        """Of the items' factors at the start: well within their prior's."""
        return float(0.3 / np.sqrt(self.item))


@dataclass(frozen=True)
class Model:
    ratings: BothWays
    """Users by items."""
    coclicks: BothWays | None
    variance: float
    weights: Weights
    text: Text | None
    users: Matrix
    items: Matrix
    contexts: Matrix
    centre: Vector
    """The users' prior mean."""

    @classmethod
    def start(
        cls,
        data: TrainingSet,
        weights: Weights,
        text: Text | None,
        coclicks: BothWays | None,
        size: int,
        seed: int,
    ) -> Self:
        ratings = BothWays.of(data.users("ratings"), data.item_count)
        values, random = ratings.rows.values.astype(np.float64), np.random.default_rng(seed)
        deviation = max(float(values.std()), _LEAST_DEVIATION)
        centre = _vector(size, 0, deviation, values.mean())
        items = random.standard_normal((data.item_count, size + 2), np.float32)
        items *= _vector(size, weights.spread, 0, 0)
        items[:, :-1] += text.codes if text else 0
        items[:, -1] = 1
        users, variance = np.tile(centre, (data.user_count, 1)), deviation**2
        return cls(ratings, coclicks, variance, weights, text, users, items, 0 * items, centre)

    @property
    def size(self) -> int:
        return len(self.centre) - 2

    @property
    def user_precision(self) -> Vector:
        return _vector(self.size, self.weights.user, PINNED, self.weights.user_bias)

    @property
    def item_precision(self) -> Vector:
        return _vector(self.size, self.weights.item, self.weights.item_bias, PINNED)

    def swept(self, executor: Executor) -> Self:
        model = self.with_users(executor).with_contexts(executor)
        return model.with_items(executor).with_text()

    def with_users(self, executor: Executor, steps: int = 4) -> Self:
        entries, precision = Entries.of(self.ratings.rows, _USER_TERM), self.user_precision
        base = np.tile(precision * self.centre, (len(self.users), 1))
        users = als.solve(executor, entries, self.items, precision, self.users, base, steps)
        return replace(self, users=users)

    def with_contexts(self, executor: Executor, steps: int = 3) -> Self:
        if not self.coclicks:
            return self
        entries = Entries.of(self.coclicks.columns, self._click_term)
        precision = _vector(self.size, self.weights.context, PINNED, self.weights.click)
        contexts = als.solve(executor, entries, self.items, precision, self.contexts, None, steps)
        return replace(self, contexts=contexts)

    def with_items(self, executor: Executor, steps: int = 4) -> Self:
        entries, table = Entries.of(self.ratings.columns, self._rating_term), self.users
        if self.coclicks:
            clicked = Entries.of(self.coclicks.rows, self._click_term)
            parts = [(entries, len(self.users)), (clicked, len(self.contexts))]
            entries = Entries.joined(parts)
            table = np.concatenate([self.users, self.contexts])
        means = np.ones_like(self.items)
        means[:, :-1] = self.text.codes if self.text else 0
        precision = self.item_precision
        items = als.solve(executor, entries, table, precision, self.items, precision * means, steps)
        return replace(self, items=items)

    def with_text(self) -> Self:
        if not self.text:
            return self
        # An item without ratings or co-clicks is its code, whatever that becomes.
        evidence = self.ratings.columns.lengths + (
            self.coclicks.rows.lengths if self.coclicks else 0
        )
        precision = (evidence > 0)[:, None] * self.item_precision[:-1]
        return replace(self, text=self.text.improved(self.items[:, :-1], precision))

    def head(self, executor: Executor) -> Head:
        model = self.with_items(executor, 12).with_users(executor, EXACT)
        terms = (self._rating_term, self._click_term) if self.coclicks else (self._rating_term,)
        network = self.text.network if self.text else None
        return Head(
            Side(model.users, self.user_precision, (_USER_TERM,), self.centre),
            Side(model.items, self.item_precision, terms, _vector(self.size, 0, 0, 1), network),
        )

    @property
    def _rating_term(self) -> Term:
        return Term("ratings", (1 / self.variance, 0), (0, 1 / self.variance))

    @property
    def _click_term(self) -> Term:
        return Term("coclicks", (self.weights.click, 0), (0, self.weights.click), self.contexts)


def _vector(size: int, factors: float, item_bias: float, user_bias: float) -> Vector:
    """A value for the factors, then one for each of the dimensions that carry the biases."""
    return np.array([*[factors] * size, item_bias, user_bias], np.float32)
