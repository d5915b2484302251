from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from braid.arrays import CSRMatrix
from braid.kernels.grouping import group_by
from braid.kernels.products import top_products
from braid.kernels.ranks import ranks_of
from braid.kernels.similarities import CONTENT_ROWS, CONTENT_SPACES
from braid.model.similarities import History, Similarities

ITEMS = 30
WIDTH = 12
HISTORY = History(
    items=np.int32([2, 5, 11, 30]),  # The last one arrived after training.
    weights=np.float32([[1, 0], [0.5, 0.2], [-0.3, 0.4], [2, 1]]),
)
ASKED = np.int32([0, 30, 7])


def scattered(random, *shape):
    return sparse.random_array(shape, density=0.3, rng=random, dtype="f4").toarray()


def rows(matrix):
    return CSRMatrix.of(sparse.csr_array(matrix))


@pytest.fixture
def world():
    """Dense tables for 31 items, and the same tables as the kernels read them."""
    random = np.random.default_rng(0)
    spaces = [scattered(random, ITEMS + 1, WIDTH) for _ in range(CONTENT_SPACES)]
    content_neighbours = scattered(random, ITEMS + 1, ITEMS)
    collaborative = [scattered(random, ITEMS, ITEMS) for _ in range(2)]

    shifted = [np.pad(space, ((0, 0), (at * WIDTH, 0))) for at, space in enumerate(spaces)]
    content = CSRMatrix.interleaved([rows(matrix) for matrix in (*shifted, content_neighbours)])
    reranking = SimpleNamespace(
        content=SimpleNamespace(
            rows=content.take(np.arange(CONTENT_ROWS * ITEMS)), offsets=[CONTENT_SPACES * WIDTH]
        ),
        collaborative=CSRMatrix.interleaved([rows(table) for table in collaborative]),
        statistics=SimpleNamespace(table=range(ITEMS)),
    )
    live_content = SimpleNamespace(
        new_terms={},
        rows=content.take(np.arange(CONTENT_ROWS * ITEMS, CONTENT_ROWS * (ITEMS + 1))),
        slots=SimpleNamespace(rows=np.int32([-1] * ITEMS + [0])),
    )

    # Each similarity of every item (row) to every history item (column).
    dense = [space @ space.T for space in spaces]
    dense.append(np.pad(content_neighbours, ((0, 0), (0, 1))))
    dense += [np.pad(table.T, (0, 1)) for table in collaborative]
    return spaces, np.array(dense)[:, :, HISTORY.items], Similarities(reranking, live_content)


def test_similarities_equal_dense_products_whatever_was_asked_before(world):
    spaces, dense, similarities = world
    similarities.to_history(History.of_items(np.int32([1, 2, 3])), ASKED)
    found = np.empty((2 * len(dense), len(ASKED)), np.float32)
    similarities.fill_roots(HISTORY, ASKED, found)

    expected = dense @ HISTORY.weights
    for at, space in enumerate(spaces):
        expected[at] /= np.linalg.norm(space[HISTORY.items].T @ HISTORY.weights, axis=0)
    expected = np.concatenate(expected[:, ASKED].transpose(2, 0, 1))
    np.testing.assert_allclose(found * np.abs(found), expected, atol=1e-5)


def test_the_best_eligible_neighbours_are_retrieved_once_each(world):
    _, dense, similarities = world
    support = (dense @ HISTORY.weights)[CONTENT_ROWS].sum(1)
    best, *next_best = np.argsort(-support)[:5]
    eligible = np.arange(ITEMS + 1) != best

    found = similarities.neighbours(HISTORY, eligible, 4)
    assert set(found[:4]) == set(next_best)
    assert len(set(found)) == len(found) == 12
    assert best not in found
    assert eligible.sum() == ITEMS


def test_top_products_are_the_largest_of_the_dense_product():
    random = np.random.default_rng(1)
    left = scattered(random, 20, 9)
    right = scattered(random, 9, 20)
    weights = random.random(20, "f4")

    found = top_products(rows(left), rows(right), np.arange(20, dtype="i4"), weights, 3)
    product = left @ right * weights * (1 - np.eye(20))
    expected = product * (product >= np.sort(product)[:, [-3]])
    np.testing.assert_allclose(found.csr(20).toarray(), expected, atol=1e-6)


def test_ranks_skip_what_was_seen():
    scores = np.float32([[9, 5, 4, 3, 2]])
    seen = CSRMatrix.ones([np.int32([0])])
    wanted = CSRMatrix.ones([np.int32([2, 4])])
    assert ranks_of(scores, seen, wanted).tolist() == [1, 3]


def test_grouping_is_a_stable_sort():
    owners = np.random.default_rng(0).integers(5, size=40, dtype="i4")
    starts, order = group_by(owners, 6)
    assert order.tolist() == owners.argsort(kind="stable").tolist()
    assert np.diff(starts).tolist() == np.bincount(owners, minlength=6).tolist()
