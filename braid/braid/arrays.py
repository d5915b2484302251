"""The array types that every layer passes around."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Indices = NDArray[np.int32]
Mask = NDArray[np.bool_]
Vector = NDArray[np.float32]
Matrix = NDArray[np.float32]  # C-contiguous, one row for each user, item or feature


def packed(high: Array, low: Array) -> Array:
    """Two keys as one number, which sorts as the pair does."""
    codes: Array = high.astype(np.int64) << 32 | low
    return codes


def distinct(values: Array) -> Array:
    """`np.unique`, by sorting. That hashes, which is slower and holds up other threads."""
    values = np.sort(values)
    kept = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=kept[1:])
    return values[kept]


class CSRMatrix(NamedTuple):
    """Sparse rows in CSR form, light enough to build for one request and to pass to a kernel."""

    indptr: NDArray[np.int64]
    indices: Indices
    values: Vector

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """The rows of a SciPy sparse matrix."""
        csr = matrix.tocsr()
        return cls(
            csr.indptr.astype(np.int64, copy=False),
            csr.indices.astype(np.int32, copy=False),
            csr.data.astype(np.float32, copy=False),
        )

    @classmethod
    def grouped(cls, rows: Array, indices: Array, values: Array, height: int) -> Self:
        """From entries that are sorted by row."""
        return cls(
            rows.searchsorted(np.arange(height + 1, dtype=rows.dtype)),
            np.ascontiguousarray(indices, np.int32),
            np.ascontiguousarray(values, np.float32),
        )

    @classmethod
    def unpacked(cls, codes: Array, values: Array, height: int) -> Self:
        """From entries whose rows and columns are `packed` and sorted."""
        return cls.grouped(codes >> 32, codes & 0xFFFFFFFF, values, height)

    @classmethod
    def ones(cls, groups: list[Indices]) -> Self:
        """A row for each group, with 1 in its columns."""
        indices = np.concatenate([np.empty(0, np.int32), *groups])
        return cls(np.cumsum([0, *map(len, groups)]), indices, np.ones(len(indices), np.float32))

    @classmethod
    def stacked(cls, parts: list["CSRMatrix"]) -> Self:
        """One part's rows under another's."""
        indptr = np.concatenate([[0], *(part.lengths for part in parts)]).cumsum()
        indices = np.concatenate([part.indices for part in parts])
        return cls(indptr, indices, np.concatenate([part.values for part in parts]))

    @classmethod
    def interleaved(cls, parts: list["CSRMatrix"]) -> "CSRMatrix":
        """The first row of each part, then the second of each, and so on."""
        order = np.arange(len(parts) * parts[0].height).reshape(len(parts), -1).T.ravel()
        return cls.stacked(parts).take(order)

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def owners(self) -> Indices:
        """The row of each entry."""
        return np.arange(self.height, dtype=np.int32).repeat(self.lengths)

    def damped(self, power: float) -> Vector:
        """Each row's length to the power of minus `power`; 1 for an empty row."""
        return np.maximum(self.lengths, 1, dtype=np.float32) ** np.float32(-power)

    def take(self, rows: Array) -> "CSRMatrix":
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        indptr = np.zeros(len(rows) + 1, np.int64)
        lengths.cumsum(out=indptr[1:])
        entries = np.arange(indptr[-1]) + (starts - indptr[:-1]).repeat(lengths)
        return CSRMatrix(indptr, self.indices[entries], self.values[entries])

    def where(self, keep: Mask) -> "CSRMatrix":
        """The same rows with only the entries marked."""
        kept = np.flatnonzero(keep)
        return CSRMatrix(kept.searchsorted(self.indptr), self.indices[kept], self.values[kept])

    def transposed(self, width: int) -> "CSRMatrix":
        return CSRMatrix.of(self.csr(width).T)

    def csr(self, width: int) -> Any:
        from scipy import sparse  # slow to import, and the service rarely needs it

        return sparse.csr_array((self.values, self.indices, self.indptr), (self.height, width))


class BothWays(NamedTuple):
    """A sparse matrix and its transpose."""

    rows: CSRMatrix
    columns: CSRMatrix

    @classmethod
    def of(cls, rows: CSRMatrix, width: int) -> Self:
        return cls(rows, rows.transposed(width))
