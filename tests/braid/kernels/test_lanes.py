import numba
import numpy as np
import pytest

from braid.kernels.lanes import LANES, filled, load, sqrt, store, total


@numba.njit
def use_every_operation(a, b, out):
    value = filled(1) + load(a, 1, LANES) * load(b, 0, 0) / 4
    value -= 2 * sqrt(load(b, 1, 0))
    store(out, 0, LANES, value)
    return total(value)


def test_lanes_compute_as_numpy_does_and_touch_nothing_else():
    a, b = np.random.default_rng(0).random((2, 2, 2 * LANES), np.float32)
    expected = np.zeros_like(a)
    expected[0, LANES:] = 1 + a[1, LANES:] * b[0, :LANES] / 4 - 2 * np.sqrt(b[1, :LANES])

    out = np.zeros_like(a)
    assert use_every_operation(a, b, out) == pytest.approx(expected.sum(), abs=1e-5)
    assert out == pytest.approx(expected, abs=1e-6)


def test_a_matrix_of_another_type_is_refused_and_not_misread():
    with pytest.raises(TypeError, match="float32"):
        numba.njit(lambda matrix: total(load(matrix, 0, 0)))(np.zeros((1, LANES)))
