import numpy as np
import pytest
from scipy import sparse

from braid.arrays import CSRMatrix
from braid.kernels.papers.bilinear import edge_dot_products, squared_error


def random_sparse(shape, random):
    matrix = sparse.random_array(shape, density=0.4, rng=random).toarray()
    matrix[0] = 0
    return matrix, CSRMatrix.of(sparse.csr_array(matrix))


@pytest.mark.parametrize("width", [16, 32])
def test_the_squared_error_and_its_gradients_equal_the_dense_ones(width):
    random = np.random.default_rng(0)
    targets, observed = random_sparse((6, 9), random)
    left = random.standard_normal((6, width), np.float32) / 4
    right = random.standard_normal((9, width), np.float32) / 4
    weights = random.random(len(observed.values), np.float32)

    left_gradient = np.ones_like(left)
    right_gradient = np.ones_like(right)
    entry_gradient = np.empty_like(weights)
    loss = squared_error(
        observed, weights, left, right, left_gradient, right_gradient, entry_gradient
    )

    errors = left @ right.T - targets
    weighted_errors = observed._replace(values=weights).csr(9).toarray() * errors
    assert loss == pytest.approx(np.sum(weighted_errors * errors), rel=1e-5)
    assert left_gradient == pytest.approx(1 + 2 * weighted_errors @ right, abs=1e-5)
    assert right_gradient == pytest.approx(1 + 2 * weighted_errors.T @ left, abs=1e-5)
    assert entry_gradient == pytest.approx(2 * weighted_errors[targets > 0], abs=1e-5)


def test_each_edge_gets_the_dot_product_of_its_ends_rows():
    random = np.random.default_rng(0)
    dense_rows, rows = random_sparse((6, 9), random)
    dense_edges, edges = random_sparse((6, 6), random)

    expected = (dense_rows @ dense_rows.T)[dense_edges > 0]
    assert edge_dot_products(edges, rows, 9) == pytest.approx(expected, abs=1e-5)
