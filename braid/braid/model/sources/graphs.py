"""Links between items and trust between users, as sources."""

import numpy as np

from braid.arrays import CSRMatrix, Indices
from braid.model.encoding import Parameters
from braid.model.sources.source import ItemBatch, Source, UserBatch, column_fingerprints
from braid.text import inverse_frequency, unit_length


def _with_self_loops(matrix: CSRMatrix, own_columns: Indices) -> CSRMatrix:
    """Return the rows with each one's own column put first, unless that is -1."""
    starts = matrix.indptr[:-1]
    joined = CSRMatrix(
        matrix.indptr + np.arange(matrix.height + 1),
        np.insert(matrix.indices, starts, own_columns),
        np.insert(matrix.values, starts, 1),
    )
    return joined.where(joined.indices >= 0)


def _links(batch: ItemBatch) -> CSRMatrix:
    """Return a 1 for each linked item, in either direction.

    Only links to trained items count, so that a new item leaves the old ones as they are.
    """
    links = batch.records.links_of(batch.keys)
    return links.where(batch.encoding.is_trained(links.indices))


def _fit_neighbourhood(batch: ItemBatch) -> Parameters:
    degrees = batch("links").lengths.astype(np.float32)
    return {"idf": inverse_frequency(degrees, batch.encoding.trained_item_count)}


def _neighbourhood(batch: ItemBatch) -> CSRMatrix:
    """Return each item together with its linked items, as tf-idf in rows of length 1."""
    own_columns = np.where(batch.encoding.is_trained(batch.keys), batch.keys, -1)
    matrix = _with_self_loops(batch("links"), own_columns)
    idf = batch.encoding.parameters["neighbourhood"]["idf"]
    return unit_length(matrix, idf[matrix.indices])


def _circle(batch: UserBatch) -> CSRMatrix:
    """Return each user together with those whom they trust, in rows of length 1."""
    matrix = _with_self_loops(batch.trust, batch.rows)
    return unit_length(matrix, matrix.values)


LINKS = Source("links", _links, fingerprint=lambda batch: column_fingerprints(batch("links")))
NEIGHBOURHOOD = Source("neighbourhood", _neighbourhood, fit=_fit_neighbourhood, setting="links")

TRUST = Source[UserBatch](
    "trust", lambda batch: batch.trust, fingerprint=lambda batch: column_fingerprints(batch.trust)
)
CIRCLE = Source("circle", _circle, setting="trust")
