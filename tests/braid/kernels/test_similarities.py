import numpy as np
import pytest
from scipy import sparse

from braid.arrays import CSRMatrix
from braid.kernels.products import top_products
from braid.kernels.ranks import ndcgs
from braid.kernels.similarities import DESCRIBED, SPACES, compare, compare_each

ITEMS, WIDTH = 30, 12
HISTORY = np.int32([2, 5, 11, 30])  # the last arrived after training


def scattered(random, *shape):
    return sparse.random_array(shape, density=0.3, rng=random, dtype="f4").toarray()


def rows(matrix):
    return CSRMatrix.of(sparse.csr_array(matrix))


@pytest.fixture
def world():
    """Dense matrices for 31 items, the same as the kernel takes them, and its scratch arrays."""
    random = np.random.default_rng(0)
    spaces = [scattered(random, ITEMS + 1, WIDTH) for _ in range(SPACES)]
    alike = scattered(random, ITEMS + 1, ITEMS)
    tables = [scattered(random, ITEMS, ITEMS) for _ in range(2)]
    shifted = [np.pad(space, ((0, 0), (at * WIDTH, 0))) for at, space in enumerate(spaces)]
    described = CSRMatrix.interleaved([rows(matrix) for matrix in (*shifted, alike)])
    slots = np.int32([-1] * ITEMS + [0])
    packed = (
        described.take(np.arange(DESCRIBED * ITEMS)),
        described.take(np.arange(DESCRIBED * ITEMS, DESCRIBED * (ITEMS + 1))),
        slots,
        CSRMatrix.interleaved([rows(table) for table in tables]),
    )
    # Each kind's similarity of every item (row) to every history item (column).
    dense = [space @ space.T for space in spaces]
    dense += [np.pad(alike, ((0, 0), (0, 1))), *(np.pad(table.T, (0, 1)) for table in tables)]
    scratch = np.zeros(SPACES * WIDTH, "i4"), np.zeros(ITEMS, "i4")
    return spaces, np.array(dense)[:, :, HISTORY], packed, scratch


def test_similarities_equal_dense_products_and_leave_no_trace(world):
    spaces, dense, packed, scratch = world
    weights = np.float32([[1, 0], [0.5, 0.2], [-0.3, 0.4], [2, 1]])
    asked, allowed = np.int32([0, 30, 7]), np.ones(ITEMS + 1, bool)
    allowed[9], favourites = False, np.int32([9, 7, 3])
    items, found = compare(packed, HISTORY, weights, asked, favourites, allowed, 4, *scratch)
    expected = dense @ weights
    for at, space in enumerate(spaces):
        expected[at] /= np.linalg.norm(space[HISTORY].T @ weights, axis=0)
    np.testing.assert_allclose(found, expected.transpose(1, 0, 2)[items], atol=1e-5)
    assert not any(array.any() for array in scratch)

    support = np.where(np.isin(np.arange(ITEMS + 1), [*asked, 9, 3]), 0, expected[DESCRIBED].sum(1))
    assert items[:4].tolist() == [0, 30, 7, 3]
    assert set(items[4:8]) == set(np.argsort(-support)[:4])
    assert len(set(items)) == len(items)
    assert 9 not in items


def test_each_history_items_part_equals_the_dense_matrices(world):
    spaces, dense, packed, scratch = world
    dense[:SPACES] /= np.linalg.norm(spaces, axis=2)[:, None, HISTORY] + 1e-9
    items = np.int32([0, 30, 7])
    found = compare_each(packed, HISTORY, items, *scratch)
    np.testing.assert_allclose(found, dense.transpose(1, 2, 0)[items], atol=1e-5)
    assert not any(array.any() for array in scratch)


def test_top_products_are_the_largest_of_the_dense_product():
    random = np.random.default_rng(1)
    left, right, weights = (
        scattered(random, 20, 9),
        scattered(random, 9, 20),
        random.random(20, "f4"),
    )
    found = top_products(rows(left), rows(right), np.arange(20, dtype="i4"), weights, 3)
    product = left @ right * weights * (1 - np.eye(20))
    expected = product * (product >= np.sort(product)[:, [-3]])
    np.testing.assert_allclose(found.csr(20).toarray(), expected, atol=1e-6)


def test_ndcg_skips_what_was_seen():
    scores = np.float32([[9, 5, 4, 3, 2]])
    seen, wanted = CSRMatrix.ones([np.int32([0])]), CSRMatrix.ones([np.int32([2, 4])])
    expected = (1 / np.log2(3)) / (1 + 1 / np.log2(3))  # second place; the other is fourth
    assert ndcgs(scores, seen, wanted, 3)[0] == pytest.approx(expected)
