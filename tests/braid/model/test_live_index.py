import numpy as np
import pytest

from braid.model.index import Index
from braid.model.live_index import SCANNED_ROWS, LiveIndex


def clustered(count, seed):
    centres = np.random.default_rng(0).normal(size=(60, 32))
    random = np.random.default_rng(seed)
    vectors = centres[random.integers(60, size=count)] + random.normal(size=(count, 32)) / 2
    return vectors.astype(np.float32)


@pytest.fixture(scope="module")
def trained():
    vectors = clustered(5_000, seed=1)
    return Index.build(vectors, clustered_from=1_000), vectors


def live_index(trained, vectors):
    index = LiveIndex(*trained)
    index.put(np.arange(len(vectors), dtype=np.int32), vectors, len(vectors))
    return index


@pytest.mark.parametrize("count", [300, 20 * SCANNED_ROWS])
@pytest.mark.parametrize("share", [1, 0.05, 0.002])
def test_the_candidates_hold_the_exact_top_ten_under_any_filter(trained, count, share):
    vectors = clustered(count, seed=2)
    index = live_index(trained, vectors)
    keys = np.arange(count, dtype=np.int32)
    allowed = np.random.default_rng(3).random(count) < share

    for query in clustered(20, seed=4):
        found = index.top(keys, query, allowed, 26)
        assert allowed[found].all()
        assert len(set(found)) == len(found) == min(26, allowed.sum())
        exact = keys[allowed][np.argsort(vectors[allowed] @ -query)[:10]]
        assert np.isin(exact, found).all()


def test_what_is_found_does_not_depend_on_the_slots_or_on_removed_vectors(trained):
    count = 3 * SCANNED_ROWS
    vectors = clustered(count + 1, seed=2)
    vectors[:100] = vectors[0]  # These tie.
    allowed = np.ones(count + 1, bool)
    in_order = live_index(trained, vectors[:count])

    keys = np.random.default_rng(5).permutation(count + 1).astype(np.int32)
    shuffled = live_index(trained, vectors[keys])
    slot = int(keys.argmax())
    shuffled.remove(slot)
    keys[slot] = keys[-1]

    for query in vectors[::500]:
        expected = in_order.top(np.arange(count, dtype=np.int32), query, allowed, 30)
        assert set(shuffled.top(keys[:-1], query, allowed, 30)) == set(expected)
