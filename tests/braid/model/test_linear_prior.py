import numpy as np
import pytest

from braid.arrays import CSRMatrix
from braid.model.priors.linear import Linear, Reading

TABLE = np.float32([[1, 0], [0, 10]])
ROWS = CSRMatrix.grouped(np.array([0, 0, 2, 2]), np.array([0, 1, 1, 7]), np.array([3, 4, 3, 4]), 3)


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        (Reading("tags"), [[0.6, 8], [0, 0], [0, 6]]),
        (Reading("ratings", exponent=1), [[0.5, 5], [0, 0], [0, 5]]),
        (Reading("tags", counted=True), [[np.log(3), 0], [0, 0], [np.log(3), 0]]),
    ],
)
def test_the_mean_sums_known_features_and_is_zero_without_any(reading, expected):
    mean = Linear((reading, reading), (TABLE, TABLE)).mean(lambda source: ROWS)
    assert mean == pytest.approx(2 * np.array(expected))
