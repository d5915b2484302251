"""A sparse matrix times a dense one, without the cost of building SciPy's for one request."""

from braid.arrays import Array, Indices, Matrix, Vector
from braid.kernels.compile import kernel


@kernel
def add_rows(indptr: Array, indices: Indices, values: Vector, table: Matrix, out: Matrix) -> None:
    """Add to each row of `out` the rows of `table` that its entries name, times their values."""
    for row in range(len(out)):
        for entry in range(indptr[row], indptr[row + 1]):
            column, value = indices[entry], values[entry]
            if column < len(table):
                for axis in range(table.shape[1]):
                    out[row, axis] += value * table[column, axis]
