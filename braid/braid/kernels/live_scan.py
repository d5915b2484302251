"""The scan for the best of the rows that were solved since training.

Unlike the rows in `braid.kernels.scan`, these come and go, so they lie in no order. Each is int8,
with a scale and a cluster of its own.
"""

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Indices, Mask, Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.heap import descending_order, found_keys, replace_worst
from braid.kernels.prefetch import prefetch
from braid.kernels.scan import MAX_CODE, Codes, quantise_query

_PREFETCH_DISTANCE = 10  # rows
_TIE_STEP = 2.0**-51  # A float64 can hold it, and a key times it is below a float32's precision.


@kernel
def encode_rows(
    vectors: Matrix,
    slots: Indices,
    mean: Vector,
    centroids: Matrix,
    codes: Codes,
    scales: Vector,
    clusters: Indices,
) -> None:
    """Store each vector's codes and scale at its slot, and the cluster that it points to most."""
    for position, slot in enumerate(slots):
        largest = np.float32(1e-30)
        for column in range(len(mean)):
            largest = max(largest, abs(vectors[position, column]))
        scales[slot] = largest / MAX_CODE
        for column in range(len(mean)):
            codes[slot, column] = np.rint(vectors[position, column] / largest * MAX_CODE)

        best_product = np.float32(-np.inf)
        for cluster in range(len(centroids)):
            product = np.float32(0)
            for column in range(len(mean)):
                product += (vectors[position, column] - mean[column]) * centroids[cluster, column]
            if product > best_product:
                best_product = product
                clusters[slot] = cluster


@kernel
def scan_rows(
    codes: Codes,
    scales: Vector,
    starts: NDArray[np.int64],
    slots: Indices,
    centres: Matrix,
    keys: Indices,
    query: Vector,
    allowed: Mask,
    count: int,
    enough: int,
) -> Indices:
    """Return the keys of about the `count` best allowed rows, unordered.

    `slots` has each cluster's rows from its entry in `starts`. The clusters whose centres suit the
    query best come first, and the scan ends with the one that brings it to `enough` allowed rows.
    """
    width = codes.shape[1]
    clusters = np.arange(len(centres), dtype=np.int32)
    if len(slots) > enough:
        products = np.empty(len(centres), np.float32)
        for cluster in range(len(centres)):
            total = np.float32(0)
            for column in range(width):
                total += centres[cluster, column] * query[column]
            products[cluster] = total
        clusters = descending_order(products)

    query_codes, _ = quantise_query(query, width)
    best_keys = np.full(count, -1, np.int32)
    best_scores = np.full(count, -np.inf)
    scanned_count = 0
    for probed in clusters:
        for position in range(starts[probed], starts[probed + 1]):
            ahead = slots[min(position + _PREFETCH_DISTANCE, len(slots) - 1)]
            prefetch(codes, ahead * width, (ahead + 1) * width)
            slot = slots[position]
            if not allowed[keys[slot]]:
                continue

            scanned_count += 1
            product = np.int32(0)
            for column in range(width):
                term = np.int32(codes[slot, column]) * np.int32(query_codes[column])
                product = np.int32(product + np.int32(term))

            # The lower key wins a tie, so the order of the rows does not matter.
            score = np.float64(np.float32(product) * scales[slot])
            score -= (abs(score) + 1e-30) * (keys[slot] * _TIE_STEP)
            if score > best_scores[0]:
                replace_worst(best_scores, best_keys, score, keys[slot])
        if scanned_count >= enough:
            break
    return found_keys(best_keys)
