"""A model of the MR3 family: its state during training, and the head that it is published as.

A user's vector is (factors, bias, 1) and an item's is (factors, 1, bias), so that their dot product
includes both biases. `objective` maps the names here to the paper's symbols.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from braid.arrays import Matrix, Vector
from braid.model.head import PINNED, Head, Side, Term
from braid.model.papers.topics import Topics
from braid.model.priors.linear import Linear, Reading
from braid_trainer.models.papers.mr3.lbfgs import minimise
from braid_trainer.models.papers.mr3.objective import BIAS_AXES, Objective, Parameters
from braid_trainer.models.papers.mr3.reviews import Reviews
from braid_trainer.models.papers.rated import axis_values

_STEPS_PER_SWEEP = 5
"""The paper takes this many gradient steps between two assignments of words to topics."""
_INITIAL_DEVIATION = 0.1


@dataclass(frozen=True)
class Model:
    """The state of a training. The objective sees ratings less `mean`, divided by `deviation`."""

    objective: Objective
    point: Matrix
    """All the parameters in one matrix, which `objective.split` takes apart."""
    reviews: Reviews | None
    mean: float
    deviation: float

    @classmethod
    def start(
        cls, objective: Objective, reviews: Reviews | None, mean: float, deviation: float, seed: int
    ) -> Self:
        """Return a model with small random factors, to which items add what their topics imply."""
        random = np.random.default_rng(seed)
        factors = objective.factors
        point = objective.zeros()
        parameters = objective.split(point)

        for vectors in (parameters.users, parameters.items):
            noise = random.standard_normal((len(vectors), factors), np.float32)
            vectors[:, :factors] = _INITIAL_DEVIATION * noise
        parameters.users[:, objective.item_bias_axis] = 1
        parameters.items[:, objective.user_bias_axis] = 1

        if objective.social:
            parameters.social[:factors, :factors] = np.eye(factors)
        if reviews:
            log_counts = np.log(reviews.topic_counts + 1)
            centred = log_counts - log_counts.mean(axis=1)[:, None]
            parameters.items[:, :factors] += centred / objective.sharpness(parameters)
        return cls(objective, point, reviews, mean, deviation)

    def sweep(self) -> Self:
        """Return the model after one pass of the paper's Algorithm 1."""
        objective = self.objective
        point = minimise(
            lambda point: objective.evaluate(point, self.reviews),
            self.point,
            objective.preconditioner(self.point, self.reviews),
            _STEPS_PER_SWEEP,
        )
        if not self.reviews:
            return replace(self, point=point)

        log_mixtures = objective.log_mixtures(objective.split(point))
        reviews = self.reviews.reassigned(np.exp(log_mixtures.T, order="C"))
        return replace(self, point=point, reviews=reviews)

    def head(self) -> Head:
        """Return the model as it is served, where a dot product is a rating on the site's scale."""
        parameters = self.objective.split(self.point)
        return Head(self._user_side(parameters), self._item_side(parameters))

    def _user_side(self, parameters: Parameters) -> Side:
        objective = self.objective
        weights = objective.weights
        vectors = self._unpadded(parameters.users)

        # The sum over the items that a user rated is served as their prior mean.
        prior = None
        if objective.implicit:
            reading = Reading("ratings", objective.implicit.exponent)
            prior = Linear((reading,), (self._unpadded(parameters.implicit),))
            vectors += prior.mean(lambda source: objective.ratings)

        terms = [replace(self._ratings_term, row_weights=objective.reputations)]
        if social := objective.social:
            # Serving does not compare two users' ratings, so a link aims at the average similarity.
            similarity = float(np.average(social.similarities.values, weights=social.link_weights))
            trust_term = Term(
                "trust",
                weight=(weights.trust, 0),
                weighted_target=(0, weights.trust * similarity),
                table=self._unpadded(parameters.users @ parameters.social.T),
                column_weights=social.new_link_weights,
            )
            terms.append(trust_term)

        return Side(
            vectors,
            precision=self._axis_values(weights.factors, weights.user_bias, PINNED),
            terms=tuple(terms),
            centre=self._axis_values(0, 0, 1),
            prior=prior,
        )

    def _item_side(self, parameters: Parameters) -> Side:
        """Return the items, scaled and shifted to undo the standardisation of the ratings."""
        objective = self.objective
        weights = objective.weights
        vectors = self._unpadded(parameters.items) * self.deviation
        vectors += self._axis_values(0, 0, self.mean)

        prior = None
        factor_precision = weights.factors
        if self.reviews:
            sharpness = objective.sharpness(parameters)
            precision_per_word = weights.reviews * sharpness**2 / 2
            prior = Topics(
                self.reviews.bag,
                self.reviews.table,
                # Near a uniform mixture, so many words in every topic act as the regulariser does.
                smoothing=weights.factors / precision_per_word,
                sharpness=sharpness / self.deviation,
                padding=BIAS_AXES,
            )
            median_length = float(np.median(self.reviews.topic_counts.sum(axis=1)))
            factor_precision += precision_per_word * median_length / objective.factors

        precision = self._axis_values(factor_precision, PINNED, weights.item_bias)
        return Side(
            vectors,
            precision=precision / self.deviation**2,
            terms=(replace(self._ratings_term, column_weights=objective.reputations),),
            centre=self._axis_values(0, self.deviation, self.mean),
            prior=prior,
        )

    @property
    def _ratings_term(self) -> Term:
        """The squared error of a rating, in units of the ratings' variance."""
        precision = self.deviation**-2
        return Term("ratings", weight=(precision, 0), weighted_target=(0, precision))

    def _unpadded(self, vectors: Matrix) -> Matrix:
        return vectors[:, : self.objective.factors + BIAS_AXES].copy()

    def _axis_values(self, factors: float, user_bias_axis: float, item_bias_axis: float) -> Vector:
        return axis_values(self.objective.factors, factors, user_bias_axis, item_bias_axis)
