"""A head: user and item vectors, and what it takes to solve a row that training did not see.

A row x with prior mean m minimises

    sum_k precision_k (x_k - m_k)^2 + x' gram x + sum over terms and their entries j of
    curvature_j (x . f_j)^2 - 2 pull_j (x . f_j)

so in-matrix, out-of-matrix and live rows differ only in the entries that they have. Biases are
extra dimensions; the constant that faces a bias is held by a precision of `PINNED`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix, Vector
from braid.model.blend import Blend
from braid.model.outputs import Ordinal
from braid.model.papers.network import Network
from braid.model.papers.topics import Topics
from braid.model.priors.linear import Linear
from braid.model.sources import Source

PINNED = 1e9

Prior = Linear | Topics | Network


def _pick(weights: Vector, at: Indices, usual: float) -> Vector:
    known = (at >= 0) & (at < len(weights))
    picked = np.full(len(at), usual, np.float32)
    picked[known] = weights[at[known]]
    return picked


@dataclass(frozen=True)
class Term:
    """Ties a row to the rows of a table that a source names. Columns past the table are ignored.

    An entry of value v has curvature c0 + c1 |v| and pull p0 [v > 0] + p1 v. So a squared error
    of weight w is curvature (w, 0) and pull (0, w), and implicit feedback of confidence 1 + a v
    over a Gram matrix is curvature (0, a) and pull (1, a).
    """

    source: Source
    weight: tuple[float, float]
    weighted_target: tuple[float, float]
    table: Matrix | None = None
    """None stands for the vectors of the other side."""
    column_weights: Vector | None = None
    row_weights: Vector | None = None
    """Multiply curvature and pull. A row or column that training did not see gets the mean."""
    damping: float = 0
    """They are also divided by this power of the number of entries that the row has."""

    @cached_property
    def _usual(self) -> list[float]:
        both = (self.column_weights, self.row_weights)
        return [1 if each is None or not len(each) else float(each.mean()) for each in both]

    def weights(self, rows: CSRMatrix, keys: Indices) -> Vector:
        """Of each entry; `keys` numbers the rows, with -1 for one that training did not see."""
        weights = rows.damped(self.damping).repeat(rows.lengths)
        if self.column_weights is not None:
            weights *= _pick(self.column_weights, rows.indices, self._usual[0])
        if self.row_weights is not None:
            weights *= _pick(self.row_weights, keys, self._usual[1]).repeat(rows.lengths)
        return weights

    def weigh(self, values: Vector) -> tuple[Vector, Vector]:
        """Curvature and pull of entries with these values, before `weights`."""
        (c0, c1), (p0, p1) = np.array([self.weight, self.weighted_target], np.float32)
        return c0 + c1 * np.abs(values), p0 * (values > 0) + p1 * values


@dataclass(frozen=True)
class Side:
    """The users, by row, or the items, by key."""

    vectors: Matrix
    precision: Vector
    terms: tuple[Term, ...]
    centre: Vector | None = None
    prior: Prior | None = None
    """The prior mean is `centre` plus `prior.mean(...)`; either may be absent."""
    gram: Matrix | None = None
    feedback_gram: Matrix | None = None
    """Items only: added to `gram` for those with feedback. Having none shows no dislike."""
    shrinkage: float = 0
    """An item with n users is n / (n + fade) of the way from its solution without feedback."""
    variance: tuple[float, float] = (0, 1)
    """(v, n): a row with r ratings adds v / (1 + r / n) to the variance of an ordinal score."""
    prior_offsets: Matrix | None = None
    """For each trained row, what features that only training reads add to its prior mean."""

    def feedback_share(self, users: Array) -> Vector:
        return (users / np.maximum(users + self.shrinkage, 1)).astype(np.float32)

    def score_variance(self, ratings: Any) -> Any:
        return self.variance[0] / (1 + ratings / self.variance[1])


@dataclass(frozen=True)
class Head:
    """score = user . item, re-scored by the blend if there is one."""

    users: Side
    items: Side
    ordinal: Ordinal | None = None
    """Without it, a rating head's score is the rating."""
    blend: Blend | None = None
    scanned: int | None = None
    """The shortlist is drawn by this many leading dimensions; None for all."""
