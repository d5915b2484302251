"""Reducing events to one row for each user and item."""

import numpy as np

from braid.arrays import Array, Vector
from braid.kernels.compile import kernel


@kernel
def combine(events: Array, strengths: Vector, out: Array) -> int:
    """Fill `out` with the pairs of sorted events (see `braid.feedback.PAIR`); return how many."""
    count = at = 0
    while at < len(events):
        user, item, time = events[at]["user"], events[at]["item"], events[at]["time"]
        interest, aversion, rating = 0.0, 0.0, np.nan
        while at < len(events) and events[at]["user"] == user and events[at]["item"] == item:
            event = events[at]
            at += 1
            strength, rated = strengths[event["type"]], not np.isnan(event["rating"])
            if strength != 0 or rated:
                time = event["time"]
            if rated:
                rating = event["rating"]
            interest += max(strength, 0.0) * np.float64(event["weight"])
            aversion = min(aversion, strength)
        if interest > 0 or aversion < 0 or not np.isnan(rating):
            pair = out[count]
            pair["user"], pair["item"], pair["time"], pair["rating"] = user, item, time, rating
            pair["amount"] = aversion if aversion < 0 else np.log2(1 + min(interest, 1e12))
            count += 1
    return count


@kernel
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state ^ value) * np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state >> np.uint64(29))


@kernel
def add_fingerprints(pairs: Array, rows: Array, out: Array) -> None:
    """Add a hash of each pair to `out` at its row. A sum does not depend on the order."""
    for at in range(len(pairs)):
        pair = pairs[at]
        state = _mix(np.uint64(pair["user"] + 1) << np.uint64(32), np.uint64(pair["item"]))
        state = _mix(state, np.uint64(np.float32(pair["amount"]).view(np.uint32)))
        state = _mix(state, np.uint64(np.float32(pair["rating"]).view(np.uint32)))
        out[rows[at]] += _mix(state, np.uint64(pair["time"]))
