"""A product of two tables, computed only where a sparse matrix has entries."""

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix, Vector
from braid.kernels.compile import kernel


@kernel
def _multiply(indptr: Array, indices: Indices, left: Matrix, right: Matrix, out: Vector) -> None:
    for row in range(len(left)):
        for at in range(indptr[row], indptr[row + 1]):
            column = indices[at]
            total = np.float32(0)
            for k in range(left.shape[1]):
                total += left[row, k] * right[column, k]
            out[at] = total


def products(rows: CSRMatrix, left: Matrix, right: Matrix) -> Vector:
    """Return `left[row] @ right[column]` for each entry of `rows`."""
    out = np.empty(len(rows.indices), np.float32)
    _multiply(rows.indptr, rows.indices, left, right, out)
    return out
