"""The Gibbs sampler's two loops: rows given their ratings, and features given the rows.

A rating is the interval, between two cutpoints, in which `row · other + noise` fell. The caller
supplies every random number, so a kernel is a plain function of its arguments.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from braid.arrays import CSRMatrix, Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.lanes import LANES, filled, load, sqrt, store, total

OVERSHOOT = 0.5
"""A row is drawn on the far side of its mean by this share (Adler's over-relaxation)."""
_BOLDNESS = 2.5

# Interpolating in tables is much quicker than erfc and its inverse.
_STEPS = 2048
_REACH = np.float32(6)
_CDF = np.array([NormalDist().cdf(x) for x in np.linspace(-6, 6, _STEPS + 1)], np.float32)
_QUANTILE = np.array(
    [NormalDist().inv_cdf(p) for p in np.linspace(0, 1, _STEPS + 1).clip(3e-5, 1 - 3e-5)],
    np.float32,
)


class Draw(NamedTuple):
    """What one sweep finds for some rows."""

    rows: Matrix
    means: Matrix
    """Of the conditionals that the rows were drawn from."""
    curvatures: Matrix
    pulls: Matrix
    """With the other axes held, axis x has the log-likelihood `pull x - curvature x² / 2`."""
    misfits: Vector
    """The sum of squares of each row's standardised noise."""


@kernel
def _look_up(table: Vector, share: np.float32) -> np.float32:
    share = share if share > 0 else np.float32(0)  # NaN too: it must never become an index
    place = min(share, np.float32(1 - 1e-6)) * np.float32(_STEPS)
    step = np.uint32(place)
    left, right = table[step], table[step + np.uint32(1)]
    return np.float32(left + (place - np.float32(step)) * (right - left))


@kernel
def truncated_normal(low: np.float32, high: np.float32, uniform: np.float32) -> np.float32:
    """That quantile of a standard normal which is confined to `[low, high]`."""
    below = _look_up(_CDF, (low + _REACH) / (_REACH + _REACH))
    above = _look_up(_CDF, (high + _REACH) / (_REACH + _REACH))
    return min(max(_look_up(_QUANTILE, below + uniform * (above - below)), low), high)


@kernel
def sample_rows(
    ratings: CSRMatrix,
    cutpoints: Vector,
    others: Matrix,
    other_sharpness: Vector,
    sharpness: Vector,
    prior_means: Matrix,
    prior_precision: Matrix,
    uniforms: Vector,
    normals: Matrix,
    draw: Draw,
) -> None:
    """Draw the noise in each rating, and then each of `draw.rows` anew; fill in the rest of `draw`.

    `ratings.values` are levels: level `k` lies between `cutpoints[k]` and `cutpoints[k + 1]`. A
    rating's noise has the deviation `1 / (sharpness * other_sharpness)`.
    """
    indptr, indices, levels = ratings
    rows, means, curvatures, pulls, misfits = draw
    width, longest = rows.shape[1], np.max(indptr[1:] - indptr[:-1])
    system, work = np.empty((width, width), np.float32), np.empty((4, width), np.float32)
    vectors, noise = np.empty((longest, width), np.float32), np.empty(longest, np.float32)
    for row in range(len(rows)):
        first, count = indptr[row], indptr[row + 1] - indptr[row]
        for entry in range(count):
            other = indices[first + entry]
            product = filled(0)
            for lane in range(0, width, LANES):
                vector = load(others, other, lane) * (sharpness[row] * other_sharpness[other])
                store(vectors, entry, lane, vector)
                product += vector * load(rows, row, lane)
            noise[entry] = total(product)
        for entry in range(count):
            sharp = sharpness[row] * other_sharpness[indices[first + entry]]
            level = np.uint32(levels[first + entry])
            noise[entry] = truncated_normal(
                cutpoints[level] * sharp - noise[entry],
                cutpoints[level + np.uint32(1)] * sharp - noise[entry],
                uniforms[first + entry - indptr[0]],
            )

        _gram(vectors, count, system)
        for axis in range(width):
            curvatures[row, axis] = system[axis, axis]
            system[axis, axis] += prior_precision[0, axis]
        for lane in range(0, width, LANES):
            offset = load(prior_means, row, lane) - load(rows, row, lane)
            slope = offset * load(prior_precision, 0, lane)
            for entry in range(count):
                slope += load(vectors, entry, lane) * noise[entry]
            store(work, 0, lane, slope)
        _solve(system, work, normals, row)
        for lane in range(0, width, LANES):
            old, to_mean = load(rows, row, lane), load(work, 1, lane)
            step = to_mean * (1 + OVERSHOOT) + load(work, 2, lane) * np.sqrt(1 - OVERSHOOT**2)
            store(work, 0, lane, step)
            store(means, row, lane, old + to_mean)
            store(rows, row, lane, old + step)

        misfit = np.float32(0)
        for entry in range(count):
            product = filled(0)
            for lane in range(0, width, LANES):
                product += load(vectors, entry, lane) * load(work, 0, lane)
            noise[entry] -= total(product)
            misfit += noise[entry] * noise[entry]
        misfits[row] = misfit
        for lane in range(0, width, LANES):
            pull = load(curvatures, row, lane) * load(rows, row, lane)
            for entry in range(count):
                pull += load(vectors, entry, lane) * noise[entry]
            store(pulls, row, lane, pull)


@kernel
def _gram(vectors: Matrix, count: int, gram: Matrix) -> None:
    """Of the first `count` vectors. Four sums at a time stay in registers and overlap."""
    for lane in range(0, len(gram), LANES):
        for axis in range(0, len(gram), 4):
            a = b = c = d = filled(0)
            for entry in range(count):
                vector = load(vectors, entry, lane)
                a += vector * vectors[entry, axis]
                b += vector * vectors[entry, axis + 1]
                c += vector * vectors[entry, axis + 2]
                d += vector * vectors[entry, axis + 3]
            store(gram, axis, lane, a)
            store(gram, axis + 1, lane, b)
            store(gram, axis + 2, lane, c)
            store(gram, axis + 3, lane, d)


@kernel
def _solve(system: Matrix, work: Matrix, normals: Matrix, row: int) -> None:
    """Put `system⁻¹ work[0]` in `work[1]`, and a draw of covariance `system⁻¹` in `work[2]`."""
    width = len(system)
    for axis in range(width):
        inverse = np.float32(1) / system[axis, axis]
        work[3, axis] = work[0, axis] * inverse
        for lane in range(0, width, LANES):
            pivot = load(system, axis, lane) * inverse
            store(work, 0, lane, load(work, 0, lane) - load(system, axis, lane) * work[3, axis])
            for later in range(axis + 1, width):
                store(system, later, lane, load(system, later, lane) - pivot * system[axis, later])
    for axis in range(width - 1, -1, -1):
        mean = draw = np.float32(0)
        for later in range(axis + 1, width):
            mean += system[axis, later] * work[1, later]
            draw += system[axis, later] * work[2, later]
        diagonal = system[axis, axis]
        work[1, axis] = work[3, axis] - mean / diagonal
        work[2, axis] = (normals[row, axis] * np.sqrt(diagonal) - draw) / diagonal


@kernel
def sample_features(
    holders: CSRMatrix,
    effects: Matrix,
    prior_precision: Matrix,
    exact: Matrix,
    weights: Matrix,
    residuals: Matrix,
    means: Matrix,
    normals: Matrix,
) -> Matrix:
    """Draw each feature's `effects` in turn, in one weighted regression for each axis.

    `holders` lists the rows that have each feature. The rows' weighted `residuals` and prior
    `means` are kept current. Axes that move at once can overshoot together, so a feature that the
    data pins down on many takes a shorter step, except on the axis that `exact` marks with 1.

    Returns two sums over the features: of the squared conditional means, and of the share of each
    effect that the data determines. Their ratio is MacKay's estimate of the effects' variance.
    """
    indptr, indices, values = holders
    evidence = np.zeros((2, effects.shape[1]), np.float32)
    boldness = _BOLDNESS * LANES / effects.shape[1]
    for lane in range(0, effects.shape[1], LANES):
        squares = determined = filled(0)
        for feature in range(len(effects)):
            entries = range(indptr[feature], indptr[feature + 1])
            slope = curvature = filled(0)
            for entry in entries:
                row, value = indices[entry], values[entry]
                slope += load(residuals, row, lane) * value
                curvature += load(weights, row, lane) * (value * value)
            old = load(effects, feature, lane)
            variance = 1 / (curvature + load(prior_precision, 0, lane))
            mean = (slope + curvature * old) * variance
            squares += mean * mean
            determined += curvature * variance
            stride = min(1, boldness / (1 + total(curvature * variance)))
            strides = stride + (1 - stride) * load(exact, 0, lane)
            spread = sqrt(variance * strides * (2 - strides))
            change = (mean - old) * strides + load(normals, feature, lane) * spread
            store(effects, feature, lane, old + change)
            for entry in entries:
                row, shift = indices[entry], change * values[entry]
                left = load(residuals, row, lane) - load(weights, row, lane) * shift
                store(residuals, row, lane, left)
                store(means, row, lane, load(means, row, lane) + shift)
        store(evidence, 0, lane, squares)
        store(evidence, 1, lane, determined)
    return evidence
