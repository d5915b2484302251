"""The two inner loops of the rating head's Gibbs sampler.

`sample_rows` draws users' or items' vectors given their ratings, and `sample_features` draws the
features' effects on those vectors' prior means. The model is an ordinal probit: a rating names the
interval, between two cutpoints, in which the product of two vectors plus Gaussian noise fell.

The caller supplies every random number, so each kernel is a plain function of its arguments.
Matrices are padded to a multiple of `LANES` columns.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from braid.arrays import CSRMatrix, Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.lanes import LANES, filled, load, sqrt, store, total
from braid.kernels.prefetch import prefetch

OVER_RELAXATION = 0.5
"""A row's new value is centred beyond its conditional mean, by this share of its old distance.

This is Adler's over-relaxation. It keeps the distribution and speeds up mixing.
"""
_FULL_STEP_DIMENSIONS = 2.5
"""A feature takes a shorter step once the data determines about this many dimensions of it."""
_PREFETCH_DISTANCE = 16  # entries

# Interpolating in tables is much quicker than erfc and its inverse.
_TABLE_INTERVALS = 2048
_CDF_LIMIT = np.float32(6)
_CDF_POINTS = np.linspace(-6, 6, _TABLE_INTERVALS + 1)
_CDF_TABLE = np.array([NormalDist().cdf(point) for point in _CDF_POINTS], np.float32)
_QUANTILE_POINTS = np.linspace(0, 1, _TABLE_INTERVALS + 1).clip(3e-5, 1 - 3e-5)
_QUANTILE_TABLE = np.array([NormalDist().inv_cdf(point) for point in _QUANTILE_POINTS], np.float32)

# The rows of the scratch matrix in which one row is drawn.
_GRADIENT = 0
_TO_MEAN = 1
_DEVIATION = 2
_STEP = 3


class RowSample(NamedTuple):
    """What one sweep yields for some users or items. Each array has a row for each of them."""

    rows: Matrix
    means: Matrix
    """The means of the conditional distributions that the rows were drawn from."""
    weights: Matrix
    weighted_targets: Matrix
    """With the others fixed, a value x has log-likelihood `weighted_target x - weight x² / 2`."""
    squared_residuals: Vector
    """The sum of the squares of each row's standardised noise."""


@kernel
def _interpolate(table: Vector, fraction: np.float32) -> np.float32:
    """Return the table's value at `fraction` of the way from its first entry to its last."""
    fraction = fraction if fraction > 0 else np.float32(0)  # NaN must never become an index.
    position = min(fraction, np.float32(1 - 1e-6)) * np.float32(_TABLE_INTERVALS)
    interval = np.uint32(position)
    left = table[interval]
    right = table[interval + np.uint32(1)]
    return np.float32(left + (position - np.float32(interval)) * (right - left))


@kernel
def truncated_normal(low: np.float32, high: np.float32, uniform: np.float32) -> np.float32:
    """Return the quantile `uniform` of a standard normal that is confined to `[low, high]`."""
    cdf_low = _interpolate(_CDF_TABLE, (low + _CDF_LIMIT) / (_CDF_LIMIT + _CDF_LIMIT))
    cdf_high = _interpolate(_CDF_TABLE, (high + _CDF_LIMIT) / (_CDF_LIMIT + _CDF_LIMIT))
    quantile = _interpolate(_QUANTILE_TABLE, cdf_low + uniform * (cdf_high - cdf_low))
    return min(max(quantile, low), high)


