"""Loops over the observed entries of a matrix that is modelled as a product of two thin ones."""

import numpy as np

from braid.arrays import CSRMatrix, Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.lanes import LANES, filled, load, store, total


@kernel
def squared_error(
    observed: CSRMatrix,
    weights: Vector,
    left: Matrix,
    right: Matrix,
    left_gradient: Matrix,
    right_gradient: Matrix,
    entry_gradient: Vector,
) -> float:
    """Return the sum of `weight * (left[row] . right[column] - value)²` over the observed entries.

    Its gradients are added to `left_gradient` and `right_gradient`. `entry_gradient` is filled with
    its derivative by each entry's dot product. Matrices are padded to a multiple of `LANES`.
    """
    indptr, indices, values = observed
    width = left.shape[1]
    loss = 0.0

    for row in range(len(left)):
        entries = range(indptr[row], indptr[row + 1])

        for entry in entries:
            product = filled(0)
            for lane in range(0, width, LANES):
                product += load(left, row, lane) * load(right, indices[entry], lane)
            error = total(product) - values[entry]
            entry_gradient[entry] = np.float32(2) * weights[entry] * error
            loss += weights[entry] * error * error

        for lane in range(0, width, LANES):
            row_vector = load(left, row, lane)
            row_gradient = load(left_gradient, row, lane)
            for entry in entries:
                column = indices[entry]
                derivative = entry_gradient[entry]
                row_gradient += load(right, column, lane) * derivative
                column_gradient = load(right_gradient, column, lane) + row_vector * derivative
                store(right_gradient, column, lane, column_gradient)
            store(left_gradient, row, lane, row_gradient)

    return loss


@kernel
def edge_dot_products(edges: CSRMatrix, rows: CSRMatrix, width: int) -> Vector:
    """Return, for each edge of a graph, the dot product of the sparse `rows` at its two ends."""
    indptr, indices, values = rows
    products = np.zeros(len(edges.indices), np.float32)
    dense_row = np.zeros(width, np.float32)

    for source in range(len(edges.indptr) - 1):
        source_entries = slice(indptr[source], indptr[source + 1])
        dense_row[indices[source_entries]] = values[source_entries]

        for edge in range(edges.indptr[source], edges.indptr[source + 1]):
            target = edges.indices[edge]
            product = np.float32(0)
            for entry in range(indptr[target], indptr[target + 1]):
                product += dense_row[indices[entry]] * values[entry]
            products[edge] = product

        dense_row[indices[source_entries]] = 0

    return products
