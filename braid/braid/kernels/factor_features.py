"""Comparing items' factors with a user's band by band, and with each item of a history.

The first three arguments of each kernel are a table with a live overlay; see `item_rows`. Each
column of `out` is filled with the features of one of `items`.
"""

import numpy as np

from braid.arrays import Indices, Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.item_rows import prefetch_rows

BAND_ENDS = (8, 32, 96)
_STRONG_FACTORS = 32
_ROWS_AT_ONCE = 4
_TINY = np.float32(1e-30)


@kernel
def compare_in_bands(
    trained: Matrix, live: Matrix, slots: Indices, items: Indices, user: Vector, out: Matrix
) -> None:
    """Give the signed roots of the products up to each band's end, and the weak factors' cosine."""
    prefetch_rows(trained, slots, items)
    weak_user = user[_STRONG_FACTORS:]
    user_square = np.float32(0)
    for column in range(len(weak_user)):
        user_square += weak_user[column] * weak_user[column]

    for position, item in enumerate(items):
        row = trained[item] if slots[item] < 0 else live[slots[item]]
        for band, end in enumerate(BAND_ENDS):
            product = np.float32(0)
            for column in range(min(end, len(user))):
                product += row[column] * user[column]
            out[band, position] = np.copysign(np.sqrt(abs(product)), product)

        weak = row[_STRONG_FACTORS:]
        product = square = np.float32(0)
        for column in range(len(weak)):
            product += weak[column] * weak_user[column]
            square += weak[column] * weak[column]
        out[len(BAND_ENDS), position] = product / np.sqrt(square * user_square + _TINY)


@kernel
def compare_with_history(
    trained: Matrix,
    live: Matrix,
    slots: Indices,
    items: Indices,
    history: Indices,
    weights: Matrix,
    strengths: Vector,
    out: Matrix,
) -> None:
    """Give four measures of an item's cosines with the history's items.

    They are: the largest, the root of the weighted sum of the fourth powers of the positive ones,
    the cosine with the mean direction, and that with the mean vector after each factor is divided
    by the root of its strength.
    """
    prefetch_rows(trained, slots, history)
    width = len(strengths)
    padded_length = -(-len(history) // _ROWS_AT_ONCE) * _ROWS_AT_ONCE
    directions = np.zeros((padded_length, width), np.float32)
    mean_direction = np.zeros(width, np.float32)
    mean = np.zeros(width, np.float32)
    for at, item in enumerate(history):
        row = trained[item] if slots[item] < 0 else live[slots[item]]
        square = _TINY
        for column in range(width):
            square += row[column] * row[column]
        scale = np.float32(1) / np.sqrt(square)
        weight = weights[at, 0]
        for column in range(width):
            directions[at, column] = scale * row[column]
            mean_direction[column] += weight * scale * row[column]
            mean[column] += weight * row[column]

    inverse_strengths = np.empty(width, np.float32)
    direction_square = whitened_mean_square = np.float32(0)
    for column in range(width):
        inverse_strengths[column] = np.float32(1) / strengths[column]
        direction_square += mean_direction[column] * mean_direction[column]
        whitened_mean_square += mean[column] * mean[column] * inverse_strengths[column]

    products = np.empty(padded_length, np.float32)
    for position, item in enumerate(items):
        row = trained[item] if slots[item] < 0 else live[slots[item]]
        square = whitened_square = whitened_product = np.float32(0)
        for column in range(width):
            whitened = row[column] * inverse_strengths[column]
            square += row[column] * row[column]
            whitened_square += whitened * row[column]
            whitened_product += whitened * mean[column]
        scale = np.float32(1) / np.sqrt(square + _TINY)

        # Several rows at a time share the loads.
        for at in range(0, padded_length, _ROWS_AT_ONCE):
            first = second = third = fourth = np.float32(0)
            for column in range(width):
                first += directions[at, column] * row[column]
                second += directions[at + 1, column] * row[column]
                third += directions[at + 2, column] * row[column]
                fourth += directions[at + 3, column] * row[column]
            products[at] = first
            products[at + 1] = second
            products[at + 2] = third
            products[at + 3] = fourth

        largest = powers = total = np.float32(0)
        for at in range(len(history)):
            cosine = products[at] * scale
            positive = max(cosine, np.float32(0))
            largest = max(largest, positive)
            powers += weights[at, 0] * (positive * positive) * (positive * positive)
            total += weights[at, 0] * cosine

        out[0, position] = largest
        out[1, position] = np.sqrt(max(powers, np.float32(0)))
        out[2, position] = total / np.sqrt(direction_square + _TINY)
        whitened_squares = whitened_square * whitened_mean_square
        out[3, position] = whitened_product / np.sqrt(whitened_squares + _TINY)
