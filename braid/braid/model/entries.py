"""The weighted entries that a batch of rows is solved against."""

from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Vector
from braid.model.head import Term

EXACT = 200
"""So many conjugate-gradient steps are enough to converge. A row stops as soon as it has."""


class Entries(NamedTuple):
    """Sparse rows in which each entry has a weight and a weighted target; see `Term`."""

    indptr: Array
    indices: Indices
    weight: Vector
    weighted_target: Vector

    @classmethod
    def of(cls, matrix: CSRMatrix, term: Term) -> Self:
        """Return the entries that a term makes of a source's rows for all users or all items."""
        weight, weighted_target = term.weigh(matrix.values)
        if term.damping or term.column_weights is not None or term.row_weights is not None:
            factors = term.weights(matrix, np.arange(matrix.height, dtype=np.int32))
            weight = weight * factors
            weighted_target = weighted_target * factors
        return cls(matrix.indptr, matrix.indices, weight, weighted_target)

    @classmethod
    def joined(cls, parts: list[tuple["Entries", int]]) -> Self:
        """Join several terms of the same rows, for solving against their tables stacked.

        Each part comes with the height of its table.
        """
        indptr = sum((part.indptr for part, _ in parts), np.zeros(1, np.int64))
        indices = np.empty(indptr[-1], np.int32)
        weight = np.empty(indptr[-1], np.float32)
        weighted_target = np.empty(indptr[-1], np.float32)

        starts = indptr[:-1].copy()
        column_offset = 0
        for part, table_height in parts:
            lengths = np.diff(part.indptr)
            positions = np.arange(len(part.indices)) + (starts - part.indptr[:-1]).repeat(lengths)
            indices[positions] = part.indices + column_offset
            weight[positions] = part.weight
            weighted_target[positions] = part.weighted_target
            starts += lengths
            column_offset += table_height
        return cls(indptr, indices, weight, weighted_target)
