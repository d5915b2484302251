from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.special import gammaln

from braid.arrays import CSRMatrix
from braid.kernels.papers.topics import (
    expected_counts,
    infer_mixtures,
    sample_topics,
    tied_mixtures,
)


def test_inferred_mixtures_are_a_fixed_point_of_their_expected_counts():
    random = np.random.default_rng(0)
    words = random.poisson(1, (5, 8)) * (np.arange(5) > 0)[:, None]
    counts = CSRMatrix.of(sparse.csr_array(words))
    table = np.ascontiguousarray(random.dirichlet(np.ones(8), 3).T, np.float32)

    mixtures = np.empty((5, 3), np.float32)
    infer_mixtures(*counts, table, np.float32(0.5), 200, mixtures)
    found = np.empty_like(mixtures)
    expected_counts(*counts, table, mixtures, found)

    expected = mixtures * (words / (mixtures @ table.T) @ table)
    assert found == pytest.approx(expected, abs=1e-5)
    smoothed = expected + 0.5
    assert mixtures == pytest.approx(smoothed / smoothed.sum(axis=1, keepdims=True), abs=1e-5)


@pytest.mark.parametrize("precision", [1e-6, 1.0, 100.0, 1e6])
def test_a_tied_mixture_is_the_maximum_on_the_simplex(precision):
    random = np.random.default_rng(0)
    counts = (1e-2 + random.gamma(0.3, 20, (40, 7))).astype(np.float32)
    vectors = random.normal(0.1, 0.5, counts.shape).astype(np.float32)

    mixtures = np.empty_like(counts)
    tied_mixtures(counts, vectors, precision, mixtures)

    assert mixtures.min() > 0
    assert mixtures.sum(axis=1) == pytest.approx(1, abs=1e-5)
    # At the maximum, the gradient is the same for every topic.
    gradients = counts / mixtures - precision * (mixtures - vectors)
    assert np.all(np.ptp(gradients, axis=1) < 1e-5 * (counts.sum(axis=1) + precision))


def test_the_sampler_visits_assignments_in_proportion_to_their_posterior():
    indptr = np.array([0, 2, 4])
    texts = [0, 0, 1, 1]
    terms = np.array([0, 1, 1, 1], np.int32)
    text_smoothing = np.float32(0.5)
    term_smoothing = 0.25

    def count(rows, assignments, smoothing):
        counts = np.full((2, 2), smoothing, np.float32)
        np.add.at(counts, (rows, assignments), 1)
        return counts

    def joint_probability(assignments):
        term_counts = count(terms, assignments, term_smoothing)
        log_topics = gammaln(term_counts).sum() - gammaln(term_counts.sum(axis=0)).sum()
        log_texts = gammaln(count(texts, assignments, text_smoothing)).sum()
        return np.exp(log_topics + log_texts)

    assignments = np.zeros(4, np.int32)
    term_counts = count(terms, assignments, term_smoothing)
    totals = term_counts.sum(axis=0)
    visits = np.zeros((2, 2, 2, 2))
    for uniforms in np.random.default_rng(0).random((40_000, 4), np.float32):
        sample_topics(indptr, terms, uniforms, text_smoothing, assignments, term_counts, totals)
        visits[tuple(assignments)] += 1

    joint = np.array([joint_probability(each) for each in product((0, 1), repeat=4)])
    assert visits.ravel() / visits.sum() == pytest.approx(joint / joint.sum(), abs=0.01)
