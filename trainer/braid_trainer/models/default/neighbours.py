"""Each item's neighbours by feedback: by co-occurrence, and by regression on other items."""

import numpy as np
from scipy.linalg import lapack

from braid.arrays import CSRMatrix, Indices, Vector
from braid.kernels.products import top_products
from braid_trainer.executor import Executor, blocks

_COOCCURRING, _PREDICTED = 50, 150  # neighbours of each item
_MOST_HISTORY = 500  # co-occurrence grows with the square of a history
_REGRESSED = 3000  # the regression is dense, so it takes only this many of the most used items
_FEWEST_USERS = 4
_FAINTEST = 0.05  # of an item's largest weight


def _top_block(block: slice, left: CSRMatrix, right: CSRMatrix, weights: Vector) -> CSRMatrix:
    own = np.arange(block.start, block.stop, dtype=np.int32)
    rows = left._replace(indptr=left.indptr[block.start : block.stop + 1])
    return top_products(rows, right, own, weights, _COOCCURRING)


def liked(interest: CSRMatrix) -> CSRMatrix:
    """Users' likings, each up to 1, and a fixed sample of those of a very heavy user."""
    rows = interest.where(interest.values > 0)
    order = (rows.indices.astype(np.uint32) * np.uint32(2654435761)) ^ rows.owners.astype(np.uint32)
    share = (_MOST_HISTORY / np.maximum(rows.lengths, 1))[rows.owners]
    rows = rows.where(order * np.uint32(2246822519) < share * 2.0**32)
    return rows._replace(values=np.minimum(rows.values, 1))


def cooccurrence(likes: CSRMatrix, item_count: int, executor: Executor) -> CSRMatrix:
    """A cosine in which keen users count for less, and rare items are trusted less."""
    damped = likes.values / np.sqrt(likes.lengths[likes.owners] + 2, dtype=np.float32)
    totals = np.bincount(likes.indices, damped * likes.values, item_count)
    scale = (1 / np.sqrt(totals + np.median(damped if len(damped) else 1))).astype(np.float32)
    weighed = likes._replace(values=np.multiply(damped, scale[likes.indices]))
    by_item = weighed.transposed(item_count)
    return CSRMatrix.stacked(
        executor.map(_top_block, blocks(by_item.indptr), by_item, likes, scale)
    )


def regression(likes: CSRMatrix, item_count: int) -> CSRMatrix:
    """EASE (Steck, 2019) among the most used items, pruned to each item's largest weights."""
    counts = np.bincount(likes.indices, minlength=item_count)
    keys: Indices = np.sort(np.argsort(-counts, kind="stable")[:_REGRESSED]).astype(np.int32)
    keys = keys[counts[keys] >= _FEWEST_USERS]
    if len(keys) < 2:
        return CSRMatrix.grouped(keys[:0], keys[:0], keys[:0], item_count)
    chosen = likes.csr(item_count)[:, keys]
    gram = (chosen.T @ chosen).toarray()
    ridge = 4 * gram.diagonal().mean() + 40 + 0.6 * gram.diagonal()
    gram[np.diag_indices(len(keys))] += ridge
    inverse = np.triu(lapack.spotri(lapack.spotrf(gram.T, overwrite_a=True)[0])[0])
    diagonal = inverse.diagonal().copy()
    weights = -(inverse + inverse.T) / diagonal
    np.fill_diagonal(weights, 0)
    most = min(_PREDICTED, len(keys) - 1)
    top = np.argpartition(-np.abs(weights), most - 1, axis=1)[:, :most]
    values = np.take_along_axis(weights, top, 1).ravel()
    rows = CSRMatrix.grouped(keys.repeat(most), keys[top].ravel(), values, item_count)
    return rows.where(
        np.abs(values) > _FAINTEST * np.abs(values).reshape(-1, most).max(1).repeat(most)
    )
