"""Reducing events to one row for each user and item."""

import numpy as np

from braid.arrays import Array, Vector
from braid.kernels.compile import kernel

_MAX_AMOUNT = 1e12


@kernel
def combine(events: Array, strengths: Vector, out: Array) -> int:
    """Fill `out` with the pairs of sorted events, and return how many there are.

    A negative event decides a pair, until a later event is stronger: so a purchase outweighs an
    earlier return, but a view does not.
    """
    pair_count = 0
    position = 0
    while position < len(events):
        first = events[position]
        time = first["time"]
        amount = 0.0
        rating = np.nan
        aversion = 0.0
        aversion_time = time

        while position < len(events):
            event = events[position]
            if event["user"] != first["user"] or event["item"] != first["item"]:
                break
            position += 1

            strength = strengths[event["type"]]
            is_rated = not np.isnan(event["rating"])
            if strength != 0 or is_rated:
                time = event["time"]
            if is_rated:
                rating = event["rating"]

            amount += max(strength, 0.0) * np.float64(event["weight"])
            if strength < 0:
                aversion = min(aversion, strength)
                aversion_time = event["time"]
            elif strength > -aversion and event["time"] > aversion_time:
                aversion = 0.0

        if amount > 0 or aversion < 0 or not np.isnan(rating):
            pair = out[pair_count]
            pair["user"] = first["user"]
            pair["item"] = first["item"]
            pair["time"] = time
            pair["rating"] = rating
            pair["amount"] = aversion if aversion < 0 else np.log2(1 + min(amount, _MAX_AMOUNT))
            pair_count += 1
    return pair_count


@kernel
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state ^ value) * np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state >> np.uint64(29))


@kernel
def add_fingerprints(pairs: Array, rows: Array, out: Array) -> None:
    """Add a hash of each pair to its row of `out`. Being a sum, it does not depend on the order."""
    for position in range(len(pairs)):
        pair = pairs[position]
        state = _mix(np.uint64(pair["user"] + 1) << np.uint64(32), np.uint64(pair["item"]))
        state = _mix(state, np.uint64(np.float32(pair["amount"]).view(np.uint32)))
        state = _mix(state, np.uint64(np.float32(pair["rating"]).view(np.uint32)))
        out[rows[position]] += _mix(state, np.uint64(pair["time"]))
