"""The link function of Eq. 3, and its updates.

A pair with logit z and sign y costs -log sigmoid(y z). That lies under the parabola
h z^2 / 2 - y z / 2 + constant, where h = tanh(z0 / 2) / (2 z0), and touches it at z0 (Jaakkola and
Jordan's bound). So every update here is least squares, and needs no learning rate.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from braid.arrays import Array, CSRMatrix, Matrix, Vector
from braid.kernels.entries import products
from braid.model.entries import Entries
from braid.model.head import Term
from braid_trainer.executor import Executor, blocks
from braid_trainer.models.papers.rctr.settings import RctrSettings

_PAIRS_AT_ONCE = 2048
_LIVE_WEIGHT = 0.5
"""No sampled non-links hold a live item back, so its links count for less."""


@dataclass(frozen=True)
class Links:
    pairs: CSRMatrix
    """In the rows of both its ends, 1 for a link and -1 / ratio for a sampled non-link."""
    once: CSRMatrix
    """The same pairs, each in one row only."""
    stiffness: float
    """Infinite in the tied form."""
    regularisation: float
    slopes: Vector
    offset: float = 0

    @classmethod
    def start(cls, links: CSRMatrix, size: int, settings: RctrSettings) -> Self:
        pairs = _with_non_links(links, settings.non_links, settings.seed)
        return cls(
            pairs,
            pairs.where(pairs.owners < pairs.indices),
            np.inf if settings.tied else settings.relation_regularisation,
            settings.link_regularisation * len(links.indices) / 2 / size,
            np.zeros(size, np.float32),
        )

    def loss(self, relations: Matrix) -> float:
        values = self.once.values
        margins = np.sign(values) * self._logits(self.once, relations, relations)
        return float(np.sum(np.abs(values) * np.logaddexp(0, -margins), dtype=np.float64))

    def entries(self, relations: Matrix, moving: Matrix, items: Array, weight: float) -> Entries:
        """The bound on each of `items`, over the table `relations * slopes`.

        It is a function of the item's row of `moving`, which is one summand of `relations`.
        """
        pairs = self.pairs.take(items)
        logits = self._logits(pairs, relations[items], relations)
        staying = logits - products(pairs, moving[items] * self.slopes, relations)
        weights = np.float32(weight) * pairs.values
        curvature = np.abs(weights) * _curvature(logits)
        return Entries(pairs.indptr, pairs.indices, curvature, weights / 2 - curvature * staying)

    def improved(self, executor: Executor, relations: Matrix) -> Self:
        """With the slopes and the offset that minimise the bound."""
        work = blocks(self.once.indptr, row_work=0)
        parts = executor.map(
            _normal_equations, work, self.once, relations, self.slopes, self.offset
        )
        system = np.sum(parts, axis=0)
        ridge = self.regularisation * np.eye(len(system))
        solution = np.linalg.solve(system[:, :-1] + ridge, system[:, -1])
        return replace(self, slopes=solution[:-1].astype(np.float32), offset=float(solution[-1]))

    def term(self, relations: Matrix, weight: float) -> Term:
        """A live item's links, under the bound that the usual link has.

        Solving the item's relational vector away softens each link by a factor, which is exact
        for an item with one link.
        """
        table, logits = relations * self.slopes, self._logits(self.once, relations, relations)
        usual = float(_curvature(logits[self.once.values > 0]).mean())
        weight *= _LIVE_WEIGHT
        curvature, pull = weight * usual, weight * (0.5 - usual * self.offset)
        softening = 1 / (1 + curvature / self.stiffness * np.einsum("ik,ik->i", table, table))
        return Term("links", (curvature, 0), (pull, 0), table, column_weights=softening)

    def _logits(self, pairs: CSRMatrix, own: Matrix, relations: Matrix) -> Vector:
        return products(pairs, own * self.slopes, relations) + np.float32(self.offset)


def _with_non_links(links: CSRMatrix, ratio: int, seed: int) -> CSRMatrix:
    """For each link, `ratio` pairs of a link's end and any item that it is not linked to."""
    size, linked, random = links.height, links.csr(links.height), np.random.default_rng(seed)
    one = random.choice(links.indices, ratio * len(links.indices) // 2)
    other = random.integers(size, size=len(one), dtype=np.int32)
    drawn = sparse.csr_array((one != other, (one, other)), (size, size))
    unlinked = (drawn + drawn.T) > linked
    return CSRMatrix.of(linked - unlinked / max(ratio, 1))


def _curvature(logits: Vector) -> Vector:
    away = np.maximum(np.abs(logits), np.float32(1e-3))
    curvature: Vector = np.tanh(away / 2) / (2 * away)
    return curvature


def _normal_equations(
    block: slice, pairs: CSRMatrix, relations: Matrix, slopes: Vector, offset: float
) -> Array:
    """The matrix, with the right-hand side as one more column."""
    rows = pairs.take(np.arange(block.start, block.stop))
    owners, size = rows.owners + block.start, len(slopes) + 1
    system = np.zeros((size, size + 1))
    for start in range(0, len(owners), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        values = rows.values[some]
        features = np.ones((len(values), size), np.float32)
        np.multiply(relations[owners[some]], relations[rows.indices[some]], out=features[:, :-1])
        system[:, -1] += values @ features / 2
        curvature = np.abs(values) * _curvature(features[:, :-1] @ slopes + np.float32(offset))
        features *= np.sqrt(curvature)[:, None]
        system[:, :-1] += features.T @ features
    return system
