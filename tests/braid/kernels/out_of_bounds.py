"""Proof that bounds checks are on. Only `test_bounds_checks.py` runs this file."""

import numba
import numpy as np
import pytest

from braid.kernels.lanes import LANES, load, total
from braid.kernels.row_sums import add_rows


@numba.njit
def sum_of_vector(matrix, row, column):
    return total(load(matrix, row, column))


def test_a_cached_kernel_refuses_an_index_past_the_end():
    indptr = np.array([0, 2])
    indices = np.zeros(2, np.int32)[:1]
    table = np.ones((1, 1), np.float32)
    with pytest.raises(IndexError):
        add_rows(indptr, indices, np.ones(2, np.float32), table, np.zeros_like(table))


@pytest.mark.parametrize(("row", "column"), [(2, 0), (0, 1), (1, -1)])
def test_a_vector_must_lie_within_one_row_of_its_matrix(row, column):
    matrix = np.ones((3, LANES), np.float32)[:2]
    assert sum_of_vector(matrix, 1, 0) == LANES
    with pytest.raises(IndexError):
        sum_of_vector(matrix, row, column)
