"""The row solve behind training, cold starts and live updates.

Row x minimises  x'Dx - 2 base.x + sum_j [curvature_j (x.f_j)^2 - 2 pull_j (x.f_j)],  where D is
diagonal and the f_j are the rows of `table` that the row's entries name. A term w (t - x.f)^2 has
curvature w and pull w t. A dense shared matrix is made diagonal by rotating into its eigenbasis.
"""

import numpy as np

from braid.arrays import Array, Indices, Matrix, Vector
from braid.kernels.compile import kernel

_TOLERANCE = 1e-10  # on the squared residual, relative to the first: about what float32 can reach


@kernel
def _add_products(
    start: int,
    stop: int,
    indices: Indices,
    curvature: Vector,
    pull: Vector,
    pulled: np.float32,
    table: Matrix,
    x: Vector,
    out: Vector,
) -> None:
    """out += sum_j (curvature_j f_j.x - pulled pull_j) f_j, four rows at a time to share loads."""
    size = len(x)
    at = start
    while at + 4 <= stop:
        a, b, c, d = indices[at], indices[at + 1], indices[at + 2], indices[at + 3]
        along_a = along_b = along_c = along_d = np.float32(0)
        for k in range(size):
            along_a += table[a, k] * x[k]
            along_b += table[b, k] * x[k]
            along_c += table[c, k] * x[k]
            along_d += table[d, k] * x[k]
        along_a = along_a * curvature[at] - pulled * pull[at]
        along_b = along_b * curvature[at + 1] - pulled * pull[at + 1]
        along_c = along_c * curvature[at + 2] - pulled * pull[at + 2]
        along_d = along_d * curvature[at + 3] - pulled * pull[at + 3]
        for k in range(size):
            out[k] += (along_a * table[a, k] + along_b * table[b, k]) + (
                along_c * table[c, k] + along_d * table[d, k]
            )
        at += 4
    for rest in range(at, stop):
        a = indices[rest]
        along = np.float32(0)
        for k in range(size):
            along += table[a, k] * x[k]
        along = along * curvature[rest] - pulled * pull[rest]
        for k in range(size):
            out[k] += along * table[a, k]


@kernel
def solve_rows(
    indptr: Array,
    indices: Indices,
    curvature: Vector,
    pull: Vector,
    table: Matrix,
    diagonal: Vector,
    base: Matrix,
    rows: Matrix,
    steps: int,
) -> None:
    """Improve `rows` in place by at most `steps` conjugate-gradient steps, preconditioned by D.

    `base` has a row for each of `rows`, or no rows if it is zero.
    """
    size = len(diagonal)
    inverse = np.float32(1) / diagonal
    x, gradient = np.empty(size, np.float32), np.empty(size, np.float32)
    direction, bent = np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(len(rows)):
        start, stop = indptr[row], indptr[row + 1]
        for k in range(size):
            x[k] = rows[row, k]
            gradient[k] = diagonal[k] * x[k]
        if len(base):
            for k in range(size):
                gradient[k] -= base[row, k]
        _add_products(start, stop, indices, curvature, pull, np.float32(1), table, x, gradient)
        error = np.float32(0)
        for k in range(size):
            direction[k] = gradient[k] * inverse[k]
            bent[k] = gradient[k]
            error += gradient[k] * direction[k]
        enough = error * _TOLERANCE + 1e-25
        for _ in range(steps):
            if error <= enough:
                break
            _add_products(
                start, stop, indices, curvature, pull, np.float32(0), table, direction, bent
            )
            bend = np.float32(0)
            for k in range(size):
                bend += direction[k] * bent[k]
            length, former, error = error / bend, error, np.float32(0)
            for k in range(size):
                x[k] -= length * direction[k]
                gradient[k] -= length * bent[k]
                error += gradient[k] * gradient[k] * inverse[k]
            kept = error / former
            for k in range(size):
                direction[k] = gradient[k] * inverse[k] + kept * direction[k]
                bent[k] = diagonal[k] * direction[k]
        for k in range(size):
            rows[row, k] = x[k]


def eigenbasis(shared: Array) -> tuple[Vector, Matrix]:
    """A positive definite matrix as its eigenvalues, and its eigenvectors in columns."""
    values, vectors = np.linalg.eigh(shared.astype(np.float64))
    floor = values[-1] * 1e-9  # rounding can leave the smallest at or below zero
    return np.maximum(values, floor).astype(np.float32), np.ascontiguousarray(vectors, np.float32)
