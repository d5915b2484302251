import numpy as np
import pytest
from scipy.stats import norm

from braid.model.outputs import Ordinal

ORDINAL = Ordinal(
    levels=np.float32([1, 2, 5]),
    tops=np.float32([1.5, 3.5]),
    cutpoints=np.float32([-1, 0.5]),
    noise=1.5,
)


def test_the_expected_rating_is_the_mean_of_simulated_ratings():
    scores = np.float32([-2, 0, 1])
    variances = np.float32([0, 0.5, 2])
    latent = np.random.default_rng(0).normal(scores, np.sqrt(1.5 + variances), (200_000, 3))
    simulated = np.select([latent < -1, latent < 0.5], [1, 2], 5).mean(axis=0)
    assert ORDINAL.expected(scores, variances) == pytest.approx(simulated, abs=0.01)


@pytest.mark.parametrize(
    ("rating", "low", "high"), [(1, -np.inf, -1), (3, -1, 0.5), (9, 0.5, np.inf)]
)
def test_a_newton_step_has_the_likelihoods_first_and_second_derivatives(rating, low, high):
    scores = np.float32([-3, 0, 0.4, 2])
    step = 1e-3

    def log_likelihood(shift):
        latent = norm(scores.astype(np.float64) + shift, ORDINAL.noise**0.5)
        return np.log(latent.cdf(high) - latent.cdf(low))

    before, here, after = map(log_likelihood, (-step, 0, step))
    weights, weighted_targets = ORDINAL.linearise(scores, np.full(4, rating, np.float32))
    assert weighted_targets - weights * scores == pytest.approx(
        (after - before) / (2 * step), abs=1e-4
    )
    assert weights == pytest.approx((2 * here - before - after) / step**2, abs=1e-4)


def test_a_rating_far_from_its_score_has_its_target_at_the_nearer_end_of_its_interval():
    weights, weighted_targets = ORDINAL.linearise(np.float32([60, -60]), np.float32([2, 2]))
    assert weighted_targets / weights == pytest.approx([0.5, -1], abs=0.1)
