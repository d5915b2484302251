"""Finds the vectors that have the highest inner products with a query, among those allowed."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from braid.arrays import NO_INDICES, CSRMatrix, Indices, Mask, Matrix, Vector
from braid.kernels.scan import BLOCK_SIZE, MAX_CODE, Codes, scan_clusters

MIN_CLUSTERED_ROWS = 150_000
"""With fewer rows, clusters save too little time for the good rows that they miss."""
MIN_CLUSTERED_ROWS_FOR_CANDIDATES = 4000
"""The same limit, for an index that is only one of a ranker's sources of candidates."""

# A row is looked for up to so many standard deviations from its cluster's mean direction.
_MIN_DEVIATIONS = 3.0
_MAX_DEVIATIONS = 7.0  # for a large index without a filter
_MAX_ROUGH_DEVIATIONS = 4.0
_ALLOWED_SHARE_EXPONENT = 0.12

_BATCH_SIZE = 16_384  # rows
_KMEANS_ROWS_PER_CLUSTER = 48
_KMEANS_ITERATIONS = 8


@dataclass(frozen=True)
class Index:
    """It holds the vectors less their mean, which changes no ranking, as int8 codes.

    The rows lie in blocks, by cluster and then by falling norm. Each column and each row has a
    scale of its own, so that uneven ones lose no precision.
    """

    codes: Codes
    column_scales: Vector
    row_scales: Matrix
    norms: Vector
    """The norm of each block's first row."""
    keys: Indices
    """The key of each row of each block, or -1 where a cluster's last block is not full."""
    starts: NDArray[np.int64]
    """Each cluster's first block."""
    centres: Matrix
    """The mean of the directions in each cluster."""
    variances: Matrix
    height: int
    """The number of keys, including those that were left out."""

    @classmethod
    def build(
        cls, vectors: Matrix, clustered_from: int = MIN_CLUSTERED_ROWS, left_out: Mask | None = None
    ) -> Self:
        """Index vectors by their row numbers, in clusters if there are `clustered_from` or more."""
        if left_out is not None:
            kept = np.flatnonzero(~left_out).astype(np.int32)
            index = cls.build(vectors[kept], clustered_from)
            keys = np.where(index.keys >= 0, kept[index.keys], index.keys)
            return replace(index, keys=keys, height=len(vectors))

        height, width = vectors.shape
        mean = vectors.sum(0, dtype=np.float64) / max(height, 1)
        centred = vectors - mean.astype(np.float32)
        norms = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        column_scales = np.sqrt(np.einsum("ij,ij->j", centred, centred) / max(height, 1))

        if height >= clustered_from:
            clusters, centres, variances = _cluster(centred, norms)
        else:
            # One cluster that may point anywhere, so that no row is passed over by chance.
            clusters = np.zeros(height, np.int32)
            centres = np.zeros((1, width), np.float32)
            variances = np.ones((1, width), np.float32)

        keys, starts = _blocks(clusters, norms, len(centres))
        codes, row_scales = _quantise(centred, column_scales, keys)
        first_norms = norms[keys[:, 0]]
        return cls(
            codes, column_scales, row_scales, first_norms, keys, starts, centres, variances, height
        )

    def top(
        self,
        query: Vector,
        allowed: Mask,
        k: int,
        slots: Indices = NO_INDICES,
        is_rough: bool = False,
    ) -> Indices:
        """Return about the best `k` allowed keys, unordered.

        The scores behind them are approximate, so ask for some more and score those exactly.
        A key whose entry in `slots` is not -1 has a newer vector, and is passed over. A rough
        search of a large index is quicker, and suits a caller who has other sources of candidates.
        """
        if len(allowed) < self.height or len(query) != len(self.column_scales):
            raise ValueError("the query or the mask does not fit the index")

        deviations = _MIN_DEVIATIONS
        if self.keys.size >= MIN_CLUSTERED_ROWS:
            # The fewer rows compete, the closer to their clusters' centres the best ones lie.
            allowed_share = min(np.count_nonzero(allowed) / min(len(allowed), self.keys.size), 1)
            most = _MAX_ROUGH_DEVIATIONS if is_rough else _MAX_DEVIATIONS
            deviations = max(most * allowed_share**_ALLOWED_SHARE_EXPONENT, deviations)

        return scan_clusters(
            self.codes,
            self.column_scales,
            self.row_scales,
            self.norms,
            self.keys,
            self.starts,
            self.centres,
            self.variances,
            deviations,
            query,
            allowed,
            slots,
            max(k, 1),
        )[:k]


