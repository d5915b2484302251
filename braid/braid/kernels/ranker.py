"""The forward pass of the ranker's network."""

import numpy as np

from braid.arrays import Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.lanes import LANES, filled, load, store


@kernel
def network_scores(
    features: Matrix, linear: Vector, hidden: Matrix, bias: Vector, output: Vector
) -> Vector:
    """Return a score for each column of `features`, which has a row for each feature.

    Unlike a product by BLAS, an item's score does not depend on the other items in the batch.
    The number of hidden units is a multiple of `2 * LANES`.
    """
    item_count = features.shape[1]
    scores = np.empty(item_count, np.float32)
    units = np.empty((1, len(bias)), np.float32)

    for item in range(item_count):
        for first in range(0, len(bias), 2 * LANES):
            low_sums = filled(0)
            high_sums = filled(0)
            for feature in range(len(linear)):
                value = features[feature, item]
                low_sums += load(hidden, feature, first) * value
                high_sums += load(hidden, feature, first + LANES) * value
            store(units, 0, first, low_sums)
            store(units, 0, first + LANES, high_sums)

        score = np.float32(0)
        for unit in range(len(bias)):
            score += np.maximum(units[0, unit] + bias[unit], np.float32(0)) * output[unit]
        for feature in range(len(linear)):
            score += features[feature, item] * linear[feature]
        scores[item] = score
    return scores
