"""The objective of MR3++ (Hu et al., Eq. 13) and its gradient, with the words' topics fixed.

The names here stand for these symbols in the paper:

    Parameters.users     P, b_u    Objective.reputations  W    Weights.factors      lambda
    Parameters.items     Q, b_i    Social.similarities    S    Weights.reviews      lambda_rev
    Parameters.implicit  Y         Social.link_weights    C    Weights.trust        lambda_rel
    Parameters.social    H         Reviews.topic_counts   M    Objective.sharpness  kappa

A user's row is (P, b_u, 1) and an item's is (Q, 1, b_i), both padded with zeros for the kernel. The
optimiser sees all the parameters stacked in one matrix, which is called a point.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from braid.arrays import Array, CSRMatrix, Matrix, Vector
from braid.kernels.lanes import padded
from braid.kernels.papers.bilinear import squared_error
from braid_trainer.models.papers.mr3.reviews import Reviews
from braid_trainer.models.papers.mr3.social import Social

BIAS_AXES = 2


class Weights(NamedTuple):
    """Four regularisations, and then the weights of the review term and the trust term."""

    factors: float
    user_bias: float
    item_bias: float
    implicit: float = 0
    reviews: float = 0
    trust: float = 0


class Implicit(NamedTuple):
    """The form of the implicit term, which adds a row of Y to a user for each item they rated."""

    exponent: float
    """The sum is divided by its number of rows to this power."""
    fism: bool
    """Whether the item whose rating is predicted is left out of the sum."""


class Parameters(NamedTuple):
    """Views of the parts of a point, or of a matrix of the same shape such as a gradient."""

    users: Matrix
    items: Matrix
    implicit: Matrix
    social: Matrix
    sharpness: Matrix
    """Its first cell holds the logit of kappa's share of its upper bound."""


