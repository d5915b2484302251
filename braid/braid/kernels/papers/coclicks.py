"""Counting co-clicks; see `braid.model.papers.coclicks`."""

import numpy as np

from braid.arrays import Array, Indices, Vector
from braid.kernels.compile import kernel

_CLICK = 2**32  # a click's mass is shared out in whole numbers, whose sum ignores their order


@kernel
def _add_companions(
    history: Indices, key: int, most: int, mass: Array, met: Indices, count: int
) -> int:
    """Share one click among a history's other items; `met[:count]` lists those with mass."""
    stride = max(1, (len(history) + most - 1) // most)
    companions = history[key % stride :: stride]
    others = 0
    for item in companions:
        others += item != key
    share = _CLICK // max(others, 1)
    for item in companions:
        if item != key:
            if mass[item] == 0:
                met[count] = item
                count += 1
            mass[item] += share
    return count


@kernel
def _make_room(
    worth: float, item: int, worths: Array, items: Indices, values: Vector, at: int
) -> int:
    """Shift the worse of `at` sorted entries down and return the gap. Lower keys win ties."""
    while at and (worths[at - 1], item) < (worth, items[at - 1]):
        if at < len(worths):
            worths[at], items[at], values[at] = worths[at - 1], items[at - 1], values[at - 1]
        at -= 1
    return at


@kernel
def fill_ppmi(
    rater_starts: Array,
    raters: Indices,
    history_starts: Array,
    histories: Indices,
    keys: Indices,
    clicks: Indices,
    most_companions: int,
    most_contexts: int,
    indptr: Array,
    indices: Indices,
    values: Vector,
) -> None:
    mass, met = np.zeros(len(clicks), np.int64), np.empty(len(clicks), np.int32)
    all_clicks, worths = float(clicks.sum()), np.empty(most_contexts)
    for row, key in enumerate(keys):
        count = total = 0
        for user in raters[rater_starts[row] : rater_starts[row + 1]]:
            history = histories[history_starts[user] : history_starts[user + 1]]
            count = _add_companions(history, key, most_companions, mass, met, count)
        for item in met[:count]:
            total += mass[item]
        start = indptr[row]
        kept = 0
        for item in met[:count]:
            share, mass[item] = mass[item] / total, 0
            information = np.log(share * all_clicks / clicks[item]) if clicks[item] else 0.0
            if information > 1e-6:
                at = _make_room(
                    share * information, item, worths, indices[start:], values[start:], kept
                )
                if at < most_contexts:
                    worths[at], indices[start + at] = share * information, item
                    values[start + at] = information
                    kept = min(kept + 1, most_contexts)
        indptr[row + 1] = start + kept
