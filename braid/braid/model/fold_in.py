"""Solving the rows that training did not see as they are now; see `braid.model.head`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix, Vector
from braid.kernels.least_squares import eigenbasis, solve_rows
from braid.model.encoding import FEEDBACK
from braid.model.entries import EXACT, Entries
from braid.model.head import Side, Term
from braid.model.outputs import Ordinal
from braid.model.sources import Features

_NEWTON_STEPS = 3

Lookup = Callable[[Indices], Matrix]
"""The other side's vectors."""


class Tie(NamedTuple):
    """One term of a batch of rows: for each entry, its weight and its row of the table."""

    term: Term
    rows: CSRMatrix
    table: Matrix
    weights: Vector


def _tie(term: Term, rows: CSRMatrix, keys: Indices, other: Lookup) -> Tie:
    if term.table is None:
        table = other(rows.indices)
    else:
        if rows.indices.max() >= len(term.table):
            rows = rows.where(rows.indices < len(term.table))
        table = term.table.take(rows.indices, axis=0)
    return Tie(term, rows, table, term.weights(rows, keys))


class Solver:
    """One side of a head, with or without its feedback terms."""

    def __init__(self, side: Side, ordinal: Ordinal | None, feedback: bool = True) -> None:
        self._side, self._ordinal = side, ordinal
        self._terms = [term for term in side.terms if feedback or term.source not in FEEDBACK]
        grams = [side.gram, side.feedback_gram if feedback else None]
        self._diagonal, self._basis = side.precision.astype(np.float32), None
        if dense := [gram for gram in grams if gram is not None]:
            self._diagonal, self._basis = eigenbasis(sum(dense, np.diag(side.precision)))

    def solve(self, features: Features, keys: Indices, other: Lookup) -> Matrix:
        """A vector for each of `keys`: the rows' numbers in the snapshot, or -1."""
        side, ties = self._side, self._ties(features, keys, other)
        rows = np.zeros((len(keys), len(side.precision)), np.float32)
        base = rows[:0]
        if side.centre is not None or side.prior:
            rows += 0 if side.centre is None else side.centre
            rows += side.prior.mean(features) if side.prior else 0
            if side.prior_offsets is not None:
                trained = (keys >= 0) & (keys < len(side.prior_offsets))
                rows[trained] += side.prior_offsets[keys[trained]]
            base = self._rotate(rows * side.precision.astype(np.float32))
        if not ties:
            if self._basis is not None and len(base):  # a Gram matrix shrinks the prior's mean
                rows = base / self._diagonal @ self._basis.T
            return rows
        table = self._rotate(np.concatenate([tie.table for tie in ties]))
        for _ in range(_NEWTON_STEPS if self._ordinal else 1):
            parts = [(self._entries(tie, rows), len(tie.table)) for tie in ties]
            entries = parts[0][0] if len(parts) == 1 else Entries.joined(parts)
            rows = self._rotate(rows)
            solve_rows(*entries, table, self._diagonal, base, rows, EXACT)
            rows = rows if self._basis is None else rows @ self._basis.T
        return rows

    def shares(
        self, features: Features, key: int, row: Vector, other: Lookup, against: Matrix
    ) -> list[tuple[Tie, Matrix]]:
        """What each entry of one solved row adds to its scores: (against, entries) by term.

        At the optimum, the row is its prior's part plus the sum of its entries' table rows, each
        times what is left of its pull and divided by the shared matrix.
        """
        scaled = self._rotate(against) / self._diagonal
        shares = []
        for tie in self._ties(features, np.array([key], np.int32), other):
            entries = self._entries(tie, row[None])
            left = entries.weighted_target - entries.weight * (tie.table @ row)
            shares.append((tie, scaled @ self._rotate(tie.table).T * left))
        return shares

    def _ties(self, features: Features, keys: Indices, other: Lookup) -> list[Tie]:
        sourced = ((term, features(term.source)) for term in self._terms)
        return [_tie(term, rows, keys, other) for term, rows in sourced if len(rows.indices)]

    def _entries(self, tie: Tie, rows: Matrix) -> Entries:
        if self._ordinal and tie.term.source == "ratings":
            scores = np.einsum("ij,ij->i", rows[tie.rows.owners], tie.table)
            curvature, pull = self._ordinal.linearise(scores, tie.rows.values)
        else:
            curvature, pull = tie.term.weigh(tie.rows.values)
        places = np.arange(len(pull), dtype=np.int32)
        return Entries(tie.rows.indptr, places, curvature * tie.weights, pull * tie.weights)

    def _rotate(self, rows: Matrix) -> Matrix:
        return rows if self._basis is None else rows @ self._basis
