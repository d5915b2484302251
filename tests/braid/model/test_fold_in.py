import numpy as np
import pytest

from braid.arrays import CSRMatrix
from braid.model.fold_in import Solver
from braid.model.head import PINNED, Side, Term

RANDOM = np.random.default_rng(0)
OTHER, WORDS = (RANDOM.normal(size=(6, 3)).astype("f4") for _ in range(2))
SOURCES = {
    "ratings": CSRMatrix(np.array([0, 2, 2]), np.int32([1, 4]), np.float32([3, -1])),
    "text": CSRMatrix(np.array([0, 2, 2]), np.int32([2, 99]), np.float32([0.5, 1])),
}
KEYS = np.int32([-1, -1])


def side(precision, **more):
    ratings = Term("ratings", (2, 0), (0, 2), column_weights=np.float32([1, 3, 2]), damping=1)
    terms = (ratings, Term("text", (0, 4), (1, 4), WORDS))
    return Side(OTHER[:0], np.float32(precision), terms, np.float32([0.5, 0, 1]), **more)


@pytest.mark.parametrize("feedback", [True, False])
def test_rows_minimise_the_documented_objective(feedback):
    gram = WORDS.T @ WORDS
    crowd = OTHER.T @ OTHER
    items = side([1, 2, 3], gram=gram, feedback_gram=crowd)
    solved = Solver(items, None, feedback).solve(SOURCES.get, KEYS, OTHER.__getitem__)

    shared = np.diag([1, 2, 3]) + gram + crowd * feedback
    base = np.array([0.5, 0, 3])
    matrix = shared + 2 * np.outer(WORDS[2], WORDS[2])
    goal = base + 3 * WORDS[2]
    if feedback:  # column 4 has the mean weight, and two entries halve both
        for column, weight, rating in ((1, 3, 3), (4, 2, -1)):
            matrix = matrix + weight * np.outer(OTHER[column], OTHER[column])
            goal = goal + weight * rating * OTHER[column]
    expected = [np.linalg.solve(matrix, goal), np.linalg.solve(shared, base)]
    np.testing.assert_allclose(solved, expected, atol=1e-4)


def test_a_pinned_dimension_stays_at_its_prior():
    solved = Solver(side([1, 1, PINNED]), None).solve(SOURCES.get, KEYS, OTHER.__getitem__)
    np.testing.assert_allclose(solved[:, 2], 1, atol=1e-6)
