"""The half step of alternating least squares: solve every row against a fixed table."""

import numpy as np

from braid.arrays import Array, Matrix, Vector
from braid.kernels.least_squares import eigenbasis, solve_rows
from braid.model.entries import Entries
from braid_trainer.executor import Executor, blocks

OVERSHOOT = 1.5
"""This stride (over-relaxation) anticipates the other side's move, and saves 4 sweeps in 10."""
_MAX_ROWS_AT_ONCE = 1_000_000  # The parts of a result take memory until they are joined.


def _row_blocks(table: Matrix) -> list[slice]:
    return blocks(np.zeros(len(table) + 1, np.int64))


def _gram_block(block: slice, table: Matrix) -> Matrix:
    return table[block].T @ table[block]


def gram(executor: Executor, table: Matrix) -> Matrix:
    """Return `table.T @ table`, computed in blocks."""
    parts = executor.map(_gram_block, _row_blocks(table), table)
    total: Matrix = np.sum(parts, axis=0, dtype=np.float32)
    return total


def _rotate_block(block: slice, table: Matrix, basis: Matrix) -> Matrix:
    return table[block] @ basis


def rotate(executor: Executor, table: Matrix, basis: Matrix) -> Matrix:
    """Return `table @ basis`, computed in blocks."""
    rotated = np.empty((len(table), basis.shape[1]), np.result_type(table, basis))
    for start in range(0, len(table), _MAX_ROWS_AT_ONCE):
        rows = slice(start, start + _MAX_ROWS_AT_ONCE)
        parts = executor.map(_rotate_block, _row_blocks(table[rows]), table[rows], basis)
        np.concatenate(parts, out=rotated[rows])
    return rotated


def _solve_block(
    block: slice,
    entries: Entries,
    table: Matrix,
    diagonal: Vector,
    basis: Matrix | None,
    base: Matrix,
    start: Matrix,
    steps: int,
    stride: float,
) -> Matrix:
    if basis is None:
        rows = start[block].copy()
        base = base[block]
    else:
        rows = start[block] @ basis
        base = base[block] @ basis

    indptr = entries.indptr[block.start : block.stop + 1]
    solve_rows(indptr, *entries[1:], table, diagonal, base, rows, steps)

    if basis is not None:
        rows = rows @ basis.T
    if stride != 1:
        rows *= stride
        rows -= np.float32(stride - 1) * start[block]
    return rows


def solve(
    executor: Executor,
    entries: Entries,
    table: Matrix,
    shared: Array,
    start: Matrix,
    base: Matrix | None = None,
    steps: int = 3,
    stride: float = 1,
    out: Matrix | None = None,
) -> Matrix:
    """Return the rows x after `steps` conjugate-gradient steps from `start` towards solving

        (shared + sum_j weight_j f_j f_j') x = base + sum_j weighted_target_j f_j

    where j runs over a row's entries, and f_j is the entry's row of `table`. `shared` is the
    precision, plus a Gram matrix if there is one, as a diagonal or a full matrix. `base` is the
    precision times each row's prior mean. Each row moves `stride` times as far as the steps took
    it; below 2, that never raises its objective. The result goes to `out`, which may be `start`.
    """
    basis = None
    if shared.ndim == 2:
        diagonal, basis = eigenbasis(shared)
        table = rotate(executor, table, basis)
    else:
        diagonal = shared.astype(np.float32)

    if base is None:
        base = start[:0]
    arguments = (entries, table, diagonal, basis, base, start, steps, stride)
    parts = executor.map(_solve_block, blocks(entries.indptr), *arguments)
    return np.concatenate(parts, out=out)
