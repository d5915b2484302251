"""Weighted ridge regression by conjugate gradients, one sparse row at a time.

Alternating least squares and fold-in both use it. Each row x minimises

    x'Dx - 2 base.x + sum_j [weight_j (x.f_j)^2 - 2 weighted_target_j (x.f_j)]

where D is diagonal and the f_j are the rows of `table` that the row's entries name. A squared error
w (t - x.f)^2 has the weight w and the weighted target w t. Where all rows share a dense matrix in
place of D, the caller makes it diagonal by rotating everything into its `eigenbasis`.
"""

import numpy as np

from braid.arrays import Array, Indices, Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.prefetch import prefetch

_RELATIVE_TOLERANCE = 1e-10
"""A row is solved once its squared residual falls by this factor, about the limit of float32."""
_ABSOLUTE_TOLERANCE = 1e-25
_MIN_RELATIVE_EIGENVALUE = 1e-9
_CACHED_FLOATS = 100_000
"""About so many numbers stay in a core's own cache."""
_PREFETCH_DISTANCE = 12  # entries


@kernel
def _add_entry_terms(
    start: int,
    stop: int,
    indices: Indices,
    weights: Vector,
    weighted_targets: Vector,
    target_scale: np.float32,
    table: Matrix,
    x: Vector,
    out: Vector,
) -> None:
    """Add `(weight_j f_j.x - target_scale weighted_target_j) f_j` to `out`, for some entries j.

    With a `target_scale` of 1 that is the entries' part of the gradient at `x`. With 0 it is their
    part of the Hessian times `x`. Four entries are taken at a time, to share the loads.
    """
    size = len(x)
    entry = start

    # A row's gradient comes first, and leaves its part of the table in the cache if that fits.
    needed_floats = table.size if target_scale else (stop - start) * size
    prefetch_stop = len(indices) if needed_floats > _CACHED_FLOATS else 0

    while entry + 4 <= stop:
        ahead = entry + _PREFETCH_DISTANCE
        for later in range(ahead, min(ahead + 4, prefetch_stop)):
            prefetch(table, indices[later] * size, (indices[later] + 1) * size)

        a, b, c, d = indices[entry], indices[entry + 1], indices[entry + 2], indices[entry + 3]
        dot_a = dot_b = dot_c = dot_d = np.float32(0)
        for k in range(size):
            dot_a += table[a, k] * x[k]
            dot_b += table[b, k] * x[k]
            dot_c += table[c, k] * x[k]
            dot_d += table[d, k] * x[k]

        error_a = dot_a * weights[entry] - target_scale * weighted_targets[entry]
        error_b = dot_b * weights[entry + 1] - target_scale * weighted_targets[entry + 1]
        error_c = dot_c * weights[entry + 2] - target_scale * weighted_targets[entry + 2]
        error_d = dot_d * weights[entry + 3] - target_scale * weighted_targets[entry + 3]
        for k in range(size):
            first_pair = error_a * table[a, k] + error_b * table[b, k]
            second_pair = error_c * table[c, k] + error_d * table[d, k]
            out[k] += first_pair + second_pair
        entry += 4

    for remaining in range(entry, stop):
        column = indices[remaining]
        dot = np.float32(0)
        for k in range(size):
            dot += table[column, k] * x[k]

        error = dot * weights[remaining] - target_scale * weighted_targets[remaining]
        for k in range(size):
            out[k] += error * table[column, k]


@kernel
def solve_rows(
    indptr: Array,
    indices: Indices,
    weights: Vector,
    weighted_targets: Vector,
    table: Matrix,
    diagonal: Vector,
    base: Matrix,
    rows: Matrix,
    steps: int,
) -> None:
    """Improve `rows` in place by at most `steps` conjugate-gradient steps, preconditioned by D.

    `base` has a row for each of `rows`, or no rows at all if it is zero.
    """
    size = len(diagonal)
    preconditioner = np.float32(1) / diagonal
    x = np.empty(size, np.float32)
    gradient = np.empty(size, np.float32)
    direction = np.empty(size, np.float32)
    product = np.empty(size, np.float32)  # The Hessian times the direction.

    for row in range(len(rows)):
        start = indptr[row]
        stop = indptr[row + 1]

        for k in range(size):
            x[k] = rows[row, k]
            gradient[k] = diagonal[k] * x[k]
        if len(base):
            for k in range(size):
                gradient[k] -= base[row, k]
        _add_entry_terms(
            start, stop, indices, weights, weighted_targets, np.float32(1), table, x, gradient
        )

        # Each step begins with `product` holding D times the direction.
        residual = np.float32(0)
        for k in range(size):
            direction[k] = gradient[k] * preconditioner[k]
            product[k] = gradient[k]
            residual += gradient[k] * direction[k]
        tolerance = residual * _RELATIVE_TOLERANCE + _ABSOLUTE_TOLERANCE

        for _ in range(steps):
            if residual <= tolerance:
                break

            _add_entry_terms(
                start,
                stop,
                indices,
                weights,
                weighted_targets,
                np.float32(0),
                table,
                direction,
                product,
            )
            curvature = np.float32(0)
            for k in range(size):
                curvature += direction[k] * product[k]
            step_length = residual / curvature

            previous_residual = residual
            residual = np.float32(0)
            for k in range(size):
                x[k] -= step_length * direction[k]
                gradient[k] -= step_length * product[k]
                residual += gradient[k] * gradient[k] * preconditioner[k]

            momentum = residual / previous_residual
            for k in range(size):
                direction[k] = gradient[k] * preconditioner[k] + momentum * direction[k]
                product[k] = diagonal[k] * direction[k]

        for k in range(size):
            rows[row, k] = x[k]


def eigenbasis(shared: Array) -> tuple[Vector, Matrix]:
    """Return a positive definite matrix's eigenvalues, and its eigenvectors as columns."""
    values, vectors = np.linalg.eigh(shared.astype(np.float64))
    # Rounding can leave the smallest at or below zero.
    values = np.maximum(values, values[-1] * _MIN_RELATIVE_EIGENVALUE)
    return values.astype(np.float32), np.ascontiguousarray(vectors, np.float32)
