"""The array types that every layer passes around."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Indices = NDArray[np.int32]
Mask = NDArray[np.bool_]
Vector = NDArray[np.float32]
Matrix = NDArray[np.float32]  # C-contiguous, with one row for each user, item or feature

NO_INDICES: Indices = np.empty(0, np.int32)


def packed(high: Array, low: Array) -> Array:
    """Return each pair of keys as one integer, which sorts as the pair does."""
    codes: Array = high.astype(np.int64) << 32 | low
    return codes


def distinct(values: Array) -> Array:
    """Return the unique values in order.

    `np.unique` does the same by hashing, which is slower and holds up other threads.
    """
    values = values.copy()
    if len(values) < 2:
        return values

    values.sort()
    is_first = np.empty(len(values), np.bool_)
    is_first[0] = True
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return values[is_first]


def isin_sorted(values: Array, known: Array) -> Mask:
    """Return `np.isin(values, known)` for sorted `known`, without its copies."""
    if not len(known):
        return np.zeros(len(values), np.bool_)
    is_known: Mask = known.take(known.searchsorted(values), mode="clip") == values
    return is_known


def take_or_zero(values: Array, indices: Indices) -> Array:
    """Return `values[indices]`, with zero for an index that lies past the end."""
    taken: Array = values.take(indices, mode="clip") * (indices < len(values))
    return taken


def top_n(indices: Indices, scores: Vector, n: int) -> tuple[Indices, Vector]:
    """Return the `n` indices with the highest scores, and those scores, best first.

    The lower index wins a tie.
    """
    is_worth_partitioning = len(indices) > 8 * n + 400
    if is_worth_partitioning:
        is_high = scores >= np.partition(scores, -n)[-n]
        indices = indices[is_high]
        scores = scores[is_high]

    order = np.lexsort((indices, -scores))[:n]
    return indices[order], scores[order]


class CSRMatrix(NamedTuple):
    """A sparse matrix that is light enough to build for one request and to pass to a kernel.

    It does not know its width.
    """

    indptr: NDArray[np.int64]
    indices: Indices
    values: Vector

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Convert a SciPy sparse matrix."""
        csr = matrix.tocsr()
        return cls(
            csr.indptr.astype(np.int64, copy=False),
            csr.indices.astype(np.int32, copy=False),
            csr.data.astype(np.float32, copy=False),
        )

    @classmethod
    def grouped(cls, rows: Array, indices: Array, values: Array, height: int) -> Self:
        """Build a matrix from entries that are sorted by row."""
        return cls(
            rows.searchsorted(np.arange(height + 1, dtype=rows.dtype)),
            np.ascontiguousarray(indices, np.int32),
            np.ascontiguousarray(values, np.float32),
        )

    @classmethod
    def unpacked(cls, codes: Array, values: Array, height: int) -> Self:
        """Build a matrix from entries whose rows and columns are `packed` and sorted."""
        return cls.grouped(codes >> 32, codes & 0xFFFFFFFF, values, height)

    @classmethod
    def ones(cls, groups: list[Indices]) -> Self:
        """Build a matrix with a row for each group, and a 1 in each of the group's columns."""
        indptr = np.cumsum([0, *map(len, groups)])
        indices = np.concatenate([NO_INDICES, *groups])
        return cls(indptr, indices, np.ones(len(indices), np.float32))

    @classmethod
    def empty(cls, height: int) -> Self:
        """Build a matrix without entries."""
        return cls(np.zeros(height + 1, np.int64), NO_INDICES, np.empty(0, np.float32))

    @classmethod
    def stacked(cls, parts: list["CSRMatrix"]) -> Self:
        """Put each matrix under the one before."""
        indptr = np.concatenate([[0], *(part.lengths for part in parts)]).cumsum()
        indices = np.concatenate([part.indices for part in parts])
        values = np.concatenate([part.values for part in parts])
        return cls(indptr, indices, values)

    @classmethod
    def interleaved(cls, parts: list["CSRMatrix"]) -> "CSRMatrix":
        """Take the first row of each matrix, then the second row of each, and so on."""
        order = np.arange(len(parts) * parts[0].height).reshape(len(parts), -1).T.ravel()
        return cls.stacked(parts).take(order)

    @classmethod
    def side_by_side(cls, parts: list["CSRMatrix"]) -> "CSRMatrix":
        """Give each row its entries of all the matrices, whose columns stay as they are."""
        joined = cls.interleaved(parts)
        return joined._replace(indptr=joined.indptr[:: len(parts)].copy())

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of entries in each row."""
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def owners(self) -> Indices:
        """The row of each entry."""
        return np.arange(self.height, dtype=np.int32).repeat(self.lengths)

    def damped(self, power: float) -> Vector:
        """Return each row's number of entries to the power of minus `power`, or 1 if it is 0."""
        return np.maximum(self.lengths, 1, dtype=np.float32) ** np.float32(-power)

    def row(self, row: int) -> tuple[Indices, Vector]:
        """Return one row's columns and values."""
        entries = slice(self.indptr[row], self.indptr[row + 1])
        return self.indices[entries], self.values[entries]

    def take(self, rows: Array) -> "CSRMatrix":
        """Return the matrix of the given rows."""
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        indptr = np.zeros(len(rows) + 1, np.int64)
        lengths.cumsum(out=indptr[1:])

        entries = np.arange(indptr[-1]) + (starts - indptr[:-1]).repeat(lengths)
        return CSRMatrix(indptr, self.indices[entries], self.values[entries])

    def where(self, keep: Mask) -> "CSRMatrix":
        """Return the same rows with only the entries that `keep` marks."""
        kept = np.flatnonzero(keep)
        return CSRMatrix(kept.searchsorted(self.indptr), self.indices[kept], self.values[kept])

    def largest(self, count: int) -> "CSRMatrix":
        """Return the same rows with only the `count` largest entries of each, in their order."""
        long_rows = np.flatnonzero(self.lengths > count)
        if not len(long_rows):
            return self

        keep = np.ones(len(self.values), np.bool_)
        for start, stop in zip(self.indptr[long_rows], self.indptr[long_rows + 1], strict=True):
            order = (-self.values[start:stop]).argsort(kind="stable")
            keep[start:stop][order[count:]] = False
        return self.where(keep)

    def transposed(self, width: int) -> "CSRMatrix":
        return CSRMatrix.of(self.csr(width).T)

    def csr(self, width: int) -> Any:
        """Return the matrix as a SciPy sparse array."""
        from scipy import sparse  # It is slow to import, and the service rarely needs it.

        return sparse.csr_array((self.values, self.indices, self.indptr), (self.height, width))


class BothWays(NamedTuple):
    """A sparse matrix and its transpose."""

    rows: CSRMatrix
    columns: CSRMatrix

    @classmethod
    def of(cls, rows: CSRMatrix, width: int) -> Self:
        return cls(rows, rows.transposed(width))
