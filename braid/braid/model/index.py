"""Finds the vectors with the highest inner product with a query, among those allowed."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from braid.arrays import CSRMatrix, Indices, Mask, Matrix, Vector
from braid.kernels.scan import BLOCK, Codes, scan_clusters

CLUSTERED_FROM = 150_000  # rows; with fewer, clusters save too little for the rows they miss
ROUGHLY_FROM = 4000  # the same where the index is only one of a shortlist's sources
# How far from its cluster's mean direction a row is still looked for; the most in a large index.
_FEWEST_DEVIATIONS, _MOST_DEVIATIONS = 3.0, 7.0
_CHUNK = 16_384  # rows worked on at once
_SAMPLE = 48  # rows for each cluster that k-means learns from
_ROUNDS = 8


@dataclass(frozen=True)
class Index:
    """Vectors less their mean, which changes no ranking, as int8; by cluster, then falling norm.

    Each column and each row has a scale of its own, so uneven ones lose no precision.
    """

    codes: Codes
    column_scales: Vector
    row_scales: Matrix
    norms: Vector
    """Of each block's first row."""
    keys: Indices
    """For each block and row; -1 where a cluster's last block is not full."""
    starts: NDArray[np.int64]
    """Each cluster's first block."""
    centres: Matrix
    """The mean of the directions in each cluster."""
    variances: Matrix
    height: int

    @classmethod
    def build(cls, vectors: Matrix, clustered_from: int = CLUSTERED_FROM) -> Self:
        height, width = vectors.shape
        centred = vectors - (vectors.sum(0, dtype=np.float64) / max(height, 1)).astype(np.float32)
        norms = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        column_scales = np.sqrt(np.einsum("ij,ij->j", centred, centred) / max(height, 1))
        if height >= clustered_from:
            clusters, centres, variances = _cluster(centred, norms)
        else:  # one cluster that may point anywhere, so that no row is passed over by chance
            clusters = np.zeros(height, np.int32)
            centres, variances = np.zeros((1, width), np.float32), np.ones((1, width), np.float32)
        keys, starts = _blocks(clusters, norms, len(centres))
        codes, row_scales = _quantise(centred, column_scales, keys)
        first_norms = norms[keys[:, 0]]
        return cls(
            codes, column_scales, row_scales, first_norms, keys, starts, centres, variances, height
        )

    def top(self, query: Vector, allowed: Mask, k: int) -> Indices:
        """About the best `k` allowed rows, unordered. Ask for some more, and score them exactly."""
        if len(allowed) < self.height or len(query) != len(self.column_scales):
            raise ValueError("the query or the mask does not fit the index")
        deviations = _FEWEST_DEVIATIONS
        if self.height >= CLUSTERED_FROM:  # the fewer rows compete, the less far out the best lie
            share = np.count_nonzero(allowed) / len(allowed)
            deviations = max(_MOST_DEVIATIONS * share**0.12, deviations)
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
            max(k, 1),
        )[:k]


def _blocks(clusters: Indices, norms: Vector, count: int) -> tuple[Indices, NDArray[np.int64]]:
    order = np.lexsort((-norms, clusters)).astype(np.int32)
    sizes = np.bincount(clusters, minlength=count)
    gaps = -sizes % BLOCK
    keys = np.insert(order, sizes.cumsum().repeat(gaps), -1).reshape(-1, BLOCK)
    return keys, np.append(0, (sizes + gaps).cumsum() // BLOCK)


def _quantise(vectors: Matrix, column_scales: Vector, keys: Indices) -> tuple[Codes, Matrix]:
    width = vectors.shape[1]
    codes = np.zeros((len(keys), (width + 1) // 2, BLOCK, 2), np.int8)
    row_scales = np.empty(keys.shape, np.float32)
    for blocks in _chunks(len(keys), _CHUNK // BLOCK):
        even = vectors[keys[blocks]] / _divisor(column_scales)
        row_scales[blocks] = np.abs(even).max(2) / 127
        rounded = np.rint(even / _divisor(row_scales[blocks])[..., None]).transpose(0, 2, 1)
        codes[blocks, :, :, 0] = rounded[:, 0::2]
        codes[blocks, : width // 2, :, 1] = rounded[:, 1::2]
    return codes, row_scales


def _cluster(vectors: Matrix, norms: Vector) -> tuple[Indices, Matrix, Matrix]:
    """Spherical k-means: each row's cluster, and the mean and variance of its directions."""
    count = math.isqrt(len(vectors))
    directions = vectors / _divisor(norms)[:, None]
    sample = directions[np.random.default_rng(0).permutation(len(vectors))[: _SAMPLE * count]]
    axes = sample[:count]
    for _ in range(_ROUNDS):
        means = _means(sample, _nearest(sample, axes), count)
        axes = means / _divisor(np.linalg.norm(means, axis=1))[:, None]
    clusters = _nearest(directions, axes)
    centres = _means(directions, clusters, count)
    squares = _means(np.square(directions, out=directions), clusters, count)
    return clusters, centres, np.maximum(squares - centres**2, 0)


def _nearest(directions: Matrix, axes: Matrix) -> Indices:
    nearest = [(directions[rows] @ axes.T).argmax(1) for rows in _chunks(len(directions))]
    return np.concatenate(nearest).astype(np.int32)


def _means(vectors: Matrix, clusters: Indices, count: int) -> Matrix:
    order = clusters.argsort(kind="stable")
    shares = 1 / np.bincount(clusters)[clusters[order]]
    means: Matrix = (
        CSRMatrix.grouped(clusters[order], order, shares, count).csr(len(vectors)) @ vectors
    )
    return means


def _chunks(height: int, step: int = _CHUNK) -> list[slice]:
    return [slice(start, start + step) for start in range(0, height, step)]


def _divisor(scales: Vector) -> Vector:
    return np.where(scales > 0, scales, np.float32(1))
