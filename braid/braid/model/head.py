"""A head: user and item vectors, and what it takes to fold in a row that training did not see.

A row x with prior mean m minimises

    sum_k precision_k (x_k - m_k)^2 + x' gram x
        + sum_j [weight_j (x . f_j)^2 - 2 weighted_target_j (x . f_j)]

where j runs over the row's entries in all its terms, and f_j is the entry's row of the term's
table. So trained, new and changed rows differ only in the entries that they have.

Biases are extra dimensions. The constant that multiplies a bias is held by a precision of `PINNED`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix, Vector
from braid.kernels.terms import entry_factors, weigh_values
from braid.model.outputs import Ordinal
from braid.model.papers.network import Network
from braid.model.papers.topics import Topics
from braid.model.priors.linear import Linear
from braid.model.sources import SourceName

PINNED = 1e9

Prior = Linear | Topics | Network


_NO_WEIGHTS = np.empty(0, np.float32)


def _with_mean(weights: Vector | None) -> tuple[Vector, float]:
    if weights is None or not len(weights):
        return _NO_WEIGHTS, 1.0
    return np.ascontiguousarray(weights, np.float32), float(weights.mean())


@dataclass(frozen=True)
class Term:
    """One source's part of a row's least-squares problem.

    Each entry of the source names a row of `table`, and columns past the table are ignored. An
    entry of value v has the weight w0 + w1 |v| and the weighted target t0 [v > 0] + t1 v.

    So a squared error of weight w has `weight` (w, 0) and `weighted_target` (0, w). Implicit
    feedback of confidence 1 + a v, over a Gram matrix, has (0, a) and (1, a).
    """

    source: SourceName
    weight: tuple[float, float]
    weighted_target: tuple[float, float]
    table: Matrix | None = None
    """None stands for the vectors of the other side."""
    column_weights: Vector | None = None
    row_weights: Vector | None = None
    """Both scale an entry. A row or a column that training did not see gets their mean."""
    damping: float = 0
    """An entry is also divided by this power of the number of entries that its row has."""

    @cached_property
    def _scaling(self) -> tuple[float, Vector, float, Vector, float]:
        return float(self.damping), *_with_mean(self.column_weights), *_with_mean(self.row_weights)

    @cached_property
    def _coefficients(self) -> Vector:
        return np.array([*self.weight, *self.weighted_target], np.float32)

    def weights(self, matrix: CSRMatrix, rows: Indices) -> Vector:
        """Return the factor that scales each entry.

        `rows` gives the snapshot row of each of the matrix's rows, or -1 for a new one.
        """
        return entry_factors(matrix.indptr, matrix.indices, rows, *self._scaling)

    def weigh(self, values: Vector) -> tuple[Vector, Vector]:
        """Return the weights and the weighted targets of entries, before they are scaled."""
        weighed = weigh_values(np.ascontiguousarray(values, np.float32), self._coefficients)
        return weighed[0], weighed[1]


@dataclass(frozen=True)
class Side:
    """The users of a head, by row, or its items, by key."""

    vectors: Matrix
    precision: Vector
    terms: tuple[Term, ...]
    centre: Vector | None = None
    prior: Prior | None = None
    """A row's prior mean is `centre` plus `prior.mean(...)`. Either may be absent."""
    gram: Matrix | None = None
    feedback_gram: Matrix | None = None
    """It is added to `gram` only for items with feedback, since having none shows no dislike."""
    shrinkage: float = 0
    """An item with few users is shrunk towards the vector that it would have without feedback."""
    variance: tuple[float, float] = (0, 1)
    """The variance that a row without ratings adds to a score, and the ratings that halve it."""
    prior_offsets: Matrix | None = None
    """What the sources that only training reads add to each trained row's prior mean."""

    def feedback_share(self, user_counts: Array) -> Vector:
        """Return how far, from 0 to 1, items with so many users follow their feedback."""
        return (user_counts / np.maximum(user_counts + self.shrinkage, 1)).astype(np.float32)

    def score_variance(self, rating_counts: Any) -> Any:
        """Return what rows with so many ratings add to the variance of an ordinal score."""
        variance, halving_count = self.variance
        return variance / (1 + rating_counts / halving_count)


@dataclass(frozen=True)
class Head:
    """A factor model, whose score is the inner product of a user's and an item's vector."""

    users: Side
    items: Side
    ordinal: Ordinal | None = None
    """It turns a score into a rating. Without it, a rating head's score is the rating."""
    indexed_factors: int | None = None
    """How many leading factors the index holds, or None for all of them."""
