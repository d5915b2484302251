"""TCF's parameters, and the block coordinate descent that minimises the paper's Eq. 23.

Each vector is its factors followed by two axes that carry the biases. In the paper's symbols:

    users       (theta, deviation, mean + bias)    weights.user     lambda_theta
    items       (beta, bias, 1)                    weights.item     lambda_beta
    contexts    (alpha, 0, bias)                   weights.context  lambda_alpha
    coclicks    S                                  weights.click    lambda_S
    text.codes  f_e                                text.options     lambda_X and lambda_W

The objective is that of the ratings less their mean and divided by their standard deviation, so
that the same settings suit any scale. The users' vectors bring both back into a prediction.

The code of an item's text predicts its bias as well as its factors. Co-clicks do not touch the
bias, because they would take it over.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import BothWays, Matrix, Vector
from braid.model.entries import EXACT, Entries
from braid.model.head import PINNED, Head, Side, Term
from braid_trainer import als
from braid_trainer.executor import Executor
from braid_trainer.models.papers.rated import axis_values
from braid_trainer.models.papers.tcf.text import Text
from braid_trainer.training_set import TrainingSet

_MIN_DEVIATION = 1e-6

# The numbers of conjugate-gradient steps in one update.
_RATING_STEPS = 4
_CONTEXT_STEPS = 3
_FINAL_ITEM_STEPS = 12

_USER_RATING_TERM = Term("ratings", weight=(1, 0), weighted_target=(0, 1))
"""A user's vector is in the ratings' own units, so its errors need no scaling."""


class Weights(NamedTuple):
    """The weights of the objective's terms. All but `click` are regularisations."""

    user: float
    item: float
    user_bias: float
    item_bias: float
    click: float
    context: float

    @property
    def initial_deviation(self) -> float:
        """The standard deviation of the items' first factors, well within their prior's."""
        return float(0.3 / np.sqrt(self.item))


@dataclass(frozen=True)
class Model:
    """The state of a training. Without co-clicks it is CDL, and without text it is `emb-mf`."""

    ratings: BothWays
    """The matrix of users by items."""
    coclicks: BothWays | None
    """The matrix of items by contexts, which are items too."""
    rating_variance: float
    weights: Weights
    text: Text | None
    users: Matrix
    items: Matrix
    contexts: Matrix
    user_prior_mean: Vector

    @classmethod
    def start(
        cls,
        data: TrainingSet,
        weights: Weights,
        text: Text | None,
        coclicks: BothWays | None,
        factors: int,
        seed: int,
    ) -> Self:
        """Return a model with users at their prior mean, and items near their codes or zero."""
        ratings = BothWays.of(data.users("ratings"), data.item_count)
        values = ratings.rows.values.astype(np.float64)
        deviation = max(float(values.std()), _MIN_DEVIATION)
        user_prior_mean = axis_values(factors, 0, deviation, values.mean())

        random = np.random.default_rng(seed)
        items = random.standard_normal((data.item_count, factors + 2), np.float32)
        items *= axis_values(factors, weights.initial_deviation, 0, 0)
        if text:
            items[:, :-1] += text.codes
        items[:, -1] = 1

        return cls(
            ratings=ratings,
            coclicks=coclicks,
            rating_variance=deviation**2,
            weights=weights,
            text=text,
            users=np.tile(user_prior_mean, (data.user_count, 1)),
            items=items,
            contexts=np.zeros_like(items),
            user_prior_mean=user_prior_mean,
        )

    @property
    def factors(self) -> int:
        return len(self.user_prior_mean) - 2

    @property
    def user_precision(self) -> Vector:
        return axis_values(self.factors, self.weights.user, PINNED, self.weights.user_bias)

    @property
    def item_precision(self) -> Vector:
        return axis_values(self.factors, self.weights.item, self.weights.item_bias, PINNED)

    def sweep(self, executor: Executor) -> Self:
        """Return the model after one update of every block."""
        return self.with_users(executor).with_contexts(executor).with_items(executor).with_text()

    def with_users(self, executor: Executor, steps: int = _RATING_STEPS) -> Self:
        entries = Entries.of(self.ratings.rows, _USER_RATING_TERM)
        precision = self.user_precision
        base = np.tile(precision * self.user_prior_mean, (len(self.users), 1))
        users = als.solve(executor, entries, self.items, precision, self.users, base, steps)
        return replace(self, users=users)

    def with_contexts(self, executor: Executor, steps: int = _CONTEXT_STEPS) -> Self:
        if not self.coclicks:
            return self
        entries = Entries.of(self.coclicks.columns, self._click_term)
        # A context's bias is held to zero as firmly as by one co-click entry.
        precision = axis_values(self.factors, self.weights.context, PINNED, self.weights.click)
        contexts = als.solve(executor, entries, self.items, precision, self.contexts, steps=steps)
        return replace(self, contexts=contexts)

    def with_items(self, executor: Executor, steps: int = _RATING_STEPS) -> Self:
        entries = Entries.of(self.ratings.columns, self._item_rating_term)
        table = self.users
        if self.coclicks:
            clicks = Entries.of(self.coclicks.rows, self._click_term)
            entries = Entries.joined([(entries, len(self.users)), (clicks, len(self.contexts))])
            table = np.concatenate([self.users, self.contexts])

        prior_means = np.ones_like(self.items)
        prior_means[:, :-1] = self.text.codes if self.text else 0
        precision = self.item_precision
        base = precision * prior_means
        items = als.solve(executor, entries, table, precision, self.items, base, steps)
        return replace(self, items=items)

    def with_text(self) -> Self:
        if not self.text:
            return self

        # An item without ratings or co-clicks follows its code, so it has nothing to teach it.
        has_feedback = self.ratings.columns.lengths > 0
        if self.coclicks:
            has_feedback |= self.coclicks.rows.lengths > 0
        precision = has_feedback[:, None] * self.item_precision[:-1]
        return replace(self, text=self.text.improved(self.items[:, :-1], precision))

    def head(self, executor: Executor) -> Head:
        """Return the model as it is served, after solving the items and the users once more."""
        model = self.with_items(executor, _FINAL_ITEM_STEPS).with_users(executor, EXACT)
        users = Side(
            model.users, self.user_precision, (_USER_RATING_TERM,), centre=self.user_prior_mean
        )

        item_terms = [self._item_rating_term]
        if self.coclicks:
            item_terms.append(self._click_term)
        items = Side(
            model.items,
            self.item_precision,
            tuple(item_terms),
            centre=axis_values(self.factors, 0, 0, 1),
            prior=self.text.network if self.text else None,
        )
        return Head(users, items)

    @property
    def _item_rating_term(self) -> Term:
        """The squared error of a rating, in units of the ratings' variance."""
        precision = 1 / self.rating_variance
        return Term("ratings", weight=(precision, 0), weighted_target=(0, precision))

    @property
    def _click_term(self) -> Term:
        """The squared error of an entry of S."""
        weight = self.weights.click
        return Term(
            "coclicks", weight=(weight, 0), weighted_target=(0, weight), table=self.contexts
        )
