"""RCTR's link function (Eq. 3 of the paper), and its updates.

Each item has a relational vector s. Two items are linked with the probability sigmoid(z), where

    z = coefficients . (s_1 * s_2) + intercept

A pair with the label y, 1 for a link and -1 for a non-link, costs -log sigmoid(y z). That lies
under the parabola h z^2 / 2 - y z / 2 + constant, where h = tanh(z0 / 2) / (2 z0), and touches it
at z0 (Jaakkola and Jordan's bound). Every update here minimises the bound, so it is a least-squares
problem and needs no learning rate.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from braid.arrays import Array, CSRMatrix, Matrix, Vector
from braid.kernels.papers.entries import products
from braid.model.entries import Entries
from braid.model.head import Term
from braid_trainer.executor import Executor, blocks
from braid_trainer.models.papers.rctr.settings import RctrSettings

_PAIRS_PER_BATCH = 2048
_FOLD_IN_WEIGHT = 0.5
"""An item that is folded in has no sampled non-links to hold it back, so its links count less."""


@dataclass(frozen=True)
class Links:
    """The pairs of items that the link function is fitted to, and its parameters."""

    pairs: CSRMatrix
    """A symmetric matrix of labels times weights: 1 for a link, and below 0 for a non-link."""
    unique_pairs: CSRMatrix
    """The upper triangle of `pairs`."""
    relation_precision: float
    """How firmly relational vectors are held to item vectors. It is infinite in the tied form."""
    regularisation: float
    coefficients: Vector
    intercept: float = 0

    @classmethod
    def start(cls, links: CSRMatrix, factors: int, settings: RctrSettings) -> Self:
        """Return an untrained link function, given the symmetric matrix of the items' links."""
        pairs = _with_non_links(links, settings.non_links, settings.seed)
        return cls(
            pairs=pairs,
            unique_pairs=pairs.where(pairs.owners < pairs.indices),
            relation_precision=np.inf if settings.tied else settings.relation_regularisation,
            regularisation=settings.link_regularisation * len(links.indices) / 2 / factors,
            coefficients=np.zeros(factors, np.float32),
        )

    def loss(self, relations: Matrix) -> float:
        """Return the weighted logistic loss of all the pairs, given the relational vectors."""
        labels = np.sign(self.unique_pairs.values)
        weights = np.abs(self.unique_pairs.values)
        logits = self._logits(self.unique_pairs, relations, relations)
        return float(np.sum(weights * np.logaddexp(0, -labels * logits), dtype=np.float64))

    def entries(self, relations: Matrix, moving: Matrix, items: Array, weight: float) -> Entries:
        """Return the bound on the loss as least-squares entries, in a row for each of `items`.

        `relations` is the sum of `moving` and a part that stays fixed. The unknown is the item's
        row of `moving`, and the entries refer to the table `relations * coefficients`.
        """
        pairs = self.pairs.take(items)
        logits = self._logits(pairs, relations[items], relations)
        fixed_logits = logits - products(pairs, moving[items] * self.coefficients, relations)

        signed_weights = np.float32(weight) * pairs.values
        weights = np.abs(signed_weights) * _bound_curvature(logits)
        weighted_targets = signed_weights / 2 - weights * fixed_logits
        return Entries(pairs.indptr, pairs.indices, weights, weighted_targets)

    def improved(self, executor: Executor, relations: Matrix) -> Self:
        """Return the link function whose coefficients and intercept minimise the bound."""
        parts = executor.map(
            _normal_equations,
            blocks(self.unique_pairs.indptr, row_work=0),
            self.unique_pairs,
            relations,
            self.coefficients,
            self.intercept,
        )
        system = np.sum(parts, axis=0)
        ridge = self.regularisation * np.eye(len(system))
        solution = np.linalg.solve(system[:, :-1] + ridge, system[:, -1])
        return replace(
            self, coefficients=solution[:-1].astype(np.float32), intercept=float(solution[-1])
        )

    def fold_in_term(self, relations: Matrix, weight: float) -> Term:
        """Return the term that ties a new item to its links, under an average link's bound."""
        logits = self._logits(self.unique_pairs, relations, relations)
        curvature = float(_bound_curvature(logits[self.unique_pairs.values > 0]).mean())
        weight *= _FOLD_IN_WEIGHT
        entry_weight = weight * curvature
        weighted_target = weight * (0.5 - curvature * self.intercept)

        # Fold-in solves for the item vector alone. Eliminating the relational vector weakens each
        # link by a factor, which is exact for an item with one link.
        table = relations * self.coefficients
        squared_norms = np.einsum("ik,ik->i", table, table)
        weakening = 1 / (1 + entry_weight / self.relation_precision * squared_norms)
        return Term(
            "links",
            weight=(entry_weight, 0),
            weighted_target=(weighted_target, 0),
            table=table,
            column_weights=weakening,
        )

    def _logits(self, pairs: CSRMatrix, row_relations: Matrix, relations: Matrix) -> Vector:
        """Return z for each of `pairs`, whose rows have the vectors in `row_relations`."""
        scaled_rows = row_relations * self.coefficients
        return products(pairs, scaled_rows, relations) + np.float32(self.intercept)


def _with_non_links(links: CSRMatrix, ratio: int, seed: int) -> CSRMatrix:
    """Return `links` with about `ratio` sampled non-links for each, at the value -1 / ratio.

    A non-link pairs an end of a random link with a random item that it is not linked to.
    """
    item_count = links.height
    random = np.random.default_rng(seed)
    link_ends = random.choice(links.indices, ratio * len(links.indices) // 2)
    others = random.integers(item_count, size=len(link_ends), dtype=np.int32)
    drawn = sparse.csr_array((link_ends != others, (link_ends, others)), (item_count, item_count))

    linked = links.csr(item_count)
    unlinked = (drawn + drawn.T) > linked
    return CSRMatrix.of(linked - unlinked / max(ratio, 1))


def _bound_curvature(logits: Vector) -> Vector:
    """Return h, the second derivative of the bound that touches the loss at each logit."""
    magnitudes = np.maximum(np.abs(logits), np.float32(1e-3))
    curvature: Vector = np.tanh(magnitudes / 2) / (2 * magnitudes)
    return curvature


def _normal_equations(
    block: slice, pairs: CSRMatrix, relations: Matrix, coefficients: Vector, intercept: float
) -> Array:
    """Return one block's part of the normal equations for the coefficients and the intercept.

    The right-hand side is the matrix's last column.
    """
    pairs = pairs.take(np.arange(block.start, block.stop))
    first_items = pairs.owners + block.start
    unknown_count = len(coefficients) + 1
    system = np.zeros((unknown_count, unknown_count + 1))

    for start in range(0, len(first_items), _PAIRS_PER_BATCH):
        batch = slice(start, start + _PAIRS_PER_BATCH)
        signed_weights = pairs.values[batch]
        design = np.ones((len(signed_weights), unknown_count), np.float32)
        np.multiply(
            relations[first_items[batch]], relations[pairs.indices[batch]], out=design[:, :-1]
        )
        system[:, -1] += signed_weights @ design / 2

        logits = design[:, :-1] @ coefficients + np.float32(intercept)
        weights = np.abs(signed_weights) * _bound_curvature(logits)
        design *= np.sqrt(weights)[:, None]
        system[:, :-1] += design.T @ design

    return system
