"""One model of the family as it is trained, and as it is published."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from braid.arrays import Matrix, Vector
from braid.model.head import PINNED, Head, Side, Term
from braid.model.papers.topics import Topics
from braid.model.priors.linear import Linear, Reading
from braid_trainer.models.papers.mr3.descent import descend
from braid_trainer.models.papers.mr3.objective import Objective, Parameters
from braid_trainer.models.papers.mr3.reviews import Reviews

STEPS = 5  # between two assignments of the words, as in the paper
_FIRST_DEVIATION = 0.1


@dataclass(frozen=True)
class Model:
    """The objective sees ratings less `mean`, in units of `deviation`."""

    objective: Objective
    point: Matrix
    reviews: Reviews | None
    mean: float
    deviation: float

    @classmethod
    def start(
        cls, objective: Objective, reviews: Reviews | None, mean: float, deviation: float, seed: int
    ) -> Self:
        point, size = objective.zeros(), objective.size
        at, random = objective.split(point), np.random.default_rng(seed)
        for rows in (at.users, at.items):
            rows[:, :size] = _FIRST_DEVIATION * random.standard_normal((len(rows), size), "f4")
        at.users[:, size + 1] = at.items[:, size] = 1
        at.social[:size, :size] = np.eye(size) * (objective.social is not None)
        if reviews:
            logs = np.log(reviews.counts + 1)
            at.items[:, :size] += (logs - logs.mean(axis=1)[:, None]) / objective.sharpness(at)
        return cls(objective, point, reviews, mean, deviation)

    def swept(self) -> Self:
        """One pass of Algorithm 1."""
        objective, reviews = self.objective, self.reviews
        ease = objective.ease(self.point, reviews)
        point = descend(lambda point: objective.evaluate(point, reviews), self.point, ease, STEPS)
        if reviews:
            logs = objective.log_mixtures(objective.split(point))
            reviews = reviews.reassigned(np.exp(logs.T, order="C"))
        return replace(self, point=point, reviews=reviews)

    def head(self) -> Head:
        """Items are scaled and shifted, so that a product is a rating on the site's own scale."""
        at = self.objective.split(self.point)
        return Head(self._users(at), self._items(at))

    def _users(self, at: Parameters) -> Side:
        objective, size, weights = self.objective, self.objective.size, self.objective.weights
        vectors, prior = at.users[:, : size + 2].copy(), None
        if objective.implicit:
            reading = Reading("ratings", objective.implicit.exponent)
            prior = Linear((reading,), (at.implicit[:, : size + 2].copy(),))
            vectors += prior.mean(lambda _: objective.ratings)
        terms = [replace(self._ratings_term, row_weights=objective.reputations)]
        if social := objective.social:
            # Serving does not compare histories, so a link aims at the usual similarity.
            usual = float(np.average(social.similarities.values, weights=social.strengths))
            table = (at.users @ at.social.T)[:, : size + 2].copy()
            tie = (weights.trust, 0), (0, weights.trust * usual)
            terms.append(Term("trust", *tie, table, social.for_newcomers))
        precision = self._along(weights.factors, weights.user_bias, PINNED)
        return Side(vectors, precision, tuple(terms), self._along(0, 0, 1), prior)

    def _items(self, at: Parameters) -> Side:
        objective, size, weights = self.objective, self.objective.size, self.objective.weights
        vectors = at.items[:, : size + 2] * self.deviation + self._along(0, 0, self.mean)
        firmness, prior = weights.factors, None
        if reviews := self.reviews:
            # Near an even mixture, this many words in every topic act as lambda does on Q.
            kappa = objective.sharpness(at)
            per_word = weights.reviews * kappa**2 / 2
            smoothing, lengths = weights.factors / per_word, reviews.counts.sum(axis=1)
            prior = Topics(reviews.bag, reviews.table, smoothing, kappa / self.deviation, 2)
            firmness += per_word * float(np.median(lengths)) / size
        precision = self._along(firmness, PINNED, weights.item_bias) / self.deviation**2
        term = replace(self._ratings_term, column_weights=objective.reputations)
        return Side(vectors, precision, (term,), self._along(0, self.deviation, self.mean), prior)

    @property
    def _ratings_term(self) -> Term:
        return Term("ratings", (self.deviation**-2, 0), (0, self.deviation**-2))

    def _along(self, factors: float, user_bias: float, item_bias: float) -> Vector:
        return np.array([*[factors] * self.objective.size, user_bias, item_bias], np.float32)
