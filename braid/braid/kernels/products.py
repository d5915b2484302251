"""The largest entries of a sparse product, without ever holding the product."""

import numpy as np

from braid.arrays import CSRMatrix, Indices, Vector
from braid.kernels.compile import kernel
from braid.kernels.heap import replace_worst


@kernel
def top_products(
    left: CSRMatrix, right: CSRMatrix, own: Indices, weights: Vector, most: int
) -> CSRMatrix:
    """The largest positive entries of each row of left @ right, times `weights`, but its own."""
    height = len(left.indptr) - 1
    indptr = np.zeros(height + 1, np.int64)
    indices, values = np.empty(height * most, np.int32), np.empty(height * most, np.float32)
    sums, met = np.zeros(len(weights), np.float32), np.empty(len(weights) + 1, np.int32)
    best_keys, best = np.empty(most, np.int32), np.empty(most, np.float32)
    for row in range(height):
        count = 0
        for at in range(left.indptr[row], left.indptr[row + 1]):
            middle, value = left.indices[at], left.values[at]
            for entry in range(right.indptr[middle], right.indptr[middle + 1]):
                column = np.uint32(right.indices[np.uint64(entry)])
                met[count] = column
                count += sums[column] == 0
                sums[column] += value * right.values[np.uint64(entry)] + np.float32(1e-30)
        best[:] = 0
        for column in met[:count]:
            value = sums[column] * weights[column]
            sums[column] = 0
            if value > best[0] and column != own[row]:
                replace_worst(best, best_keys, value, column)
        end = indptr[row]
        for at in range(most):
            if best[at] > 0:
                indices[end], values[end] = best_keys[at], best[at]
                end += 1
        indptr[row + 1] = end
    return CSRMatrix(indptr, indices[: indptr[-1]].copy(), values[: indptr[-1]].copy())
