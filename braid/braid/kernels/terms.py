"""The weights that a term of a head gives to the entries of a source; see `braid.model.head`."""

import numpy as np

from braid.arrays import Array, Indices, Vector
from braid.kernels.compile import kernel, step


@step
def _weight_or_default(weights: Vector, index: int, default: float) -> np.float32:
    return np.float32(weights[index] if 0 <= index < len(weights) else default)


@kernel
def entry_factors(
    indptr: Array,
    columns: Indices,
    rows: Indices,
    damping: float,
    column_weights: Vector,
    default_column_weight: float,
    row_weights: Vector,
    default_row_weight: float,
) -> Vector:
    """Return the product of each entry's column weight, row weight and damping."""
    factors = np.empty(len(columns), np.float32)
    for position, row in enumerate(rows):
        start = indptr[position]
        stop = indptr[position + 1]
        row_factor = np.float32(max(stop - start, 1) ** -damping)
        row_factor *= _weight_or_default(row_weights, row, default_row_weight)
        for at in range(start, stop):
            column_factor = _weight_or_default(column_weights, columns[at], default_column_weight)
            factors[at] = row_factor * column_factor
    return factors


@kernel
def weigh_values(values: Vector, coefficients: Vector) -> Array:
    """Return two rows: each value's weight, and its weighted target."""
    base_weight, weight_per_value, base_target, target_per_value = coefficients
    weighed = np.empty((2, len(values)), np.float32)
    for at, value in enumerate(values):
        weighed[0, at] = base_weight + weight_per_value * abs(value)
        weighed[1, at] = base_target * np.float32(value > 0) + target_per_value * value
    return weighed