@kernel
def sample_rows(
    ratings: CSRMatrix,
    cutpoints: Vector,
    others: Matrix,
    other_scales: Vector,
    row_scales: Vector,
    prior_means: Matrix,
    prior_precision: Matrix,
    uniforms: Vector,
    normals: Matrix,
    sample: RowSample,
) -> None:
    """Redraw `sample.rows` in place, given the other side's vectors, and fill in the rest of it.

    `ratings.values` are levels: level `k` lies between `cutpoints[k]` and `cutpoints[k + 1]`.
    Multiplying a rating's noise by its row's scale and its column's makes it a standard normal.
    `uniforms` has a number for each rating, and `normals` one for each cell of the rows.
    """
    indptr, indices, levels = ratings
    rows, means, weights, weighted_targets, squared_residuals = sample
    width = rows.shape[1]
    max_ratings = np.max(indptr[1:] - indptr[:-1])
    precision = np.empty((width, width), np.float32)
    scratch = np.empty((4, width), np.float32)
    design = np.empty((max_ratings, width), np.float32)
    scores = np.empty(max_ratings, np.float32)
    residuals = np.empty(max_ratings, np.float32)

    for row in range(len(rows)):
        first = indptr[row]
        count = indptr[row + 1] - first

        # Gather the other side's vectors, scaled so that the noise has variance 1.
        for entry in range(count):
            other = indices[first + entry]
            product = filled(0)
            for lane in range(0, width, LANES):
                vector = load(others, other, lane) * (row_scales[row] * other_scales[other])
                store(design, entry, lane, vector)
                product += vector * load(rows, row, lane)
            scores[entry] = total(product)

        # Draw each rating's noise, given that the score plus the noise fell in its interval.
        for entry in range(count):
            scale = row_scales[row] * other_scales[indices[first + entry]]
            level = np.uint32(levels[first + entry])
            residuals[entry] = truncated_normal(
                cutpoints[level] * scale - scores[entry],
                cutpoints[level + np.uint32(1)] * scale - scores[entry],
                uniforms[first + entry - indptr[0]],
            )

        # The row's conditional is Gaussian. Find its precision, and its log's gradient at the row.
        _gram(design, count, precision)
        for axis in range(width):
            weights[row, axis] = precision[axis, axis]
            precision[axis, axis] += prior_precision[0, axis]
        for lane in range(0, width, LANES):
            to_prior = load(prior_means, row, lane) - load(rows, row, lane)
            gradient = to_prior * load(prior_precision, 0, lane)
            for entry in range(count):
                gradient += load(design, entry, lane) * residuals[entry]
            store(scratch, _GRADIENT, lane, gradient)

        # Draw the row.
        _solve(precision, scratch, normals, row)
        for lane in range(0, width, LANES):
            old = load(rows, row, lane)
            to_mean = load(scratch, _TO_MEAN, lane)
            deviation = load(scratch, _DEVIATION, lane)
            step = to_mean * (1 + OVER_RELAXATION) + deviation * np.sqrt(1 - OVER_RELAXATION**2)
            store(scratch, _STEP, lane, step)
            store(means, row, lane, old + to_mean)
            store(rows, row, lane, old + step)

        # Bring the residuals up to date with the step, and summarise them for the caller.
        squares = np.float32(0)
        for entry in range(count):
            product = filled(0)
            for lane in range(0, width, LANES):
                product += load(design, entry, lane) * load(scratch, _STEP, lane)
            residuals[entry] -= total(product)
            squares += residuals[entry] * residuals[entry]
        squared_residuals[row] = squares
        for lane in range(0, width, LANES):
            weighted_target = load(weights, row, lane) * load(rows, row, lane)
            for entry in range(count):
                weighted_target += load(design, entry, lane) * residuals[entry]
            store(weighted_targets, row, lane, weighted_target)


@kernel
def _gram(vectors: Matrix, count: int, gram: Matrix) -> None:
    """Fill `gram` with the Gram matrix of the first `count` vectors.

    Four sums are built at a time, so that they stay in registers and their latencies overlap.
    """
    for lane in range(0, len(gram), LANES):
        for axis in range(0, len(gram), 4):
            sum_0 = sum_1 = sum_2 = sum_3 = filled(0)
            for entry in range(count):
                vector = load(vectors, entry, lane)
                sum_0 += vector * vectors[entry, axis]
                sum_1 += vector * vectors[entry, axis + 1]
                sum_2 += vector * vectors[entry, axis + 2]
                sum_3 += vector * vectors[entry, axis + 3]
            store(gram, axis, lane, sum_0)
            store(gram, axis + 1, lane, sum_1)
            store(gram, axis + 2, lane, sum_2)
            store(gram, axis + 3, lane, sum_3)


