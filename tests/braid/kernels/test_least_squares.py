import numpy as np
import pytest
from scipy import sparse

from braid.arrays import CSRMatrix
from braid.model.entries import EXACT, Entries
from braid.model.head import Term
from braid_trainer import als, executor

TERM = Term("interest", weight=(0.5, 2), weighted_target=(1, 3))


def random_problem(factors, rows=30, columns=40):
    """Return a dense matrix of values, its entries, a table and a base. The first row is empty."""
    random = np.random.default_rng(factors)
    matrix = sparse.random_array((rows, columns), density=0.2, rng=random).toarray()
    matrix[0] = 0
    entries = Entries.of(CSRMatrix.of(sparse.csr_array(matrix)), TERM)
    table = random.normal(size=(columns, factors)).astype(np.float32)
    base = random.normal(size=(rows, factors)).astype(np.float32)
    return matrix, entries, table, base


def normal_equations(matrix, table, shared, base):
    """Yield each row's matrix and right-hand side."""
    for values, row_base in zip(matrix, base, strict=True):
        weights = (values > 0) * (0.5 + 2 * values)
        weighted_targets = (values > 0) * (1 + 3 * values)
        yield shared + table.T * weights @ table, row_base + weighted_targets @ table


@pytest.mark.parametrize("factors", [1, 7, 70])
@pytest.mark.parametrize("dense", [False, True])
def test_rows_equal_a_dense_solve(factors, dense):
    matrix, entries, table, base = random_problem(factors)
    shared = np.eye(factors) + table.T @ table if dense else np.diag(np.arange(1.0, factors + 1))
    given = shared if dense else shared.diagonal()

    solved = als.solve(executor.SERIAL, entries, table, given, np.zeros_like(base), base, EXACT)

    expected = [np.linalg.solve(*each) for each in normal_equations(matrix, table, shared, base)]
    np.testing.assert_allclose(solved, expected, atol=5e-4)


def test_each_step_lowers_every_rows_objective():
    matrix, entries, table, base = random_problem(16)
    systems = list(normal_equations(matrix, table, np.eye(16), base))

    losses = []
    for steps in range(4):
        rows = als.solve(executor.SERIAL, entries, table, np.ones(16), -base, base, steps)
        losses.append([x @ a @ x - 2 * b @ x for x, (a, b) in zip(rows, systems, strict=True)])

    # The empty first row is solved by the first step.
    assert (np.diff(losses, axis=0)[:, 1:] < 0).all()


def test_the_number_of_threads_does_not_change_the_result():
    _, entries, table, base = random_problem(8, rows=4000, columns=100)
    assert len(executor.blocks(entries.indptr)) > 1

    results = []
    for count in (1, 3):
        with executor.threads(count) as pool:
            results.append(als.solve(pool, entries, table, als.gram(pool, base), base))
    np.testing.assert_array_equal(*results)


def test_joined_terms_point_into_the_stacked_tables():
    first = Entries.of(CSRMatrix.ones([np.int32([1]), np.int32([])]), TERM)
    second = Entries.of(CSRMatrix.ones([np.int32([0]), np.int32([0, 1])]), TERM)

    joined = Entries.joined([(first, 5), (second, 2)])

    assert joined.indptr.tolist() == [0, 2, 4]
    assert joined.indices.tolist() == [1, 5, 5, 6]
