import numpy as np
import pytest
from scipy.stats import norm

from braid.model.outputs import Ordinal

ORDINAL = Ordinal(np.float32([1, 2, 5]), np.float32([1.5, 3.5]), np.float32([-1, 0.5]), 1.5)


def test_the_expected_rating_is_the_mean_of_simulated_ratings():
    scores, variances = np.float32([-2, 0, 1]), np.float32([0, 0.5, 2])
    latent = np.random.default_rng(0).normal(scores, np.sqrt(1.5 + variances), (200_000, 3))
    simulated = np.select([latent < -1, latent < 0.5], [1, 2], 5).mean(axis=0)
    assert ORDINAL.expected(scores, variances) == pytest.approx(simulated, abs=0.01)


@pytest.mark.parametrize(
    ("rating", "low", "high"), [(1, -np.inf, -1), (3, -1, 0.5), (9, 0.5, np.inf)]
)
def test_a_newton_step_has_the_likelihoods_slope_and_curvature(rating, low, high):
    scores, step = np.float32([-3, 0, 0.4, 2]), 1e-3
    before, here, after = (
        np.log(norm.cdf(high, at, 1.5**0.5) - norm.cdf(low, at, 1.5**0.5))
        for at in (scores.astype(np.float64) + shift for shift in (-step, 0, step))
    )
    curvature, pull = ORDINAL.linearise(scores, np.full(4, rating, np.float32))
    assert pull - curvature * scores == pytest.approx((after - before) / (2 * step), abs=1e-4)
    assert curvature == pytest.approx((2 * here - before - after) / step**2, abs=1e-4)


def test_a_rating_far_from_its_score_pulls_towards_its_interval():
    curvature, pull = ORDINAL.linearise(np.float32([60, -60]), np.float32([2, 2]))
    assert pull / curvature == pytest.approx([0.5, -1], abs=0.1)
