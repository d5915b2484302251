"""Which negatives a batch gets.

In a large catalogue, nearly every random item is an easy negative. So items are clustered, a batch
holds windows that begin in one cluster, and most of its negatives are drawn from near that cluster.
"""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Matrix, Vector
from braid.kernels.sequence_training import scatter_rows
from braid.model.sequence import normalized

POPULARITY_POWER = 0.5
NEARBY_SHARE = 0.6
INVERSE_TEMPERATURE = 12.0
CLUSTERING_SAMPLE_SIZE = 20_000
CLUSTERING_ROUNDS = 5
ASSIGNMENT_CHUNK_SIZE = 4096


class Clusters(NamedTuple):
    """Groups of items with similar vectors."""

    labels: Indices
    """The cluster of each item."""
    centroids: Matrix
    vectors: Matrix


def cluster_items(vectors: Matrix, items: Indices, count: int) -> Clusters:
    """Return at most `count` clusters, by spherical k-means on `items`, whose order is random."""
    items = items[:CLUSTERING_SAMPLE_SIZE]
    vectors, _ = normalized(vectors - vectors[items].mean(axis=0), 1.0)
    sample = vectors[items]
    centroids = sample[:count]
    for _ in range(CLUSTERING_ROUNDS):
        sums = np.zeros_like(centroids)
        scatter_rows(sample, _nearest(sample, centroids), sums)
        centroids, _ = normalized(sums, 1.0)
    return Clusters(_nearest(vectors, centroids), centroids, vectors)


def _nearest(vectors: Matrix, centroids: Matrix) -> Indices:
    """Return the nearest centroid of each vector."""
    chunks = np.array_split(vectors, len(vectors) // ASSIGNMENT_CHUNK_SIZE + 1)
    return np.concatenate([(chunk @ centroids.T).argmax(axis=1) for chunk in chunks], dtype="i4")


def popularity_shares(counts: Array) -> Vector:
    """Return each item's share of the negatives, given how many events it has."""
    weights = counts.astype(np.float32) ** POPULARITY_POWER
    shares: Vector = weights / weights.sum()
    return shares


def shares_near(clusters: Clusters, cluster: int, shares: Vector) -> Vector:
    """Return the shares, with most of their sum moved to the items near one cluster."""
    nearby = shares * np.exp(INVERSE_TEMPERATURE * (clusters.vectors @ clusters.centroids[cluster]))
    mixed: Vector = NEARBY_SHARE * nearby / nearby.sum() + (1 - NEARBY_SHARE) * shares
    return mixed


class NegativeSampler:
    """Systematic sampling, which draws each item with a known chance, and none twice."""

    def __init__(self, shares: Vector, size: int, order: Indices) -> None:
        """Prepare for samples of about `size` items. `order` is a random order of all items."""
        chances = shares
        for _ in range(3):  # What is cut off at 1 goes to the other items.
            chances = np.minimum(chances * (size / chances.sum()), 1)
        self._chances = chances
        self._order = order
        self._cumulative = chances[order].cumsum(dtype=np.float64)

    def draw(self, rng: np.random.Generator) -> Indices:
        """Return one sample."""
        points = np.arange(rng.random(), self._cumulative[-1])
        return self._order[self._cumulative.searchsorted(points, side="right")]

    def corrections(self, items: Indices) -> Vector:
        """Return -log q: what to add to these items' logits to make up for the sampling."""
        return -np.log(self._chances[items])
