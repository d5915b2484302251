"""Reading items' rows from a table that has a live overlay.

An item's row is `trained[item]`, unless `slots[item]` is not -1; then it is `live[slots[item]]`.
"""

import numpy as np

from braid.arrays import Indices, Matrix, Vector
from braid.kernels.compile import kernel, step
from braid.kernels.prefetch import prefetch


@step
def prefetch_rows(trained: Matrix, slots: Indices, items: Indices) -> None:
    width = trained.shape[1]
    for item in items:
        if slots[item] < 0:
            prefetch(trained, item * width, (item + 1) * width)


@kernel
def gather_rows(trained: Matrix, live: Matrix, slots: Indices, items: Indices, out: Matrix) -> None:
    """Fill each row of `out` with an item's row. Pass a transposed `out` to fill its columns."""
    prefetch_rows(trained, slots, items)
    for position, item in enumerate(items):
        table = trained if slots[item] < 0 else live
        row = item if slots[item] < 0 else slots[item]
        for column in range(table.shape[1]):
            out[position, column] = table[row, column]


@kernel
def products_and_cosines(
    trained: Matrix, live: Matrix, slots: Indices, items: Indices, query: Vector, out: Matrix
) -> None:
    """Fill `out` with the signed roots of the items' products with `query`, and the cosines."""
    prefetch_rows(trained, slots, items)
    query_square = np.float32(0)
    for value in query:
        query_square += value * value

    for position, item in enumerate(items):
        table = trained if slots[item] < 0 else live
        row = item if slots[item] < 0 else slots[item]
        product = np.float32(0)
        square = np.float32(0)
        for column in range(len(query)):
            product += query[column] * table[row, column]
            square += table[row, column] * table[row, column]
        out[0, position] = np.copysign(np.sqrt(abs(product)), product)
        out[1, position] = product / np.sqrt(query_square * square + np.float32(1e-30))


@kernel
def direction_cosines(
    trained: Matrix,
    live: Matrix,
    slots: Indices,
    items: Indices,
    common: Vector,
    direction: Vector,
    out: Vector,
) -> None:
    """Fill `out` with the cosines of a unit vector and the rows less their part along `common`."""
    prefetch_rows(trained, slots, items)
    for position, item in enumerate(items):
        table = trained if slots[item] < 0 else live
        row = item if slots[item] < 0 else slots[item]
        shared = np.float32(0)
        for column in range(len(common)):
            shared += common[column] * table[row, column]

        product = np.float32(0)
        square = np.float32(0)
        for column in range(len(common)):
            own = table[row, column] - shared * common[column]
            product += own * direction[column]
            square += own * own
        out[position] = product / (np.sqrt(square) + np.float32(1e-12))


@kernel
def biased_products(
    trained: Matrix,
    live: Matrix,
    slots: Indices,
    items: Indices,
    query: Vector,
    biases: Vector,
    new_item_bias: float,
    out: Matrix,
) -> None:
    """Fill two rows of `out`: each item's product with `query` plus its bias, and the product."""
    prefetch_rows(trained, slots, items)
    for position, item in enumerate(items):
        table = trained if slots[item] < 0 else live
        row = item if slots[item] < 0 else slots[item]
        product = np.float32(0)
        for column in range(len(query)):
            product += query[column] * table[row, column]
        out[0, position] = product + (biases[item] if item < len(biases) else new_item_bias)
        out[1, position] = product


@kernel
def weighted_direction(
    trained: Matrix, live: Matrix, slots: Indices, items: Indices, weights: Vector
) -> Vector:
    """Return the weighted sum of the items' rows, each of which is first scaled to length 1."""
    total = np.zeros(trained.shape[1], np.float32)
    for position, item in enumerate(items):
        row = trained[item] if slots[item] < 0 else live[slots[item]]
        square = np.float32(1e-30)
        for value in row:
            square += value * value
        weight = weights[position] / np.sqrt(square)
        for column in range(len(row)):
            total[column] += weight * row[column]
    return total
