"""Finds the best of the vectors that were solved since training, which no `Index` holds."""

from copy import copy
from typing import Self

import numpy as np

from braid.arrays import NO_INDICES, Array, Indices, Mask, Matrix, Vector
from braid.growable import GrowableArray
from braid.kernels.grouping import group_by
from braid.kernels.live_scan import encode_rows, scan_rows
from braid.model.index import Index

SCANNED_ROWS = 1_000
"""Of more rows than about this, only those in the clusters that suit a query best are scanned."""
_ROWS_PER_RESULT = 10
_MAX_SAMPLED_VECTORS = 1_000


class LiveIndex:
    """Holds a vector for each slot as int8 codes, in the nearest cluster of a trained index.

    Like that index, it may keep only the leading columns. What it finds depends only on the
    vectors that it holds, and not on their slots.
    """

    def __init__(self, trained: Index, trained_vectors: Matrix) -> None:
        width = min(trained_vectors.shape[1], trained.centres.shape[1])
        self._centres = np.ascontiguousarray(trained.centres[:, :width])
        lengths = np.linalg.norm(self._centres, axis=1, keepdims=True)
        self._centroids = self._centres / (lengths + np.float32(1e-12))
        sample = trained_vectors[:: len(trained_vectors) // _MAX_SAMPLED_VECTORS + 1, :width]
        self._mean = sample.sum(0) / np.float32(max(len(sample), 1))

        self._codes = GrowableArray(np.empty((0, width), np.int8))
        self._scales = GrowableArray(np.empty(0, np.float32))
        self._clusters = GrowableArray(NO_INDICES)
        self._slots_by_cluster: tuple[Array, Indices] | None = None

    def copy(self) -> Self:
        twin = copy(self)
        twin._codes = self._codes.copy()
        twin._scales = self._scales.copy()
        twin._clusters = self._clusters.copy()
        return twin

    def put(self, slots: Indices, vectors: Matrix, slot_count: int) -> None:
        """Store a vector at each of these slots, of which there are now `slot_count` in all."""
        for column in (self._codes, self._scales, self._clusters):
            column.reach(slot_count, 0)
        columns = self._codes.rows, self._scales.rows, self._clusters.rows
        encode_rows(vectors, slots, self._mean, self._centroids, *columns)
        self._slots_by_cluster = None

    def remove(self, slot: int) -> None:
        """Remove a slot's vector. That of the last slot takes its place."""
        for column in (self._codes, self._scales, self._clusters):
            column.swap_remove(slot)
        self._slots_by_cluster = None

    def top(self, keys: Indices, query: Vector, allowed: Mask, count: int) -> Indices:
        """Return about the `count` best allowed keys, unordered, given the key in each slot."""
        if self._slots_by_cluster is None:
            self._slots_by_cluster = group_by(self._clusters.rows, len(self._centres))
        starts, slots = self._slots_by_cluster
        rows = self._codes.rows, self._scales.rows, starts, slots, self._centres, keys
        return scan_rows(*rows, query, allowed, count, SCANNED_ROWS + _ROWS_PER_RESULT * count)
