"""Features from a user's timeline: their positive events, oldest first.

Events that share a time, as an order's do, are one step of the timeline.
"""

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix, Vector
from braid.kernels.accumulator import CHANNELS, Accumulator, add_row, clear, prefetch_rows
from braid.kernels.compile import kernel, step

_HOUR = 3600e6  # microseconds
_STEP_DECAYS = (0.5, 0.8, 0.95)
_RECENT_STEP_DECAY = 0.75

REPEAT_COLUMNS = 8
"""How many columns `summarise_repeats` gives each item."""
_COUNT = 0
_STEPS_AGO = 1
_STRENGTH = 2
_FIRST_TIME = 3
_LAST_TIME = 4
_DECAYED = 5


@step
def find(sorted_items: Indices, item: int) -> int:
    """Return the position of an item in a sorted array, or -1."""
    low = 0
    high = len(sorted_items)
    while low < high:
        middle = (low + high) // 2
        if sorted_items[middle] < item:
            low = middle + 1
        else:
            high = middle
    return low if low < len(sorted_items) and sorted_items[low] == item else -1


@kernel
def look_up(sorted_items: Indices, values: Vector, items: Indices, out: Vector) -> None:
    """Fill `out` with each item's value, or 0 if it is not among `sorted_items`."""
    for position, item in enumerate(items):
        found = find(sorted_items, item)
        out[position] = 0 if found < 0 else values[found]


@kernel
def step_weights(times: Array, max_steps: int) -> Matrix:
    """Return two weights for each event of the latest steps: of the last step, and of recency.

    Each column has length 1.
    """
    weights = np.zeros((len(times), CHANNELS), np.float32)
    steps_ago = 0
    first = len(times)
    last_step_size = 0
    squares = 0.0
    while first > 0:
        steps_ago += first < len(times) and times[first - 1] != times[first]
        if steps_ago == max_steps:
            break
        first -= 1
        weights[first, 0] = steps_ago == 0
        weights[first, 1] = _RECENT_STEP_DECAY**steps_ago
        last_step_size += steps_ago == 0
        squares += weights[first, 1] ** 2

    for position in range(first, len(times)):
        weights[position, 0] /= np.sqrt(last_step_size)
        weights[position, 1] /= np.sqrt(squares)
    return weights[first:]


@kernel
def sum_rows(table: CSRMatrix, history: Indices, weights: Matrix, sums: Accumulator) -> None:
    """Replace `sums` with the weighted rows of the history's items, of which each has several."""
    kinds = sums.sums.shape[1]
    prefetch_rows(table, history, kinds, kinds)
    clear(sums)
    size = 1
    for position, item in enumerate(history):
        if item < len(sums.entries):
            first = weights[position, 0]
            second = weights[position, 1]
            for kind in range(kinds):
                size = add_row(sums, size, table, item * kinds + kind, kind, first, second)
    sums.size[0] = size


@kernel
def read_sums(sums: Accumulator, items: Indices, out: Matrix) -> None:
    """Fill `out` with the signed roots of the items' sums: a row for each channel and kind."""
    kinds = sums.sums.shape[1]
    for position, item in enumerate(items):
        entry = sums.entries[item] if item < len(sums.entries) else 0
        for channel in range(CHANNELS):
            for kind in range(kinds):
                value = sums.sums[entry, kind, channel]
                out[channel * kinds + kind, position] = np.copysign(np.sqrt(abs(value)), value)


@kernel
def summarise_repeats(
    own_items: Indices, items: Indices, strengths: Vector, times: Array
) -> tuple[Array, int]:
    """Return a row for each of the sorted `own_items` of a timeline, and its number of steps."""
    rows = np.zeros((len(own_items), REPEAT_COLUMNS))
    decays = np.ones(len(_STEP_DECAYS))
    steps_ago = 0
    for position in range(len(items) - 1, -1, -1):
        time = times[position]
        if position + 1 < len(items) and time != times[position + 1]:
            steps_ago += 1
            for at in range(len(decays)):
                decays[at] *= _STEP_DECAYS[at]

        row = rows[find(own_items, items[position])]
        row[_STRENGTH] = max(row[_STRENGTH], strengths[position])
        if row[_COUNT] == 0:
            row[_STEPS_AGO] = steps_ago
            row[_LAST_TIME] = time
        elif row[_FIRST_TIME] == time:
            continue
        row[_COUNT] += 1
        row[_FIRST_TIME] = time
        for at in range(len(decays)):
            row[_DECAYED + at] += decays[at]
    return rows, steps_ago + (len(items) > 0)


@kernel
def repeat_features(
    own_items: Indices,
    rows: Array,
    step_count: int,
    moment: int,
    repeat_rates: Vector,
    items: Indices,
    out: Matrix,
) -> None:
    """Fill `out` in the order of the names in `braid.model.features.repeats`."""
    out[:] = 0
    for position, item in enumerate(items):
        repeat_rate = repeat_rates[min(item, len(repeat_rates) - 1)]
        out[0, position] = repeat_rate
        found = find(own_items, item)
        if found < 0:
            continue

        row = rows[found]
        hours_ago = max(moment - row[_LAST_TIME], 0) / _HOUR
        out[1, position] = 1
        out[2, position] = repeat_rate
        out[3, position] = np.log(row[_COUNT])
        out[4, position] = np.sqrt(row[_COUNT] / step_count)
        out[5, position] = row[_STEPS_AGO] == 0
        out[6, position] = np.log1p(row[_STEPS_AGO])
        out[7, position] = np.log1p(min(hours_ago, 1e4))
        out[8, position] = np.log1p(row[_STRENGTH])
        if row[_COUNT] > 1:
            usual_hours = (row[_LAST_TIME] - row[_FIRST_TIME]) / _HOUR / (row[_COUNT] - 1)
            out[9, position] = np.log1p(min(hours_ago / (usual_hours + 1), 20))
        for at in range(len(_STEP_DECAYS)):
            out[10 + at, position] = np.sqrt(row[_DECAYED + at])


@kernel
def positive_events(
    events: Array, order: Array, strengths: Vector, liked_items: Indices, max_count: int
) -> tuple[Indices, Indices, Array]:
    """Return the items, types and times of the last positive events on the sorted items.

    They are taken in the given `order`.
    """
    first = min(len(events), max_count)
    items = np.empty(first, np.int32)
    event_types = np.empty(first, np.int32)
    times = np.empty(first, np.int64)
    for place in range(len(order) - 1, -1, -1):
        event = events[order[place]]
        if first and strengths[event["type"]] > 0 and find(liked_items, event["item"]) >= 0:
            first -= 1
            items[first] = event["item"]
            event_types[first] = event["type"]
            times[first] = event["time"]
    return items[first:], event_types[first:], times[first:]


@kernel
def last_run_start(times: Array, max_gap: int) -> int:
    """Return where the last run of events starts, in which no gap is longer than `max_gap`."""
    start = max(len(times) - 1, 0)
    while start > 0 and times[start] - times[start - 1] <= max_gap:
        start -= 1
    return start
