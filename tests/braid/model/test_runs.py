import numpy as np
import pytest

from braid.model.runs import Runs


@pytest.mark.parametrize("dtype", [np.bool_, np.int64, np.float32])
@pytest.mark.parametrize("row_shape", [(), (3,), (2, 4)])
def test_runs_expand_to_the_array_that_they_came_from(dtype, row_shape):
    random = np.random.default_rng(0)
    rows = random.integers(2, size=(40, *row_shape)).astype(dtype)
    array = rows.repeat(random.integers(1, 200, size=40), axis=0)

    runs = Runs.of(array)
    assert len(runs.rows) <= 40
    np.testing.assert_array_equal(runs.expanded(), array, strict=True)
    assert runs.expanded().flags.writeable  # or numba would compile each kernel again


def test_an_array_with_few_repeats_stays_plain():
    assert Runs.of(np.arange(10_000)) is None
