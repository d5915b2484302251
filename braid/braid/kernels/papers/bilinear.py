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
    left_slopes: Matrix,
    right_slopes: Matrix,
    entry_slopes: Vector,
) -> float:
    """The sum of `weight * (left[row] . right[column] - value)²` over the entries.

    Adds its gradients to `left_slopes` and `right_slopes`, and fills `entry_slopes` with its
    derivative by each entry's product.
    """
    indptr, indices, values = observed
    loss, width = 0.0, left.shape[1]
    for row in range(len(left)):
        entries = range(indptr[row], indptr[row + 1])
        for entry in entries:
            product = filled(0)
            for lane in range(0, width, LANES):
                product += load(left, row, lane) * load(right, indices[entry], lane)
            error = total(product) - values[entry]
            entry_slopes[entry] = np.float32(2) * weights[entry] * error
            loss += weights[entry] * error * error
        for lane in range(0, width, LANES):
            own, slope = load(left, row, lane), load(left_slopes, row, lane)
            for entry in entries:
                column, size = indices[entry], entry_slopes[entry]
                slope += load(right, column, lane) * size
                store(right_slopes, column, lane, load(right_slopes, column, lane) + own * size)
            store(left_slopes, row, lane, slope)
    return loss


@kernel
def overlaps(edges: CSRMatrix, rows: CSRMatrix, width: int) -> Vector:
    """For each edge, the dot product of the sparse rows at its two ends."""
    indptr, indices, values = rows
    found, dense = np.zeros(len(edges.indices), np.float32), np.zeros(width, np.float32)
    for row in range(len(edges.indptr) - 1):
        own = slice(indptr[row], indptr[row + 1])
        dense[indices[own]] = values[own]
        for edge in range(edges.indptr[row], edges.indptr[row + 1]):
            other, product = edges.indices[edge], np.float32(0)
            for entry in range(indptr[other], indptr[other + 1]):
                product += dense[indices[entry]] * values[entry]
            found[edge] = product
        dense[indices[own]] = 0
    return found
