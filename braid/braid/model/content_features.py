"""Each item's content features and content neighbours, as the similarity kernels read them."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import CSRMatrix, Indices
from braid.kernels.products import top_products
from braid.kernels.similarities import CONTENT_SPACES
from braid.model.sources import SourceName, SourceReader

SPACE_SOURCES: tuple[SourceName, ...] = ("text", "tags", "neighbourhood", "title")
MAX_COLUMNS = 64
"""An item keeps so many of its largest entries in each space."""
NEIGHBOUR_COUNT = 30


@dataclass(frozen=True)
class ContentFeatures:
    rows: CSRMatrix
    """For each item, a row in each of the spaces, and then a row of its content neighbours."""
    offsets: tuple[int, ...]
    """The spaces share one range of columns. This is where each starts, and where the last ends."""
    postings: CSRMatrix
    """For each column, the items in which it weighs most."""

    def __post_init__(self) -> None:
        if len(self.offsets) != CONTENT_SPACES + 1:  # The kernels check no bounds.
            raise ValueError("its content features are not those that this Braid computes")


def space_rows(read: SourceReader, offsets: tuple[int, ...]) -> CSRMatrix:
    """Return each item's row in each of the spaces, one item after another."""
    spaces = []
    for source, offset in zip(SPACE_SOURCES, offsets, strict=False):
        matrix = read(source).largest(MAX_COLUMNS)
        spaces.append(matrix._replace(indices=matrix.indices + offset))
    return CSRMatrix.interleaved(spaces)


def merged_spaces(rows: CSRMatrix) -> CSRMatrix:
    """Return one row for each item, which holds its entries in all the spaces."""
    return rows._replace(indptr=rows.indptr[::CONTENT_SPACES].copy())


def with_neighbours(
    rows: CSRMatrix, items: Indices, postings: CSRMatrix, item_count: int
) -> CSRMatrix:
    """Return the items' `space_rows`, each followed by the trained items most like it."""
    weights = np.ones(item_count, np.float32)
    neighbours = top_products(merged_spaces(rows), postings, items, weights, NEIGHBOUR_COUNT)
    neighbours = neighbours._replace(values=neighbours.values**2)

    spaces = [
        rows.take(np.arange(space, rows.height, CONTENT_SPACES)) for space in range(CONTENT_SPACES)
    ]
    return CSRMatrix.interleaved([*spaces, neighbours])
