from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln

from braid.kernels.papers.topics import sample_topics, tied_mixtures


@pytest.mark.parametrize("precision", [1e-6, 1.0, 100.0, 1e6])
def test_a_tied_mixture_is_on_the_simplex_and_no_shift_of_mass_improves_it(precision):
    random = np.random.default_rng(0)
    counts = (1e-2 + random.gamma(0.3, 20, (40, 7))).astype(np.float32)
    vectors = random.normal(0.1, 0.5, counts.shape).astype(np.float32)
    tied_mixtures(counts, vectors, precision, mixtures := np.empty_like(counts))
    assert mixtures.min() > 0
    assert mixtures.sum(axis=1) == pytest.approx(1, abs=1e-5)
    slopes = counts / mixtures - precision * (mixtures - vectors)
    assert np.all(np.ptp(slopes, axis=1) < 1e-5 * (counts.sum(axis=1) + precision))


def test_the_sampler_visits_assignments_as_often_as_lda_believes_them():
    indptr, texts, terms = np.array([0, 2, 4]), [0, 0, 1, 1], np.array([0, 1, 1, 1], np.int32)
    in_text, in_topic = 0.5, 0.25

    def tallied(rows, assigned, smoothing):
        tallies = np.full((2, 2), smoothing, np.float32)
        np.add.at(tallies, (rows, assigned), 1)
        return tallies

    def belief(assigned):
        tallies = tallied(terms, assigned, in_topic)
        topics = gammaln(tallies).sum() - gammaln(tallies.sum(axis=0)).sum()
        return np.exp(topics + gammaln(tallied(texts, assigned, in_text)).sum())

    beliefs = np.array([belief(assigned) for assigned in product((0, 1), repeat=4)])
    assigned, visits = np.zeros(4, np.int32), np.zeros((2, 2, 2, 2))
    tallies = tallied(terms, assigned, in_topic)
    totals = tallies.sum(axis=0)
    for uniforms in np.random.default_rng(0).random((40_000, 4), np.float32):
        sample_topics(indptr, terms, uniforms, np.float32(in_text), assigned, tallies, totals)
        visits[tuple(assigned)] += 1
    assert visits.ravel() / visits.sum() == pytest.approx(beliefs / beliefs.sum(), abs=0.01)
