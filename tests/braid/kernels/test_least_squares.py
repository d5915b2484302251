import numpy as np
import pytest
from scipy import sparse

from braid.arrays import CSRMatrix
from braid.model.entries import EXACT, Entries
from braid.model.head import Term
from braid_trainer import als, executor

TERM = Term("interest", (0.5, 2), (1, 3))


def problem(size, rows=30, columns=40):
    random = np.random.default_rng(size)
    matrix = sparse.random_array((rows, columns), density=0.2, rng=random).toarray()
    matrix[0] = 0
    table, base = (random.normal(size=(n, size)).astype("f4") for n in (columns, rows))
    return matrix, Entries.of(CSRMatrix.of(sparse.csr_array(matrix)), TERM), table, base


def equations(matrix, table, shared, base):
    for values, own in zip(matrix, base, strict=True):
        curvature, pull = (values > 0) * (0.5 + 2 * values), (values > 0) * (1 + 3 * values)
        yield shared + table.T * curvature @ table, own + pull @ table


@pytest.mark.parametrize("size", [1, 7, 70])
@pytest.mark.parametrize("dense", [False, True])
def test_rows_equal_a_dense_solve(size, dense):
    matrix, entries, table, base = problem(size)
    shared = np.eye(size) + table.T @ table if dense else np.diag(np.arange(1.0, size + 1))
    given = shared if dense else shared.diagonal()
    solved = als.solve(executor.SERIAL, entries, table, given, 0 * base, base, EXACT)
    expected = [np.linalg.solve(*each) for each in equations(matrix, table, shared, base)]
    np.testing.assert_allclose(solved, expected, atol=5e-4)


def test_each_step_lowers_every_rows_objective():
    matrix, entries, table, base = problem(16)
    systems, losses = list(equations(matrix, table, np.eye(16), base)), []
    for steps in range(4):
        rows = als.solve(executor.SERIAL, entries, table, np.ones(16), -base, base, steps)
        losses.append([x @ a @ x - 2 * b @ x for x, (a, b) in zip(rows, systems, strict=True)])
    assert (np.diff(losses, axis=0)[:, 1:] < 0).all()


def test_threads_change_no_bit():
    _, entries, table, base = problem(8, rows=4000, columns=100)
    assert len(executor.blocks(entries.indptr)) > 1
    found = []
    for count in (1, 3):
        with executor.threads(count) as pool:
            found.append(als.solve(pool, entries, table, als.gram(pool, base), base))
    np.testing.assert_array_equal(*found)


def test_joined_terms_point_into_the_stacked_tables():
    first = Entries.of(CSRMatrix.ones([np.int32([1]), np.int32([])]), TERM)
    second = Entries.of(CSRMatrix.ones([np.int32([0]), np.int32([0, 1])]), TERM)
    joined = Entries.joined([(first, 5), (second, 2)])
    assert joined.indptr.tolist() == [0, 2, 4]
    assert joined.indices.tolist() == [1, 5, 5, 6]
