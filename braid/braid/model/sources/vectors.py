"""The vectors that a site gives its items, from any embedding model, as a source.

Its dense form is each vector's leading principal components, at length 1. Its sparse form, which
the factors read as they read words, is the item's closeness to the nearest of some anchor items.
"""

import zlib

import numpy as np

from braid.arrays import Array, CSRMatrix, Matrix
from braid.model.encoding import Parameters
from braid.model.sources.source import ItemBatch, Source
from braid.text import unit_length

_MAX_COMPONENTS = 128
_MAX_SAMPLED_ITEMS = 10_000
_POWER_ITERATIONS = 3
_MAX_ANCHORS = 2048
_ANCHORS_PER_ITEM = 16
_ITEMS_PER_NEAR_ANCHOR = 5  # In a small catalogue, an item is near a fifth of the others.
_MIN_LENGTH = 1e-5  # A shorter vector is only rounding.
_BLOCK_SIZE = 2048  # items


def _normalised(rows: Matrix) -> Matrix:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    scaled: Matrix = np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > _MIN_LENGTH)
    return scaled


def _decoded(vectors: list[bytes]) -> Matrix:
    """Return stored vectors as rows of length 1, whatever their scale."""
    rows = np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1)
    return _normalised(rows / np.maximum(np.abs(rows).max(1, keepdims=True), np.float32(1e-30)))


def _fit(batch: ItemBatch) -> Parameters:
    vectors = [item.vector for item in batch.items if item.vector]
    if not vectors:
        return {}

    random = np.random.default_rng(0)
    sampled = random.permutation(len(vectors))[:_MAX_SAMPLED_ITEMS]
    sample = _decoded([vectors[position] for position in sampled])
    mean = sample.mean(0)
    sample -= mean

    # Subspace iteration stays quick for vectors of thousands of numbers.
    width = min(_MAX_COMPONENTS, len(mean))
    basis = random.standard_normal((len(mean), width), np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(sample.T @ (sample @ basis)).Q.astype(np.float32)
    return {"mean": mean, "basis": basis, "anchors": _normalised(sample[:_MAX_ANCHORS] @ basis)}


def _usable_vectors(batch: ItemBatch) -> dict[int, bytes]:
    """Return the vectors that have the length of those in training, by position in the batch."""
    parameters = batch.encoding.parameters.get("vector")
    if not parameters:
        return {}
    return {
        position: item.vector
        for position, item in enumerate(batch.items)
        if item.vector and len(item.vector) == parameters["mean"].nbytes
    }


def _components(batch: ItemBatch) -> Matrix:
    parameters = batch.encoding.parameters.get("vector")
    width = parameters["basis"].shape[1] if parameters else 0
    components = np.zeros((len(batch.keys), width), np.float32)

    vectors = _usable_vectors(batch)
    positions = list(vectors)
    for start in range(0, len(positions), _BLOCK_SIZE):
        assert parameters
        block = positions[start : start + _BLOCK_SIZE]
        rows = _decoded([vectors[position] for position in block])
        centred = (rows - parameters["mean"]) * rows.any(1, keepdims=True)
        components[block] = _normalised(centred @ parameters["basis"])
    return components


def _nearest_anchors(batch: ItemBatch) -> CSRMatrix:
    components = batch.dense("vector")
    if not components.any():
        return CSRMatrix.empty(len(components))

    anchors = batch.encoding.parameters["vector"]["anchors"]
    count = min(_ANCHORS_PER_ITEM, len(anchors) // _ITEMS_PER_NEAR_ANCHOR)
    starts = range(0, len(components), _BLOCK_SIZE)
    return CSRMatrix.stacked(
        [_highest(components[start : start + _BLOCK_SIZE] @ anchors.T, count) for start in starts]
    )


def _highest(cosines: Matrix, count: int) -> CSRMatrix:
    """Return by how much each row's `count` highest cosines exceed the next, at length 1."""
    place = cosines.shape[1] - count - 1
    floors = np.maximum(np.partition(cosines, place, axis=1)[:, place], 0)
    rows, columns = np.nonzero(cosines > floors[:, None] + np.float32(_MIN_LENGTH))
    margins = np.sqrt(cosines[rows, columns] - floors[rows])
    matrix = CSRMatrix.grouped(rows, columns, margins, len(cosines))
    return unit_length(matrix, matrix.values)


def _fingerprints(batch: ItemBatch) -> Array:
    vectors = _usable_vectors(batch)
    hashes = np.zeros(len(batch.keys), np.uint64)
    hashes[list(vectors)] = [zlib.crc32(vector) << 32 for vector in vectors.values()]
    return hashes


VECTOR = Source(
    "vector",
    _nearest_anchors,
    dense=_components,
    fit=_fit,
    fingerprint=_fingerprints,
    setting="vectors",
)
