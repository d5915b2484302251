"""The largest entries of a sparse product, found without ever holding the product."""

import numpy as np

from braid.arrays import CSRMatrix, Indices, Vector
from braid.kernels.compile import kernel
from braid.kernels.heap import replace_worst


@kernel
def top_products(
    left: CSRMatrix, right: CSRMatrix, excluded: Indices, column_weights: Vector, count: int
) -> CSRMatrix:
    """Return the `count` largest positive entries of each row of `left @ right * column_weights`.

    `excluded` names one column for each row that is left out, usually the row's own.
    """
    height = len(left.indptr) - 1
    indptr = np.zeros(height + 1, np.int64)
    indices = np.empty(height * count, np.int32)
    values = np.empty(height * count, np.float32)

    sums = np.zeros(len(column_weights), np.float32)
    touched = np.empty(len(column_weights) + 1, np.int32)
    best_columns = np.empty(count, np.int32)
    best_values = np.empty(count, np.float32)

    for row in range(height):
        touched_count = 0
        for at in range(left.indptr[row], left.indptr[row + 1]):
            middle = left.indices[at]
            value = left.values[at]
            for entry in range(right.indptr[middle], right.indptr[middle + 1]):
                column = np.uint32(right.indices[np.uint64(entry)])
                touched[touched_count] = column
                touched_count += sums[column] == 0
                # The tiny constant keeps a touched column from looking untouched.
                sums[column] += value * right.values[np.uint64(entry)] + np.float32(1e-30)

        best_values[:] = 0
        for column in touched[:touched_count]:
            value = sums[column] * column_weights[column]
            sums[column] = 0
            if value > best_values[0] and column != excluded[row]:
                replace_worst(best_values, best_columns, value, column)

        end = indptr[row]
        for at in range(count):
            if best_values[at] > 0:
                indices[end] = best_columns[at]
                values[end] = best_values[at]
                end += 1
        indptr[row + 1] = end

    return CSRMatrix(indptr, indices[: indptr[-1]].copy(), values[: indptr[-1]].copy())
