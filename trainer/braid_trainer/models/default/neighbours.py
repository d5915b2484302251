"""Each item's collaborative neighbours: by co-occurrence, and by regression on other items."""

import numpy as np
from scipy.linalg import lapack

from braid.arrays import CSRMatrix, Indices, Matrix, Vector
from braid.kernels.products import top_products
from braid_trainer.executor import Executor, blocks

_COOCCURRENCE_NEIGHBOURS = 50
_MAX_HISTORY_LENGTH = 500  # The work on co-occurrence grows with the square of a history.
_HASH_MULTIPLIERS = np.array([2654435761, 2246822519], np.uint32)

_REGRESSION_NEIGHBOURS = 150
_MAX_REGRESSED_ITEMS = 3000  # The regression is dense, so it takes only the most used items.
_MIN_REGRESSED_USERS = 4
_MIN_RELATIVE_WEIGHT = 0.05  # of an item's largest weight


def liked(interest: CSRMatrix) -> CSRMatrix:
    """Return the users' positive interest, capped at 1, and a fixed sample of a long history."""
    likes = interest.where(interest.values > 0)

    hashes = likes.indices.astype(np.uint32) * _HASH_MULTIPLIERS[0]
    hashes = (hashes ^ likes.owners.astype(np.uint32)) * _HASH_MULTIPLIERS[1]
    kept_shares = _MAX_HISTORY_LENGTH / np.maximum(likes.lengths, 1)
    likes = likes.where(hashes < kept_shares[likes.owners] * 2.0**32)
    return likes._replace(values=np.minimum(likes.values, 1))


def cooccurrence(likes: CSRMatrix, item_count: int, executor: Executor) -> CSRMatrix:
    """Return each item's neighbours by a cosine that damps heavy users and shrinks rare items."""
    damped = likes.values / np.sqrt(likes.lengths[likes.owners] + 2, dtype=np.float32)
    squared_norms = np.bincount(likes.indices, damped * likes.values, item_count)
    shrinkage = np.median(damped if len(damped) else 1)
    scales = (1 / np.sqrt(squared_norms + shrinkage)).astype(np.float32)

    scaled = likes._replace(values=np.multiply(damped, scales[likes.indices]))
    by_item = scaled.transposed(item_count)
    parts = executor.map(_cooccurrence_block, blocks(by_item.indptr), by_item, likes, scales)
    return CSRMatrix.stacked(parts)


def _cooccurrence_block(
    block: slice, by_item: CSRMatrix, by_user: CSRMatrix, scales: Vector
) -> CSRMatrix:
    items = np.arange(block.start, block.stop, dtype=np.int32)
    rows = by_item._replace(indptr=by_item.indptr[block.start : block.stop + 1])
    return top_products(rows, by_user, items, scales, _COOCCURRENCE_NEIGHBOURS)


def regression(likes: CSRMatrix, item_count: int) -> CSRMatrix:
    """Return each item's largest weights in EASE (Steck, 2019), fitted on the most used items."""
    user_counts = np.bincount(likes.indices, minlength=item_count)
    most_used = np.argsort(-user_counts, kind="stable")[:_MAX_REGRESSED_ITEMS]
    keys: Indices = np.sort(most_used).astype(np.int32)
    keys = keys[user_counts[keys] >= _MIN_REGRESSED_USERS]
    if len(keys) < 2:
        return CSRMatrix.grouped(keys[:0], keys[:0], keys[:0], item_count)

    columns = likes.csr(item_count)[:, keys]
    weights = _ease_weights((columns.T @ columns).toarray())

    count = min(_REGRESSION_NEIGHBOURS, len(keys) - 1)
    largest = np.argpartition(-np.abs(weights), count - 1, axis=1)[:, :count]
    values = np.take_along_axis(weights, largest, 1)
    matrix = CSRMatrix.grouped(
        keys.repeat(count), keys[largest].ravel(), values.ravel(), item_count
    )

    magnitudes = np.abs(values)
    is_large = magnitudes > _MIN_RELATIVE_WEIGHT * magnitudes.max(1, keepdims=True)
    return matrix.where(is_large.ravel())


def _ease_weights(gram: Matrix) -> Matrix:
    """Return the weights that predict each item from the others. It overwrites `gram`."""
    ridge = 4 * gram.diagonal().mean() + 40 + 0.6 * gram.diagonal()
    gram[np.diag_indices(len(gram))] += ridge

    cholesky, _ = lapack.spotrf(gram.T, overwrite_a=True)
    upper_inverse = np.triu(lapack.spotri(cholesky)[0])
    weights: Matrix = -(upper_inverse + upper_inverse.T) / upper_inverse.diagonal().copy()
    np.fill_diagonal(weights, 0)
    return weights
