"""Reading items' rows from a table that has a live overlay.

An item's row is `trained[item]`, unless `slots[item]` is not -1; then it is `live[slots[item]]`.
"""

import numpy as np

from braid.arrays import Indices, Mask, Matrix, Vector
from braid.kernels.compile import kernel, step
from braid.kernels.heap import replace_worst
from braid.kernels.prefetch import prefetch


@step
def _prefetch_rows(trained: Matrix, slots: Indices, items: Indices) -> None:
    width = trained.shape[1]
    for item in items:
        if slots[item] < 0:
            prefetch(trained, item * width, (item + 1) * width)


@kernel
def gather_rows(trained: Matrix, live: Matrix, slots: Indices, items: Indices, out: Matrix) -> None:
    """Fill each row of `out` with an item's row. Pass a transposed `out` to fill its columns."""
    _prefetch_rows(trained, slots, items)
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
    _prefetch_rows(trained, slots, items)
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
    _prefetch_rows(trained, slots, items)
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


@kernel
def best_rows(rows: Matrix, items: Indices, query: Vector, eligible: Mask, count: int) -> Indices:
    """Return the `count` eligible items whose rows have the highest products with `query`."""
    best_items = np.full(count, -1, np.int32)
    best_products = np.full(count, -np.inf)
    for row, item in enumerate(items):
        if eligible[item]:
            product = np.float32(0)
            for column in range(len(query)):
                product += query[column] * rows[row, column]
            # The lower key wins a tie, so the order of the rows does not matter.
            untied = np.float64(product) - 1e-15 * item
            if untied > best_products[0]:
                replace_worst(best_products, best_items, untied, item)
    return best_items[best_items >= 0]
