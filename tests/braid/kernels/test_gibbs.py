import numpy as np
import pytest
from scipy import sparse
from scipy.stats import truncnorm

from braid.arrays import CSRMatrix
from braid.kernels.gibbs import OVERSHOOT, Draw, sample_features, sample_rows, truncated_normal

BOUNDS = np.array([-1e4, -0.5, 0.7, 1e4], np.float32)


@pytest.mark.parametrize(("low", "high"), [(-1e4, -1), (-0.3, 0.2), (0.5, 1e4), (-1e4, 1e4)])
def test_noise_has_the_quantiles_of_a_truncated_normal(low, high):
    shares = np.linspace(0.02, 0.98, 25)
    found = [truncated_normal(*np.float32([low, high, share])) for share in shares]
    assert found == pytest.approx(truncnorm.ppf(shares, low, high), abs=3e-3)


def test_noise_stays_in_an_interval_far_out_in_a_tail():
    assert 9 <= truncated_normal(*np.float32([9, 9.5, 0.5])) <= 9.5
    assert -21 <= truncated_normal(*np.float32([-1e4, -20, 0.5])) <= -20


@pytest.mark.parametrize("width", [16, 32])
def test_a_row_is_drawn_from_its_gaussian_conditional(width):
    random = np.random.default_rng(0)
    others, (old, prior, normals) = (
        np.float32(0.3) * random.standard_normal(shape, np.float32)
        for shape in ((9, width), (3, 2, width))
    )
    ratings = CSRMatrix.grouped(
        np.repeat([0, 1], [6, 1]), np.arange(7), random.integers(3, size=7), 2
    )
    theirs, own = (0.5 + random.random(size, np.float32) for size in (9, 2))
    precision, uniforms = 1 + random.random((1, width), np.float32), random.random(7, np.float32)
    draw = Draw(old.copy(), *np.empty((3, 2, width), np.float32), np.empty(2, np.float32))
    sample_rows(ratings, BOUNDS, others, theirs, own, prior, precision, uniforms, normals, draw)

    for row, entries in enumerate((slice(0, 6), slice(6, 7))):
        sharp, levels = own[row] * theirs[entries], ratings.values[entries].astype(int)
        table = others[entries] * sharp[:, None].astype(np.float64)
        scores = table @ old[row]
        low, high = BOUNDS[[levels, levels + 1]] * sharp - scores
        latent = scores + list(map(truncated_normal, *np.float32([low, high, uniforms[entries]])))
        system = table.T @ table + np.diag(precision[0])
        mean = np.linalg.solve(system, table.T @ latent + precision[0] * prior[row])
        noise = np.linalg.solve(np.linalg.cholesky(system).T, normals[row])
        new = mean + OVERSHOOT * (mean - old[row]) + np.sqrt(1 - OVERSHOOT**2) * noise
        left, curvatures = latent - table @ new, (table**2).sum(axis=0)
        expected = Draw(new, mean, curvatures, curvatures * new + left @ table, left @ left)
        for found, wanted in zip(draw, expected, strict=True):
            assert found[row] == pytest.approx(wanted, abs=1e-4)


def test_features_are_drawn_from_the_posterior_of_a_weighted_regression():
    random = np.random.default_rng(0)
    design = random.standard_normal((12, 3)) * (random.random((12, 3)) < 0.6)
    weights, targets = random.random((12, 16), np.float32), random.standard_normal((12, 16), "f4")
    holders, precision = CSRMatrix.of(sparse.csr_array(design.T)), np.full((1, 16), 2, np.float32)
    effects, means = np.zeros((3, 16), np.float32), np.zeros_like(targets)
    residuals, exact, draws = weights * targets, np.eye(1, 16, dtype=np.float32), []
    for normals in random.standard_normal((20_000, 3, 16), np.float32):
        sample_features(holders, effects, precision, exact, weights, residuals, means, normals)
        draws.append(effects[:, :2].copy())

    assert means == pytest.approx(design @ effects, abs=1e-3)
    for axis in (0, 1):  # with full steps, and with shortened ones
        covariance = np.linalg.inv(design.T * weights[:, axis] @ design + 2 * np.eye(3))
        mean = covariance @ design.T @ (weights * targets)[:, axis]
        assert np.mean(draws, axis=0)[:, axis] == pytest.approx(mean, abs=0.04)
        assert np.cov(np.array(draws)[:, :, axis].T) == pytest.approx(covariance, abs=0.03)
