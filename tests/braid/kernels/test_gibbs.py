import numpy as np
import pytest
from scipy import sparse
from scipy.stats import truncnorm

from braid.arrays import CSRMatrix
from braid.kernels.gibbs import (
    OVER_RELAXATION,
    RowSample,
    sample_features,
    sample_rows,
    truncated_normal,
)

CUTPOINTS = np.array([-1e4, -0.5, 0.7, 1e4], np.float32)


def quantile(low, high, share):
    return truncated_normal(*np.float32([low, high, share]))


@pytest.mark.parametrize(("low", "high"), [(-1e4, -1), (-0.3, 0.2), (0.5, 1e4), (-1e4, 1e4)])
def test_noise_has_the_quantiles_of_a_truncated_normal(low, high):
    shares = np.linspace(0.02, 0.98, 25)
    found = [quantile(low, high, share) for share in shares]
    assert found == pytest.approx(truncnorm.ppf(shares, low, high), abs=3e-3)


def test_noise_stays_in_an_interval_far_out_in_a_tail():
    assert 9 <= quantile(9, 9.5, 0.5) <= 9.5
    assert -21 <= quantile(-1e4, -20, 0.5) <= -20


@pytest.mark.parametrize("width", [16, 32])
def test_a_row_is_drawn_from_its_gaussian_conditional(width):
    random = np.random.default_rng(0)
    others = 0.3 * random.standard_normal((9, width), np.float32)
    old_rows, prior_means, normals = 0.3 * random.standard_normal((3, 2, width), np.float32)
    levels = random.integers(3, size=7)
    ratings = CSRMatrix.grouped(np.repeat([0, 1], [6, 1]), np.arange(7), levels, 2)
    other_scales = 0.5 + random.random(9, np.float32)
    row_scales = 0.5 + random.random(2, np.float32)
    prior_precision = 1 + random.random((1, width), np.float32)
    uniforms = random.random(7, np.float32)

    outputs = np.empty((3, 2, width), np.float32)
    sample = RowSample(old_rows.copy(), *outputs, np.empty(2, np.float32))
    sample_rows(
        ratings,
        CUTPOINTS,
        others,
        other_scales,
        row_scales,
        prior_means,
        prior_precision,
        uniforms,
        normals,
        sample,
    )

    for row, entries in enumerate([slice(0, 6), slice(6, 7)]):
        scales = row_scales[row] * other_scales[entries]
        design = others[entries] * scales[:, None].astype(np.float64)
        scores = design @ old_rows[row]
        low = CUTPOINTS[levels[entries]] * scales - scores
        high = CUTPOINTS[levels[entries] + 1] * scales - scores
        latent = scores + list(map(quantile, low, high, uniforms[entries]))

        precision = design.T @ design + np.diag(prior_precision[0])
        mean = np.linalg.solve(precision, design.T @ latent + prior_precision[0] * prior_means[row])
        deviation = np.linalg.solve(np.linalg.cholesky(precision).T, normals[row])
        new_row = mean + OVER_RELAXATION * (mean - old_rows[row])
        new_row += np.sqrt(1 - OVER_RELAXATION**2) * deviation

        residuals = latent - design @ new_row
        weights = (design**2).sum(axis=0)
        weighted_targets = weights * new_row + residuals @ design
        expected = RowSample(new_row, mean, weights, weighted_targets, residuals @ residuals)
        for found, wanted in zip(sample, expected, strict=True):
            assert found[row] == pytest.approx(wanted, abs=1e-4)


def test_features_are_drawn_from_the_posterior_of_a_weighted_regression():
    random = np.random.default_rng(0)
    design = random.standard_normal((12, 3)) * (random.random((12, 3)) < 0.6)
    weights = random.random((12, 16), np.float32)
    targets = random.standard_normal((12, 16), np.float32)
    by_feature = CSRMatrix.of(sparse.csr_array(design.T))
    precision = np.full((1, 16), 2, np.float32)
    full_steps = np.eye(1, 16, dtype=np.float32)

    effects = np.zeros((3, 16), np.float32)
    means = np.zeros_like(targets)
    residuals = weights * targets
    draws = []
    for normals in random.standard_normal((20_000, 3, 16), np.float32):
        sample_features(
            by_feature, effects, precision, full_steps, weights, residuals, means, normals
        )
        draws.append(effects[:, :2].copy())

    assert means == pytest.approx(design @ effects, abs=1e-3)
    for axis in (0, 1):  # The first takes full steps, and the second shortened ones.
        covariance = np.linalg.inv(design.T * weights[:, axis] @ design + 2 * np.eye(3))
        mean = covariance @ design.T @ (weights * targets)[:, axis]
        assert np.mean(draws, axis=0)[:, axis] == pytest.approx(mean, abs=0.04)
        assert np.cov(np.array(draws)[:, :, axis].T) == pytest.approx(covariance, abs=0.03)
