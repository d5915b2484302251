"""The blend's network, and the inputs that it reads."""

import numpy as np

from braid.arrays import Array, Indices, Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.lanes import LANES, filled, load, store
from braid.kernels.prefetch import prefetch
from braid.kernels.similarities import SIMILARITIES


@kernel
def assemble(
    user: Vector,
    items: Indices,
    slots: Indices,
    vector_tables: tuple[Matrix, Matrix],
    signal_tables: tuple[Matrix, Matrix],
    similarities: Array,
    context: Vector,
) -> Matrix:
    """The network's inputs, in the order of `braid.model.blend.INPUTS`.

    An item's rows are in the first tables, unless it has a slot in the second.
    """
    personal, width = 2 + 2 * SIMILARITIES, signal_tables[0].shape[1]
    out = np.empty((len(items), personal + width + len(context)), np.float32)
    for item in items:
        if slots[item] < 0:
            prefetch(signal_tables[0], item * width, (item + 1) * width)
            prefetch(vector_tables[0], item * len(user), (item + 1) * len(user))
    length = np.float32(0)
    for k in range(len(user)):
        length += user[k] * user[k]
    for at, item in enumerate(items):
        table, row = (0, item) if slots[item] < 0 else (1, slots[item])
        vectors, signals = vector_tables[table], signal_tables[table]
        product = square = np.float32(0)
        for k in range(len(user)):
            product += user[k] * vectors[row, k]
            square += vectors[row, k] * vectors[row, k]
        out[at, 0] = np.copysign(np.sqrt(abs(product)), product)
        out[at, 1] = product / np.sqrt(length * square + np.float32(1e-30))
        for kind in range(SIMILARITIES):
            for channel in range(2):
                value = similarities[at, kind, channel]
                out[at, 2 + channel * SIMILARITIES + kind] = np.copysign(np.sqrt(abs(value)), value)
        for k in range(width):
            out[at, personal + k] = signals[row, k]
        for k in range(len(context)):
            out[at, personal + width + k] = context[k]
    return out


@kernel
def rerank(inputs: Matrix, linear: Vector, hidden: Matrix, bias: Vector, output: Vector) -> Vector:
    """The network's score for each row. Unlike BLAS's, it does not depend on the other rows."""
    scores, units = np.empty(len(inputs), np.float32), np.empty((1, len(bias)), np.float32)
    for row in range(len(inputs)):
        for first in range(0, len(bias), LANES):
            sums = filled(0)
            for at in range(len(linear)):
                sums += load(hidden, at, first) * inputs[row, at]
            store(units, 0, first, sums)
        score = np.float32(0)
        for unit in range(len(bias)):
            score += np.maximum(units[0, unit] + bias[unit], np.float32(0)) * output[unit]
        for at in range(len(linear)):
            score += inputs[row, at] * linear[at]
        scores[row] = score
    return scores
