"""The sequence model's forward pass, which training and serving share.

Matrices have a row for each event, and the widths of the weights are multiples of `LANES`.
"""

import numpy as np

from braid.arrays import Array, Indices, Mask, Matrix, Vector
from braid.kernels.compile import kernel, step
from braid.kernels.lanes import LANES, filled, load, store

GAP_BUCKETS = 16
"""The first event has bucket 0, and a gap of under a second has 1. Then each is 4 times as wide."""


@step
def fast_exp(value: np.float32) -> np.float32:
    """Return e to the power of `value`, to five digits, by steps that the compiler vectorises.

    The argument is held between -40 and 40, so that products of results are never denormal.
    """
    power = min(max(value, np.float32(-40)), np.float32(40)) * np.float32(1.442695041)
    whole = np.floor(power)
    part = power - whole
    series = np.float32(0.05201146) + part * np.float32(0.01353417)
    series = np.float32(0.24144275) + part * series
    series = np.float32(0.69300383) + part * series
    series = np.float32(1.0000026) + part * series
    exponent_bits = np.int32((np.int32(whole) + 127) << 23)
    return np.float32(series * exponent_bits.view(np.float32))


@kernel
def normalize(rows: Matrix, length: float, out: Matrix, norms: Vector) -> None:
    """Write each row, scaled to `length`, to `out`, and its former length to `norms`."""
    for row in range(len(rows)):
        squares = np.float32(1e-12)
        for column in range(rows.shape[1]):
            squares += rows[row, column] * rows[row, column]
        norms[row] = np.sqrt(squares)

        factor = np.float32(length) / norms[row]
        for column in range(rows.shape[1]):
            out[row, column] = rows[row, column] * factor


@kernel
def add_embeddings(table: Matrix, rows: Indices, out: Matrix) -> None:
    """Add `table[rows]` to `out`, skipping the rows that the table does not have."""
    for at in range(len(rows)):
        if 0 <= rows[at] < len(table):
            for column in range(0, out.shape[1], LANES):
                store(out, at, column, load(out, at, column) + load(table, rows[at], column))


@kernel
def gap_buckets(times: Array, starts: Mask, out: Indices) -> None:
    """Write the bucket of the time since each event's predecessor to `out`."""
    for event in range(len(times)):
        bucket = 0
        if not starts[event]:
            seconds = (float(times[event]) - float(times[event - 1])) / 1e6
            bucket = 1
            while seconds >= 1 and bucket < GAP_BUCKETS - 1:
                seconds /= 4
                bucket += 1
        out[event] = bucket


@kernel
def recur(gates: Matrix, gate_bias: Vector, values: Matrix, starts: Mask, states: Matrix) -> None:
    """Fill `states` with h = (1 - z) h + z v, from h = 0 at each start.

    `gates` holds logits on entry, and z, their sigmoid, on return.
    """
    for event in range(len(gates)):
        for column in range(gates.shape[1]):
            odds_against = fast_exp(-gates[event, column] - gate_bias[column])
            gates[event, column] = np.float32(1) / (np.float32(1) + odds_against)

        for column in range(0, gates.shape[1], LANES):
            state = filled(0) if starts[event] else load(states, event - 1, column)
            change = load(gates, event, column) * (load(values, event, column) - state)
            store(states, event, column, state + change)


@kernel
def rectify(hidden: Matrix, bias: Vector) -> None:
    """Add the bias to each row and set what is negative to 0, in place."""
    for event in range(len(hidden)):
        for column in range(hidden.shape[1]):
            hidden[event, column] = max(hidden[event, column] + bias[column], np.float32(0))


@kernel
def _add_product(left: Matrix, right: Matrix, out: Matrix) -> None:
    """Add `left @ right` to `out`. Unlike BLAS, this never starts threads under a request."""
    last = len(left) - 1
    for first in range(0, len(left), 4):
        # Four rows share each load from `right`. Past the end, the last row is repeated.
        second = min(first + 1, last)
        third = min(first + 2, last)
        fourth = min(first + 3, last)
        for column in range(0, right.shape[1], LANES):
            first_sum = load(out, first, column)
            second_sum = load(out, second, column)
            third_sum = load(out, third, column)
            fourth_sum = load(out, fourth, column)
            for inner in range(len(right)):
                weights = load(right, inner, column)
                first_sum += left[np.uint64(first), inner] * weights
                second_sum += left[np.uint64(second), inner] * weights
                third_sum += left[np.uint64(third), inner] * weights
                fourth_sum += left[np.uint64(fourth), inner] * weights
            store(out, first, column, first_sum)
            store(out, second, column, second_sum)
            store(out, third, column, third_sum)
            store(out, fourth, column, fourth_sum)


@kernel
def encode_history(
    vectors: Matrix,
    event_types: Indices,
    times: Array,
    scale: float,
    type_vectors: Array,
    gap_vectors: Array,
    gate_weights: Array,
    gate_bias: Array,
    value_weights: Array,
    state_weights: Array,
    hidden_weights: Array,
    hidden_bias: Array,
    output_weights: Array,
) -> Vector:
    """Return the query after one history, which must not be empty.

    The weights are those of `Encoder`, with a leading axis for the members of the ensemble. Each
    member reads its own columns of `vectors`, and fills the same columns of the query.
    """
    events = len(vectors)
    members, blocks, dimensions, state_width = gate_weights.shape
    length = np.sqrt(dimensions)
    starts = np.zeros(events, np.bool_)
    starts[0] = True
    gaps = np.empty(events, np.int32)
    gap_buckets(times, starts, gaps)

    query = np.empty((members, dimensions), np.float32)
    inputs = np.empty((events, dimensions), np.float32)
    norms = np.empty(events, np.float32)
    for member in range(members):
        for event in range(events):
            for column in range(0, dimensions, LANES):
                store(inputs, event, column, load(vectors, event, member * dimensions + column))
        stream = np.empty((events, dimensions), np.float32)
        normalize(inputs, 1.0, stream, norms)
        add_embeddings(type_vectors[member], event_types, stream)
        add_embeddings(gap_vectors[member], gaps, stream)

        for block in range(blocks):
            gates = np.zeros((events, state_width), np.float32)
            values = np.zeros((events, state_width), np.float32)
            states = np.empty((events, state_width), np.float32)
            normalize(stream, length, inputs, norms)
            _add_product(inputs, gate_weights[member, block], gates)
            _add_product(inputs, value_weights[member, block], values)
            recur(gates, gate_bias[member, block], values, starts, states)

            if block == blocks - 1:  # From here on, only the last event matters.
                stream = stream[-1:]
                states = states[-1:]
            _add_product(states, state_weights[member, block], stream)

            hidden = np.zeros((len(stream), hidden_bias.shape[2]), np.float32)
            normalize(stream, length, inputs, norms)
            _add_product(inputs[: len(stream)], hidden_weights[member, block], hidden)
            rectify(hidden, hidden_bias[member, block])
            _add_product(hidden, output_weights[member, block], stream)

        normalize(stream, scale / np.sqrt(members), query[member:], norms)
    return query.reshape(members * dimensions)
