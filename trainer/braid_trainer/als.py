"""The half step of alternating least squares: solve every row against a fixed table."""

import numpy as np

from braid.arrays import Array, Matrix, Vector
from braid.kernels.least_squares import eigenbasis, solve_rows
from braid.model.entries import Entries
from braid_trainer.executor import Executor, blocks

OVERSHOOT = 1.5
"""A stride that anticipates the other side's next move, and so saves 4 sweeps in 10."""


def _row_blocks(table: Matrix) -> list[slice]:
    return blocks(np.zeros(len(table) + 1, np.int64))


def _gram_block(block: slice, table: Matrix) -> Matrix:
    return table[block].T @ table[block]


def gram(executor: Executor, table: Matrix) -> Matrix:
    total: Matrix = np.sum(
        executor.map(_gram_block, _row_blocks(table), table), axis=0, dtype=np.float32
    )
    return total


def _rotate_block(block: slice, table: Matrix, basis: Matrix) -> Matrix:
    return table[block] @ basis


def rotate(executor: Executor, table: Matrix, basis: Matrix) -> Matrix:
    return np.concatenate(executor.map(_rotate_block, _row_blocks(table), table, basis))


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
    rows = start[block].copy() if basis is None else start[block] @ basis
    base = base[block] if basis is None else base[block] @ basis
    indptr = entries.indptr[block.start : block.stop + 1]
    solve_rows(indptr, *entries[1:], table, diagonal, base, rows, steps)
    rows = rows if basis is None else rows @ basis.T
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
) -> Matrix:
    """Rows x, improved from `start`, for (shared + sum curvature f f') x = base + sum pull f.

    `shared` is a diagonal or a full matrix: the precision, plus a Gram matrix if there is one.
    `base` is the precision times each row's prior mean. Each row moves `stride` times as far as
    the steps took it; below 2, that never raises its objective.
    """
    diagonal, basis = eigenbasis(shared) if shared.ndim == 2 else (shared.astype(np.float32), None)
    if basis is not None:
        table = rotate(executor, table, basis)
    base = start[:0] if base is None else base
    work = blocks(entries.indptr)
    return np.concatenate(
        executor.map(
            _solve_block, work, entries, table, diagonal, basis, base, start, steps, stride
        )
    )
