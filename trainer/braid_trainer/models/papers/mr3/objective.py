"""The objective of MR3++ (Hu et al., Eq. 13) and its gradient, for fixed topic assignments.

    P, b_u  Parameters.users      W  Objective.reputations      lambda      Weights.factors
    Q, b_i  Parameters.items      S  Social.similarities        lambda_rev  Weights.reviews
    Y       Parameters.implicit   C  Social.strengths           lambda_rel  Weights.trust
    H       Parameters.social     M  Reviews.counts             kappa       Objective.sharpness

A user's row is (P, b_u, 1) and an item's is (Q, 1, b_i), padded with zeros for the kernel.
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


class Weights(NamedTuple):
    factors: float
    user_bias: float
    item_bias: float
    implicit: float = 0
    reviews: float = 0
    trust: float = 0


class Implicit(NamedTuple):
    exponent: float
    fism: bool


class Parameters(NamedTuple):
    """Views of the one matrix that the optimiser moves."""

    users: Matrix
    items: Matrix
    implicit: Matrix
    social: Matrix
    sharpness: Matrix
    """In its first cell, the logit of kappa's share of its bound."""


@dataclass(frozen=True)
class Objective:
    """A term whose part is None is switched off."""

    ratings: CSRMatrix
    item_count: int
    size: int
    weights: Weights
    reputations: Vector
    implicit: Implicit | None
    social: Social | None
    most_sharpness: float

    def zeros(self) -> Matrix:
        return np.zeros((self._starts[-1] + 1, padded(self.size + 2)), np.float32)

    def split(self, point: Matrix) -> Parameters:
        return Parameters(*np.split(point, self._starts))

    def sharpness(self, at: Parameters) -> float:
        return self.most_sharpness * float(expit(at.sharpness[0, 0]))

    def log_mixtures(self, at: Parameters) -> Matrix:
        """log theta (Eq. 6), a row for each topic."""
        logits = np.ascontiguousarray(at.items[:, : self.size].T) * self.sharpness(at)
        logits -= logits.max(axis=0)
        logs: Matrix = logits - np.log(np.exp(logits).sum(axis=0))
        return logs

    def evaluate(self, point: Matrix, reviews: Reviews | None) -> tuple[float, Matrix]:
        """The loss, less a part that depends on phi alone, and its gradient."""
        slope = self._penalties * point
        loss = float(np.einsum("ij,ij->i", slope, point).sum(dtype=np.float64)) / 2
        at, slopes = self.split(point), self.split(slope)
        loss += self._rating_term(at, slopes)
        if self.social:
            loss += self._social_term(self.social, at, slopes)
        if reviews:
            loss += self._review_term(reviews, at, slopes)
        return loss, slope

    def ease(self, point: Matrix, reviews: Reviews | None) -> Matrix:
        """About 1 / the curvature along each parameter; 0 for the constants and the padding."""
        curvature = self._penalties.copy()
        at, along, size = self.split(point), self.split(curvature), self.size
        user_mass = self.reputations * self.ratings.lengths
        item_mass = self._by_item(self._entry_weights)
        along.users[:] += 2 * user_mass[:, None] * _mean_square(at.items, item_mass)
        along.items[:] += 2 * item_mass[:, None] * _mean_square(at.users, user_mass)
        if self.implicit:
            shares = self._rated.T @ (user_mass * self._shares)
            along.implicit[:] += 2 * shares[:, None] * _mean_square(at.items, item_mass)
        if self.social:
            links, weights = self.social.similarities, self.weights.trust * self.social.strengths
            mass = np.bincount(links.owners, weights, links.height)
            mass += np.bincount(links.indices, weights, links.height)
            along.users[:] += 2 * np.outer(mass, _mean_square(at.users @ at.social, mass))
            squares = _mean_square(at.users, mass)
            along.social[:] += 2 * weights.sum() * np.outer(squares, squares)
        if reviews:
            words = self.weights.reviews * reviews.counts
            along.items[:, :size] += (words + words.mean(axis=1)[:, None]) * self.sharpness(at) ** 2
            along.sharpness[0, 0] = words.sum()
        free = np.sign(self._penalties)
        self.split(free).sharpness[0, 0] = reviews is not None
        return np.divide(free, np.maximum(curvature, 1e-9), dtype=np.float32)

    def _rating_term(self, at: Parameters, slopes: Parameters) -> float:
        """Eq. 21 is summed by user first, so the cost is linear in the ratings."""
        users, targets = at.users, self.ratings
        if self.implicit:
            users = users + self._rated @ at.implicit
        if fism := self.implicit and self.implicit.fism:
            own = self._rated.data * np.vecdot(at.implicit, at.items)[targets.indices]
            targets = targets._replace(values=targets.values + own)
        by_user, by_entry = np.zeros_like(users), np.empty_like(targets.values)
        weights = self._entry_weights
        loss = squared_error(targets, weights, users, at.items, by_user, slopes.items, by_entry)
        slopes.users[:] += by_user
        if self.implicit:
            slopes.implicit[:] += self._rated.T @ by_user
        if fism:
            by_item = self._by_item(by_entry * self._rated.data)[:, None]
            slopes.implicit[:] -= by_item * at.items
            slopes.items[:] -= by_item * at.implicit
        return loss

    def _social_term(self, social: Social, at: Parameters, slopes: Parameters) -> float:
        weights, turned = self.weights.trust * social.strengths, at.users @ at.social
        by_truster, by_link = np.zeros_like(turned), np.empty_like(weights)
        links = social.similarities
        loss = squared_error(links, weights, turned, at.users, by_truster, slopes.users, by_link)
        slopes.users[:] += by_truster @ at.social.T
        slopes.social[:] += at.users.T @ by_truster
        return loss

    def _review_term(self, reviews: Reviews, at: Parameters, slopes: Parameters) -> float:
        logs, kappa = self.log_mixtures(at), self.sharpness(at)
        counts = np.ascontiguousarray(reviews.counts.T) * self.weights.reviews
        by_logit = (counts.sum(axis=0) * np.exp(logs) - counts).T
        slopes.items[:, : self.size] += kappa * by_logit
        by_kappa = (at.items[:, : self.size] * by_logit).sum(dtype=np.float64)
        slopes.sharpness[0, 0] += by_kappa * kappa * (1 - kappa / self.most_sharpness)
        return -float((counts * logs).sum(dtype=np.float64))

    def _by_item(self, values: Array) -> Vector:
        return np.bincount(self.ratings.indices, values, self.item_count).astype(np.float32)

    @cached_property
    def _starts(self) -> Array:
        implicit = self.item_count if self.implicit else 0
        return np.cumsum([self.ratings.height, self.item_count, implicit, padded(self.size + 2)])

    @cached_property
    def _penalties(self) -> Matrix:
        """The second derivative of the regulariser."""
        penalties, weights, size = self.zeros(), self.weights, self.size
        users, items, implicit, social, _ = self.split(penalties)
        users[:, :size] = items[:, :size] = social[:size, :size] = weights.factors
        users[:, size], items[:, size + 1] = weights.user_bias, weights.item_bias
        implicit[:, :size] = weights.implicit
        return 2 * penalties

    @cached_property
    def _entry_weights(self) -> Vector:
        return self.reputations.repeat(self.ratings.lengths)

    @cached_property
    def _shares(self) -> Vector:
        """What multiplies each user's sum of Y. Under FISM one rating leaves nothing to sum."""
        assert self.implicit
        others = self.ratings.lengths - self.implicit.fism
        return ((others > 0) / np.maximum(others, 1) ** self.implicit.exponent).astype(np.float32)

    @cached_property
    def _rated(self) -> Any:
        shares = self._shares.repeat(self.ratings.lengths)
        return self.ratings._replace(values=shares).csr(self.item_count)


def _mean_square(rows: Matrix, weights: Array) -> Vector:
    squares: Vector = (weights / max(weights.sum(), 1e-9)).astype(np.float32) @ (rows * rows)
    return squares
