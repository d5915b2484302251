"""The weighted entries that a batch of rows is solved against."""

from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Vector
from braid.model.head import Term

EXACT = 200
"""Enough steps to converge; a row stops as soon as it has."""


class Entries(NamedTuple):
    """Sparse rows with a curvature and a pull for each entry; see `kernels.least_squares`."""

    indptr: Array
    indices: Indices
    weight: Vector
    weighted_target: Vector

    @classmethod
    def of(cls, rows: CSRMatrix, term: Term) -> Self:
        weight, weighted_target = term.weigh(rows.values)
        if term.damping or term.column_weights is not None or term.row_weights is not None:
            weights = term.weights(rows, np.arange(rows.height, dtype=np.int32))
            weight, weighted_target = weight * weights, weighted_target * weights
        return cls(rows.indptr, rows.indices, weight, weighted_target)

    @classmethod
    def joined(cls, parts: list[tuple["Entries", int]]) -> Self:
        """Several terms of the same rows, each with its table's height, for the tables stacked."""
        indptr = sum((part.indptr for part, _ in parts), np.zeros(1, np.int64))
        joined = cls(indptr, *(np.empty(indptr[-1], dtype) for dtype in ("i4", "f4", "f4")))
        starts, offset = indptr[:-1].copy(), 0
        for part, columns in parts:
            lengths = np.diff(part.indptr)
            at = np.arange(len(part.indices)) + (starts - part.indptr[:-1]).repeat(lengths)
            joined.indices[at] = part.indices + offset
            joined.weight[at], joined.weighted_target[at] = part.weight, part.weighted_target
            starts += lengths
            offset += columns
        return joined
