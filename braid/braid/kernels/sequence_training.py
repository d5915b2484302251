"""The sequence model's loss, the derivatives of its forward kernels, and its sparse updates."""

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask, Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.lanes import LANES, filled, load, store, total
from braid.kernels.sequence import fast_exp

EXCLUDED = -1e4
"""The logit of a negative that does not count."""
MOMENT_DECAY = 0.99


@kernel
def assign_slots(keys: Indices, slot_of: Indices, members: Indices, slots: Indices) -> int:
    """Number the distinct keys in the order that they appear, and return how many there are.

    `members` receives the distinct keys, and `slots` each key's place among them. `slot_of` is
    scratch space with an element for every possible key; it may hold any numbers from 0 up.
    """
    count = 0
    for at in range(len(keys)):
        key = keys[at]
        if slot_of[key] >= count or members[slot_of[key]] != key:
            slot_of[key] = count
            members[count] = key
            count += 1
        slots[at] = slot_of[key]
    return count


@kernel
def exclude_seen(
    logits: Matrix, events: Array, first_events: Array, items: Indices, column_of: Indices
) -> None:
    """Exclude from each row the negatives among `items[first_events[row] : events[row] + 1]`.

    `column_of` has each item's column, or -1 if it is not a negative.
    """
    seen = np.empty(logits.shape[1], np.int32)
    last_seen_from = np.full(logits.shape[1], -1, np.int64)
    count = 0
    run = 0
    for row in range(len(logits)):
        unread = events[row]
        if row == 0 or events[row] != events[row - 1] + 1:
            unread = first_events[row]
            count = 0
            run = row
        for event in range(unread, events[row] + 1):
            column = column_of[items[event]]
            if column >= 0 and last_seen_from[column] != run:
                last_seen_from[column] = run
                seen[count] = column
                count += 1
        for at in range(count):
            logits[row, seen[at]] = EXCLUDED


@kernel
def softmax_gradient(
    logits: Matrix,
    offsets: Vector,
    queries: Matrix,
    vectors: Matrix,
    bias: Vector,
    targets: Indices,
    query_gradient: Matrix,
    vector_gradient: Matrix,
    bias_gradient: Vector,
) -> None:
    """Differentiate the cross-entropy of each row's target against the shared negatives.

    The negatives are the first rows of `vectors`. `logits` holds their products with the queries,
    to which `offsets` are added, and is replaced by its gradient. What flows through the targets
    and the biases is added to the three gradients.
    """
    negatives = logits.shape[1]
    for row in range(len(logits)):
        target = targets[row]
        if target < negatives:
            logits[row, target] = EXCLUDED
        target_logit = bias[target]
        for column in range(queries.shape[1]):
            target_logit += queries[row, column] * vectors[target, column]

        odds_against = np.float32(0)
        for column in range(negatives):
            logits[row, column] = fast_exp(logits[row, column] + offsets[column] - target_logit)
            odds_against += logits[row, column]
        probability = np.float32(1) / (np.float32(1) + odds_against)
        for column in range(negatives):
            logits[row, column] *= probability
            bias_gradient[column] += logits[row, column]

        error = probability - np.float32(1)
        bias_gradient[target] += error
        for column in range(0, queries.shape[1], LANES):
            store(query_gradient, row, column, error * load(vectors, target, column))
            added = error * load(queries, row, column)
            store(vector_gradient, target, column, load(vector_gradient, target, column) + added)


@kernel
def normalize_backward(
    gradient: Matrix, normalized: Matrix, norms: Vector, length: float, out: Matrix
) -> None:
    """Add to `out` the gradient of the rows that `normalize` was given."""
    for row in range(len(gradient)):
        products = filled(0)
        for column in range(0, gradient.shape[1], LANES):
            products += load(gradient, row, column) * load(normalized, row, column)
        radial = total(products) / np.float32(length * length)

        factor = np.float32(length) / norms[row]
        for column in range(0, gradient.shape[1], LANES):
            tangent = load(gradient, row, column) - radial * load(normalized, row, column)
            store(out, row, column, load(out, row, column) + factor * tangent)


@kernel
def recur_backward(
    gradient: Matrix, gates: Matrix, values: Matrix, states: Matrix, starts: Mask
) -> None:
    """Replace `gates` and `values` by the gradients of the gates' logits and of the values.

    `gradient` is that of the states, and is overwritten.
    """
    for event in range(len(gates) - 1, -1, -1):
        for column in range(0, gates.shape[1], LANES):
            gate = load(gates, event, column)
            written = load(gradient, event, column) * gate
            # (1 - z) (v - previous h) equals v - h.
            distance = load(values, event, column) - load(states, event, column)
            store(gates, event, column, written * distance)
            store(values, event, column, written)
            if not starts[event]:
                carried = load(gradient, event, column) - written
                store(gradient, event - 1, column, load(gradient, event - 1, column) + carried)


@kernel
def scatter_rows(gradient: Matrix, rows: Indices, out: Matrix) -> None:
    """Add each row of `gradient` to the row of `out` that `rows` names."""
    for at in range(len(rows)):
        row = rows[at]
        for column in range(0, out.shape[1], LANES):
            store(out, row, column, load(out, row, column) + load(gradient, at, column))


@kernel
def scatter_content(gradient: Matrix, content: CSRMatrix, out: Matrix) -> None:
    """Add the transpose of `content`, times `gradient`, to `out`."""
    for row in range(len(gradient)):
        for entry in range(content.indptr[row], content.indptr[row + 1]):
            term = content.indices[entry]
            weight = content.values[entry]
            for column in range(0, out.shape[1], LANES):
                added = weight * load(gradient, row, column)
                store(out, term, column, load(out, term, column) + added)


@kernel
def update_rows(
    table: Matrix, rows: Indices, gradient: Matrix, moments: Matrix, rate: float
) -> None:
    """Take a step of RMSProp on the given rows, each of which has one step size.

    A row of `moments` holds the running sum of squared gradients, and the sum of its weights.
    """
    for at in range(len(rows)):
        row = rows[at]
        squares = np.float32(0)
        for column in range(table.shape[1]):
            squares += gradient[at, column] * gradient[at, column]
        moments[row, 0] = MOMENT_DECAY * moments[row, 0] + squares / table.shape[1]
        moments[row, 1] = MOMENT_DECAY * moments[row, 1] + 1

        size = np.float32(rate / np.sqrt(moments[row, 0] / moments[row, 1] + 1e-6))
        for column in range(table.shape[1]):
            table[row, column] -= size * gradient[at, column]
