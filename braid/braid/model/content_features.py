"""Each item's content features and content neighbours, as the similarity kernels read them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix
from braid.kernels.products import top_products
from braid.kernels.similarities import CONTENT_SPACES
from braid.model.sources import SourceName, SourceReader
from braid.model.sources.source import ItemBatch
from braid.text import count_columns, inverse_frequency, tags_of, tf_idf, title_of, words_of

SPACE_SOURCES: tuple[SourceName, ...] = ("text", "tags", "neighbourhood", "title")
MAX_COLUMNS = 64
"""An item keeps so many of its largest entries in each space."""
NEIGHBOUR_COUNT = 30
_TERM_READERS = {"text": words_of, "tags": tags_of, "title": title_of}


@dataclass(frozen=True)
class ContentFeatures:
    rows: CSRMatrix
    """For each item, a row in each of the spaces, and then a row of its content neighbours."""
    offsets: tuple[int, ...]
    """The spaces share one range of columns. This is where each starts, and where the last ends."""
    postings: CSRMatrix
    """For each column, the items in which it weighs most. The dense sources' columns come last."""
    dense: Mapping[SourceName, Matrix] = field(default_factory=dict)
    """All items' rows in each source that has a dense form, if any item has one."""
    reads_new_terms: bool = False
    """Whether words and tags that training did not see count for the items that arrive later."""

    def __post_init__(self) -> None:
        if len(self.offsets) != CONTENT_SPACES + 1:  # The kernels check no bounds.
            raise ValueError("its content features are not those that this Braid computes")


NewTerms = dict[tuple[SourceName, str], int]
"""The number of each word or tag that training did not see, in each space."""


def space_rows(read: SourceReader, offsets: tuple[int, ...]) -> CSRMatrix:
    """Return each item's row in each of the spaces, one item after another."""
    spaces = zip(SPACE_SOURCES, offsets, strict=False)
    return CSRMatrix.interleaved([_shifted(read(source), offset) for source, offset in spaces])


def _shifted(matrix: CSRMatrix, offset: int) -> CSRMatrix:
    matrix = matrix.largest(MAX_COLUMNS)
    return matrix._replace(indices=matrix.indices + offset)


def live_rows(batch: ItemBatch, content: ContentFeatures, new_terms: NewTerms) -> CSRMatrix:
    """Return the content rows of items that are new or edited. It adds to `new_terms`."""
    rows = space_rows(batch, content.offsets)
    queries, _ = search_rows(rows, batch, content.offsets, list(content.dense))
    if content.reads_new_terms:
        rows = CSRMatrix.interleaved(
            [_with_new_terms(batch, space, content.offsets, new_terms) for space in SPACE_SOURCES]
        )
    return with_neighbours(rows, queries, batch.keys, content.postings, batch.encoding.item_count)


def _with_new_terms(
    batch: ItemBatch, space: SourceName, offsets: tuple[int, ...], new_terms: NewTerms
) -> CSRMatrix:
    """Return the rows of one space, in which each new term has a column after all the spaces.

    A new term weighs as one that a single item had in training.
    """
    offset = offsets[SPACE_SOURCES.index(space)]
    if space not in _TERM_READERS:
        return _shifted(batch(space), offset)
    vocabulary = batch.encoding.tags if space == "tags" else batch.encoding.words

    def column(term: str) -> int:
        if term in vocabulary.columns:
            return offset + vocabulary.columns[term]
        return offsets[-1] + new_terms.setdefault((space, term), len(new_terms))

    documents = map(_TERM_READERS[space], batch.items)
    counts = count_columns(map(column, document) for document in documents)
    is_known = counts.indices < offsets[-1]
    idf = inverse_frequency(np.ones_like(counts.values), batch.encoding.trained_item_count + 1)
    idf[is_known] = vocabulary.idf[counts.indices[is_known] - offset]
    rows = tf_idf(counts, idf)

    # New terms are not cut, since their order, which would settle ties, is that of the writes.
    return CSRMatrix.side_by_side(
        [rows.where(is_known).largest(MAX_COLUMNS), rows.where(~is_known)]
    )


def search_rows(
    rows: CSRMatrix, read: SourceReader, offsets: tuple[int, ...], dense: list[SourceName]
) -> tuple[CSRMatrix, CSRMatrix]:
    """Return the rows with which items look for their neighbours, and by which they are found.

    An item looks by the sparse form of a dense source only if it has no word, tag or link. So a
    source of noise cannot spoil the neighbours that those give.
    """
    merged = rows._replace(indptr=rows.indptr[::CONTENT_SPACES].copy())
    if not dense:
        return merged, merged

    has_terms = merged.lengths > 1  # Each trained item has a column of its own among the links.
    queries = [merged]
    found_by = [merged]
    for number, source in enumerate(dense):
        matrix = read(source)
        matrix = matrix._replace(indices=offsets[-1] + matrix.indices * len(dense) + number)
        queries.append(matrix.where(~has_terms[matrix.owners]))
        found_by.append(matrix)
    return CSRMatrix.side_by_side(queries), CSRMatrix.side_by_side(found_by)


def with_neighbours(
    rows: CSRMatrix, queries: CSRMatrix, items: Indices, postings: CSRMatrix, item_count: int
) -> CSRMatrix:
    """Return the items' `space_rows`, each followed by the trained items most like it."""
    queries = queries.where(queries.indices < postings.height)
    weights = np.ones(item_count, np.float32)
    neighbours = top_products(queries, postings, items, weights, NEIGHBOUR_COUNT)
    neighbours = neighbours._replace(values=neighbours.values**2)

    spaces = [
        rows.take(np.arange(space, rows.height, CONTENT_SPACES)) for space in range(CONTENT_SPACES)
    ]
    return CSRMatrix.interleaved([*spaces, neighbours])
