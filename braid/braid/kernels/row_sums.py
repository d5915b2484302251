"""A sparse matrix times a dense one, without the cost of building a SciPy matrix for a request."""

from braid.arrays import Array, Indices, Matrix, Vector
from braid.kernels.compile import kernel


@kernel
def add_rows(indptr: Array, indices: Indices, values: Vector, table: Matrix, out: Matrix) -> None:
    """Add the product of a CSR matrix and `table` to `out`. Columns past the table are ignored."""
    for row in range(len(out)):
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            value = values[entry]
            if column < len(table):
                for axis in range(table.shape[1]):
                    out[row, axis] += value * table[column, axis]