@kernel
def _solve(precision: Matrix, scratch: Matrix, normals: Matrix, row: int) -> None:
    """Fill two rows of `scratch`, and overwrite `precision` and the gradient.

    `_TO_MEAN` becomes `precision⁻¹ gradient`. `_DEVIATION` becomes a draw with the covariance
    `precision⁻¹`, made from `normals[row]`.
    """
    width = len(precision)

    # Gaussian elimination makes the matrix upper triangular.
    for axis in range(width):
        inverse_pivot = np.float32(1) / precision[axis, axis]
        target = scratch[_GRADIENT, axis] * inverse_pivot
        scratch[_TO_MEAN, axis] = target
        for lane in range(0, width, LANES):
            pivot_row = load(precision, axis, lane)
            store(scratch, _GRADIENT, lane, load(scratch, _GRADIENT, lane) - pivot_row * target)
            unit_row = pivot_row * inverse_pivot
            for later in range(axis + 1, width):
                eliminated = load(precision, later, lane) - unit_row * precision[axis, later]
                store(precision, later, lane, eliminated)

    # Back substitution solves for both vectors at once.
    for axis in range(width - 1, -1, -1):
        known_mean = known_deviation = np.float32(0)
        for later in range(axis + 1, width):
            known_mean += precision[axis, later] * scratch[_TO_MEAN, later]
            known_deviation += precision[axis, later] * scratch[_DEVIATION, later]
        pivot = precision[axis, axis]
        scratch[_TO_MEAN, axis] -= known_mean / pivot
        scratch[_DEVIATION, axis] = (normals[row, axis] * np.sqrt(pivot) - known_deviation) / pivot


@kernel
def sample_features(
    by_feature: CSRMatrix,
    effects: Matrix,
    prior_precision: Matrix,
    full_step_mask: Matrix,
    weights: Matrix,
    residuals: Matrix,
    means: Matrix,
    normals: Matrix,
) -> Matrix:
    """Redraw each feature's `effects` in turn, in a separate weighted regression for each axis.

    `by_feature` lists the rows that have each feature. Those rows' weighted `residuals` and prior
    `means` are kept up to date. Axes that move at once can overshoot together, so a feature that
    the data determines on many takes a shorter step, except where `full_step_mask` is 1.

    Returns two rows of sums over the features: of the squared conditional means, and of the share
    of each effect that the data determines. Their ratio is MacKay's estimate of the variance.
    """
    indptr, indices, values = by_feature
    width = effects.shape[1]
    sums = np.zeros((2, width), np.float32)
    full_step_dimensions = _FULL_STEP_DIMENSIONS * LANES / width

    for lane in range(0, width, LANES):
        squared_means = determined = filled(0)
        for feature in range(len(effects)):
            entries = range(indptr[feature], indptr[feature + 1])

            # The effect's conditional is Gaussian.
            gradient = curvature = filled(0)
            for entry in entries:
                ahead = indices[min(entry + _PREFETCH_DISTANCE, len(indices) - 1)] * width + lane
                for table in (residuals, weights, means):
                    prefetch(table, ahead, ahead + LANES)

                row = indices[entry]
                value = values[entry]
                gradient += load(residuals, row, lane) * value
                curvature += load(weights, row, lane) * (value * value)
            old = load(effects, feature, lane)
            variance = 1 / (curvature + load(prior_precision, 0, lane))
            mean = (gradient + curvature * old) * variance
            squared_means += mean * mean
            determined += curvature * variance

            # A shorter step has less noise, by just so much that the distribution is kept.
            short_step = min(1, full_step_dimensions / (1 + total(curvature * variance)))
            step = short_step + (1 - short_step) * load(full_step_mask, 0, lane)
            deviation = sqrt(variance * step * (2 - step))
            change = (mean - old) * step + load(normals, feature, lane) * deviation
            store(effects, feature, lane, old + change)

            for entry in entries:
                row = indices[entry]
                shift = change * values[entry]
                residual = load(residuals, row, lane) - load(weights, row, lane) * shift
                store(residuals, row, lane, residual)
                store(means, row, lane, load(means, row, lane) + shift)

        store(sums, 0, lane, squared_means)
        store(sums, 1, lane, determined)
    return sums