@dataclass(frozen=True)
class Objective:
    """The data and the weights of the objective. A term whose input is None is left out."""

    ratings: CSRMatrix
    item_count: int
    factors: int
    weights: Weights
    reputations: Vector
    implicit: Implicit | None
    social: Social | None
    max_sharpness: float

    @property
    def user_bias_axis(self) -> int:
        return self.factors

    @property
    def item_bias_axis(self) -> int:
        return self.factors + 1

    def zeros(self) -> Matrix:
        """Return a point at which every parameter is zero."""
        return np.zeros((self._split_rows[-1] + 1, padded(self.factors + BIAS_AXES)), np.float32)

    def split(self, point: Matrix) -> Parameters:
        return Parameters(*np.split(point, self._split_rows))

    def sharpness(self, parameters: Parameters) -> float:
        """Return kappa, by which an item's factors are multiplied to give its topics' logits."""
        return self.max_sharpness * float(expit(parameters.sharpness[0, 0]))

    def log_mixtures(self, parameters: Parameters) -> Matrix:
        """Return log theta (Eq. 6), with a row for each topic and a column for each item."""
        item_factors = np.ascontiguousarray(parameters.items[:, : self.factors].T)
        logits = item_factors * self.sharpness(parameters)
        logits -= logits.max(axis=0)
        log_mixtures: Matrix = logits - np.log(np.exp(logits).sum(axis=0))
        return log_mixtures

    def evaluate(self, point: Matrix, reviews: Reviews | None) -> tuple[float, Matrix]:
        """Return the loss and its gradient. The loss lacks a part that depends on phi alone."""
        gradient = self._regulariser_curvature * point
        loss = float(np.einsum("ij,ij->i", gradient, point).sum(dtype=np.float64)) / 2

        # Each term returns its loss, and adds its gradient to `gradients`.
        parameters = self.split(point)
        gradients = self.split(gradient)
        loss += self._rating_term(parameters, gradients)
        if self.social:
            loss += self._social_term(self.social, parameters, gradients)
        if reviews:
            loss += self._review_term(reviews, parameters, gradients)
        return loss, gradient

    def preconditioner(self, point: Matrix, reviews: Reviews | None) -> Matrix:
        """Return about one over each parameter's curvature, and 0 for constants and padding."""
        parameters = self.split(point)
        curvature = self._regulariser_curvature.copy()
        curvatures = self.split(curvature)

        # The rating term. A row's partners are approximated by the average partner.
        user_weights = self.reputations * self.ratings.lengths
        item_weights = self._sum_by_item(self._rating_weights)
        user_squares = _mean_square(parameters.users, user_weights)
        item_squares = _mean_square(parameters.items, item_weights)
        curvatures.users[:] += 2 * user_weights[:, None] * item_squares
        curvatures.items[:] += 2 * item_weights[:, None] * user_squares
        if self.implicit:
            implicit_weights = self._implicit_matrix.T @ (user_weights * self._implicit_scales)
            curvatures.implicit[:] += 2 * implicit_weights[:, None] * item_squares

        if self.social:
            links = self.social.similarities
            link_weights = self.weights.trust * self.social.link_weights
            degrees = np.bincount(links.owners, link_weights, links.height)
            degrees += np.bincount(links.indices, link_weights, links.height)
            transformed_squares = _mean_square(parameters.users @ parameters.social, degrees)
            linked_squares = _mean_square(parameters.users, degrees)
            curvatures.users[:] += 2 * np.outer(degrees, transformed_squares)
            curvatures.social[:] += (
                2 * link_weights.sum() * np.outer(linked_squares, linked_squares)
            )

        if reviews:
            words = self.weights.reviews * reviews.topic_counts
            logit_curvature = words + words.mean(axis=1)[:, None]
            curvatures.items[:, : self.factors] += logit_curvature * self.sharpness(parameters) ** 2
            curvatures.sharpness[0, 0] = words.sum()

        # Apart from kappa, the free parameters are just those that are regularised.
        is_free = np.sign(self._regulariser_curvature)
        self.split(is_free).sharpness[0, 0] = reviews is not None
        return np.divide(is_free, np.maximum(curvature, 1e-9), dtype=np.float32)

    def _rating_term(self, parameters: Parameters, gradients: Parameters) -> float:
        """The ratings' error. Y's gradient (Eq. 21) is summed by user first, in linear time."""
        is_fism = self.implicit is not None and self.implicit.fism
        users = parameters.users
        targets = self.ratings
        if self.implicit:
            users = users + self._implicit_matrix @ parameters.implicit
        if is_fism:
            # Adding an item's own part of the sum to the target takes it out of the prediction.
            own_products = np.vecdot(parameters.implicit, parameters.items)
            own_parts = self._implicit_matrix.data * own_products[targets.indices]
            targets = targets._replace(values=targets.values + own_parts)

        user_gradient = np.zeros_like(users)
        rating_gradient = np.empty_like(targets.values)
        loss = squared_error(
            targets,
            self._rating_weights,
            users,
            parameters.items,
            user_gradient,
            gradients.items,
            rating_gradient,
        )

        gradients.users[:] += user_gradient
        if self.implicit:
            gradients.implicit[:] += self._implicit_matrix.T @ user_gradient
        if is_fism:
            own_gradient = self._sum_by_item(rating_gradient * self._implicit_matrix.data)[:, None]
            gradients.implicit[:] -= own_gradient * parameters.items
            gradients.items[:] -= own_gradient * parameters.implicit
        return loss

    def _social_term(self, social: Social, parameters: Parameters, gradients: Parameters) -> float:
        """The error of P_u' H P_v as a prediction of the similarity of linked users u and v."""
        link_weights = self.weights.trust * social.link_weights
        transformed = parameters.users @ parameters.social
        transformed_gradient = np.zeros_like(transformed)
        loss = squared_error(
            social.similarities,
            link_weights,
            transformed,
            parameters.users,
            transformed_gradient,
            gradients.users,
            np.empty_like(link_weights),
        )

        gradients.users[:] += transformed_gradient @ parameters.social.T
        gradients.social[:] += parameters.users.T @ transformed_gradient
        return loss

    def _review_term(
        self, reviews: Reviews, parameters: Parameters, gradients: Parameters
    ) -> float:
        """Minus the log-likelihood of the words' topics, under the items' topic proportions."""
        log_mixtures = self.log_mixtures(parameters)
        counts = np.ascontiguousarray(reviews.topic_counts.T) * self.weights.reviews
        logit_gradient = (counts.sum(axis=0) * np.exp(log_mixtures) - counts).T

        kappa = self.sharpness(parameters)
        gradients.items[:, : self.factors] += kappa * logit_gradient
        item_factors = parameters.items[:, : self.factors]
        kappa_gradient = (item_factors * logit_gradient).sum(dtype=np.float64)
        gradients.sharpness[0, 0] += kappa_gradient * kappa * (1 - kappa / self.max_sharpness)
        return -float((counts * log_mixtures).sum(dtype=np.float64))

    def _sum_by_item(self, values: Array) -> Vector:
        """Return each item's sum of `values`, which has a number for each rating."""
        return np.bincount(self.ratings.indices, values, self.item_count).astype(np.float32)

    @cached_property
    def _split_rows(self) -> Array:
        """The rows of a point at which one part ends and the next begins."""
        implicit_rows = self.item_count if self.implicit else 0
        social_rows = padded(self.factors + BIAS_AXES)
        return np.cumsum([self.ratings.height, self.item_count, implicit_rows, social_rows])

    @cached_property
    def _regulariser_curvature(self) -> Matrix:
        """The regulariser's second derivative by each parameter."""
        matrix = self.zeros()
        penalties = self.split(matrix)
        factors = slice(self.factors)
        penalties.users[:, factors] = self.weights.factors
        penalties.items[:, factors] = self.weights.factors
        penalties.social[factors, factors] = self.weights.factors
        penalties.implicit[:, factors] = self.weights.implicit
        penalties.users[:, self.user_bias_axis] = self.weights.user_bias
        penalties.items[:, self.item_bias_axis] = self.weights.item_bias
        return 2 * matrix

    @cached_property
    def _rating_weights(self) -> Vector:
        """The weight of each rating, which is its user's reputation."""
        return self.reputations.repeat(self.ratings.lengths)

    @cached_property
    def _implicit_scales(self) -> Vector:
        """What multiplies each user's sum of Y. Under FISM, one rating leaves nothing to sum."""
        assert self.implicit
        summand_counts = self.ratings.lengths - self.implicit.fism
        scales = (summand_counts > 0) / np.maximum(summand_counts, 1) ** self.implicit.exponent
        return scales.astype(np.float32)

    @cached_property
    def _implicit_matrix(self) -> Any:
        """The SciPy matrix of users by items whose product with Y is each user's scaled sum."""
        scales = self._implicit_scales.repeat(self.ratings.lengths)
        return self.ratings._replace(values=scales).csr(self.item_count)


def _mean_square(rows: Matrix, weights: Array) -> Vector:
    """Return the weighted mean of the squares in each column."""
    shares = (weights / max(weights.sum(), 1e-9)).astype(np.float32)
    squares: Vector = shares @ (rows * rows)
    return squares
