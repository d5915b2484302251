import os
import subprocess
import sys

import numpy as np
import pytest

from braid.model.index import Index


def uneven_vectors(height, width, seed=0):
    """Return clustered vectors and queries, with uneven columns and norms and two biases."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(40, width))

    def draw(count):
        return centres[random.integers(40, size=count)] + random.normal(size=(count, width)) / 2

    scales = np.geomspace(1, 1000, width)
    vectors = draw(height) * random.lognormal(size=(height, 1)) * scales
    queries = draw(50) / scales

    vectors[:, 0] = 1
    queries[:, 0] = 500
    vectors[:, 1] = random.normal(30, 1, height)
    queries[:, 1] = 1
    return vectors.astype(np.float32), queries.astype(np.float32)


def recall_at_ten(index, vectors, queries, allowed):
    keys = np.flatnonzero(allowed)
    found = []
    for query in queries:
        candidates = index.top(query, allowed, 26)
        assert allowed[candidates].all()
        assert len(set(candidates)) == len(candidates) == min(26, len(keys))

        exact_top_ten = keys[np.argsort(vectors[keys] @ -query)[:10]]
        found += np.isin(exact_top_ten, candidates).tolist()
    return np.mean(found)


@pytest.mark.parametrize("width", [3, 10, 65, 256])
@pytest.mark.parametrize("share", [1, 0.1, 0.002])
def test_the_candidates_hold_the_exact_top_ten(width, share):
    vectors, queries = uneven_vectors(3000, width)
    allowed = np.random.default_rng(1).random(3000) < share
    assert recall_at_ten(Index.build(vectors), vectors, queries, allowed) == 1


@pytest.mark.parametrize("share", [1, 0.05, 0.001])
def test_clusters_keep_the_top_ten_and_fill_the_list_under_any_filter(share):
    vectors, queries = uneven_vectors(20_000, 24)
    vectors /= vectors.std(0) + (vectors.std(0) == 0)
    queries = vectors[:50].copy()
    index = Index.build(vectors, clustered_from=1000)
    allowed = np.random.default_rng(1).random(20_000) < share
    assert len(index.centres) > 100
    assert recall_at_ten(index, vectors, queries, allowed) >= 0.99


@pytest.mark.parametrize("height", [0, 1, 31, 32, 33])
@pytest.mark.parametrize("value", [0, 1])
def test_equal_vectors_and_a_longer_mask_give_every_row_once(height, value):
    index = Index.build(np.full((height, 4), value, np.float32))
    found = index.top(np.full(4, value, np.float32), np.ones(100, bool), 50)
    assert sorted(found) == list(range(height))


def test_equal_vectors_can_be_clustered():
    index = Index.build(np.ones((500, 4), np.float32), clustered_from=10)
    assert len(set(index.top(np.ones(4, np.float32), np.ones(500, bool), 50))) == 50


def test_a_short_mask_is_refused_before_the_kernel_reads_past_it():
    with pytest.raises(ValueError, match="does not fit"):
        Index.build(np.ones((5, 4), np.float32)).top(np.ones(4, np.float32), np.ones(4, bool), 1)


def test_the_scan_runs_on_a_processor_without_wide_vectors():
    program = """
import numpy as np
from braid.model.index import Index
vectors = np.random.default_rng(0).normal(size=(500, 33)).astype(np.float32)
found = Index.build(vectors).top(vectors[0], np.ones(500, bool), 26)
assert np.isin(np.argsort(vectors @ -vectors[0])[:10], found).all()
"""
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", program], env=os.environ | plain, check=True)
