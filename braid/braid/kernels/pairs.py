"""Reducing events to one row for each user and item, and reading such pairs."""

import numpy as np

from braid.arrays import Array, Matrix, Vector
from braid.changes import UNDATED
from braid.kernels.compile import kernel, step

_MAX_AMOUNT = 1e12
_MAX_INTEREST = 3  # One pair's amount counts at most so many usual ones, and at least the inverse.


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
def interest_of(
    pairs: Array, unit: float, rating_factors: Array, contrast: float, lowest: float
) -> Vector:
    """Return each pair's interest; see `feedback.Interest`. There may be no `rating_factors`."""
    interests = np.empty(len(pairs), np.float32)
    for position in range(len(pairs)):
        amount = pairs[position]["amount"]
        interest = min(max(amount / unit, 1 / _MAX_INTEREST), _MAX_INTEREST)
        if amount < 0:
            interest = max(amount, -_MAX_INTEREST)
        elif len(rating_factors):
            factor = rating_factors[position]
            interest *= 1 + contrast * (factor - 1) if factor > 0 else factor
        interests[position] = max(interest, lowest)
    return interests


@kernel
def time_range(pairs: Array) -> tuple[int, int]:
    """Return the first and the last of the pairs' times. Both are UNDATED if there are none."""
    first = pairs[0]["time"] if len(pairs) else UNDATED
    last = first
    for position in range(len(pairs)):
        first = min(first, pairs[position]["time"])
        last = max(last, pairs[position]["time"])
    return first, last


@kernel
def history_weights(interest: Vector, times: Array, half_life: float) -> Matrix:
    """Return two columns of length 1: the interest, and the same halved per so many later items.

    An undated item has 0 in the second.
    """
    weights = np.zeros((len(times), 2), np.float32)
    overall_square = 0.0
    recent_square = 0.0
    for position, time in enumerate(times):
        weights[position, 0] = interest[position]
        if time != UNDATED:
            later_count = 0
            for other in times:
                later_count += other > time
            weights[position, 1] = interest[position] * np.exp2(-later_count / half_life)
        overall_square += weights[position, 0] ** 2
        recent_square += weights[position, 1] ** 2

    for position in range(len(times)):
        weights[position, 0] /= np.sqrt(overall_square) + 1e-12
        weights[position, 1] /= np.sqrt(recent_square) + 1e-12
    return weights


@step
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