def _blocks(
    clusters: Indices, norms: Vector, cluster_count: int
) -> tuple[Indices, NDArray[np.int64]]:
    """Return the rows of each block, padded with -1, and each cluster's first block."""
    order = np.lexsort((-norms, clusters)).astype(np.int32)
    sizes = np.bincount(clusters, minlength=cluster_count)
    padding = -sizes % BLOCK_SIZE

    rows = np.insert(order, sizes.cumsum().repeat(padding), -1).reshape(-1, BLOCK_SIZE)
    starts = np.append(0, (sizes + padding).cumsum() // BLOCK_SIZE)
    return rows, starts


def _quantise(vectors: Matrix, column_scales: Vector, rows: Indices) -> tuple[Codes, Matrix]:
    """Return the codes of the blocks that hold these rows, and the scale of each row."""
    width = vectors.shape[1]
    codes = np.zeros((len(rows), (width + 1) // 2, BLOCK_SIZE, 2), np.int8)
    row_scales = np.empty(rows.shape, np.float32)

    for blocks in _batches(len(rows), _BATCH_SIZE // BLOCK_SIZE):
        scaled = vectors[rows[blocks]] / _nonzero(column_scales)
        row_scales[blocks] = np.abs(scaled).max(2) / MAX_CODE
        rounded = np.rint(scaled / _nonzero(row_scales[blocks])[..., None]).transpose(0, 2, 1)
        codes[blocks, :, :, 0] = rounded[:, 0::2]
        codes[blocks, : width // 2, :, 1] = rounded[:, 1::2]
    return codes, row_scales


def _cluster(vectors: Matrix, norms: Vector) -> tuple[Indices, Matrix, Matrix]:
    """Return each row's cluster by spherical k-means, and each cluster's mean and variance."""
    cluster_count = math.isqrt(len(vectors))
    directions = vectors / _nonzero(norms)[:, None]
    shuffled = np.random.default_rng(0).permutation(len(vectors))
    sample = directions[shuffled[: _KMEANS_ROWS_PER_CLUSTER * cluster_count]]

    centroids = sample[:cluster_count]
    for _ in range(_KMEANS_ITERATIONS):
        means = _cluster_means(sample, _nearest_centroids(sample, centroids), cluster_count)
        centroids = means / _nonzero(np.linalg.norm(means, axis=1))[:, None]

    clusters = _nearest_centroids(directions, centroids)
    centres = _cluster_means(directions, clusters, cluster_count)
    mean_squares = _cluster_means(np.square(directions, out=directions), clusters, cluster_count)
    return clusters, centres, np.maximum(mean_squares - centres**2, 0)


def _nearest_centroids(directions: Matrix, centroids: Matrix) -> Indices:
    nearest = [(directions[rows] @ centroids.T).argmax(1) for rows in _batches(len(directions))]
    return np.concatenate(nearest).astype(np.int32)


def _cluster_means(vectors: Matrix, clusters: Indices, cluster_count: int) -> Matrix:
    order = clusters.argsort(kind="stable")
    shares = 1 / np.bincount(clusters)[clusters[order]]
    membership = CSRMatrix.grouped(clusters[order], order, shares, cluster_count)
    means: Matrix = membership.csr(len(vectors)) @ vectors
    return means


def _batches(height: int, size: int = _BATCH_SIZE) -> list[slice]:
    return [slice(start, start + size) for start in range(0, height, size)]


def _nonzero(scales: Vector) -> Vector:
    """Return the scales with 1 in place of 0, so that one can divide by them."""
    return np.where(scales > 0, scales, np.float32(1))
