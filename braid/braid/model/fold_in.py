"""Fold-in: solving the users and items that are new, or have changed, since training.

`braid.model.head` gives the objective.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix, Vector
from braid.kernels.least_squares import eigenbasis, solve_rows
from braid.model.encoding import FEEDBACK
from braid.model.entries import EXACT, Entries
from braid.model.head import Side, Term
from braid.model.outputs import Ordinal
from braid.model.sources import SourceReader

_NEWTON_STEPS = 3

VectorLookup = Callable[[Indices], Matrix]
"""Returns vectors of the other side: items' when users are solved, and users' when items are."""


class BoundTerm(NamedTuple):
    """A term together with what it reads for one batch of rows."""

    term: Term
    matrix: CSRMatrix
    vectors: Matrix
    """The table's row for each entry of the matrix."""
    factors: Vector
    """What each entry is scaled by."""


def _bind(term: Term, matrix: CSRMatrix, rows: Indices, other_side: VectorLookup) -> BoundTerm:
    if term.table is None:
        vectors = other_side(matrix.indices)
    else:
        if matrix.indices.max() >= len(term.table):
            matrix = matrix.where(matrix.indices < len(term.table))
        vectors = term.table.take(matrix.indices, axis=0)
    return BoundTerm(term, matrix, vectors, term.weights(matrix, rows))


class Solver:
    """Folds in rows of one side of a head, with or without its feedback terms."""

    def __init__(self, side: Side, ordinal: Ordinal | None, feedback: bool = True) -> None:
        self._side = side
        self._ordinal = ordinal
        self._terms = [term for term in side.terms if feedback or term.source not in FEEDBACK]

        # The kernel takes a diagonal matrix, so a dense one is solved in its eigenbasis.
        self._diagonal = side.precision.astype(np.float32)
        self._basis: Matrix | None = None
        grams = [side.gram, side.feedback_gram if feedback else None]
        if dense := [gram for gram in grams if gram is not None]:
            self._diagonal, self._basis = eigenbasis(sum(dense, np.diag(side.precision)))

    def solve(self, read: SourceReader, rows: Indices, other_side: VectorLookup) -> Matrix:
        """Return a vector for each of a batch, given their rows in the snapshot or -1."""
        bound_terms = self._bind_terms(read, rows, other_side)
        vectors = np.zeros((len(rows), len(self._diagonal)), np.float32)
        weighted_prior = vectors[:0]
        if self._side.centre is not None or self._side.prior:
            self._add_prior_means(vectors, read, rows)
            weighted_prior = self._rotate(vectors * self._side.precision.astype(np.float32))

        if not bound_terms:
            is_shrunk_by_gram = self._basis is not None and len(weighted_prior) > 0
            if is_shrunk_by_gram:
                return self._rotate_back(weighted_prior / self._diagonal)
            return vectors

        table = self._rotate(np.concatenate([bound.vectors for bound in bound_terms]))
        for _ in range(_NEWTON_STEPS if self._ordinal else 1):
            parts = [(self._entries(bound, vectors), len(bound.vectors)) for bound in bound_terms]
            entries = parts[0][0] if len(parts) == 1 else Entries.joined(parts)
            vectors = self._rotate(vectors)
            solve_rows(*entries, table, self._diagonal, weighted_prior, vectors, EXACT)
            vectors = self._rotate_back(vectors)
        return vectors

    def _add_prior_means(self, vectors: Matrix, read: SourceReader, rows: Indices) -> None:
        side = self._side
        if side.centre is not None:
            vectors += side.centre
        if side.prior:
            vectors += side.prior.mean(read)
        if side.prior_offsets is not None:
            is_trained = (rows >= 0) & (rows < len(side.prior_offsets))
            vectors[is_trained] += side.prior_offsets[rows[is_trained]]

    def _bind_terms(
        self, read: SourceReader, rows: Indices, other_side: VectorLookup
    ) -> list[BoundTerm]:
        """Return the terms in which the batch has any entries."""
        bound_terms = []
        for term in self._terms:
            matrix = read(term.source)
            if len(matrix.indices):
                bound_terms.append(_bind(term, matrix, rows, other_side))
        return bound_terms

    def _entries(self, bound: BoundTerm, vectors: Matrix) -> Entries:
        """Return a term's entries. Those of ordinal ratings are linearised around `vectors`."""
        matrix = bound.matrix
        if self._ordinal and bound.term.source == "ratings":
            scores = np.einsum("ij,ij->i", vectors[matrix.owners], bound.vectors)
            weight, weighted_target = self._ordinal.linearise(scores, matrix.values)
        else:
            weight, weighted_target = bound.term.weigh(matrix.values)

        positions = np.arange(len(weight), dtype=np.int32)
        return Entries(
            matrix.indptr, positions, weight * bound.factors, weighted_target * bound.factors
        )

    def _rotate(self, vectors: Matrix) -> Matrix:
        return vectors if self._basis is None else vectors @ self._basis

    def _rotate_back(self, vectors: Matrix) -> Matrix:
        return vectors if self._basis is None else vectors @ self._basis.T
