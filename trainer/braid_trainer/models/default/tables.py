"""The tables that the ranker's features read, besides the factors."""

import numpy as np

from braid.arrays import Array, BothWays, CSRMatrix, Mask, Matrix
from braid.changes import UNDATED
from braid.feedback import Pairs
from braid.kernels.similarities import COLLABORATIVE_ROWS, CONTENT_SPACES
from braid.model.content_features import ContentFeatures, search_rows, space_rows, with_neighbours
from braid.model.features.structure import ITEM_STRUCTURE
from braid.model.head import Head
from braid.model.item_statistics import STATISTICS, Clock, ItemStatistics, compute_statistics
from braid.model.sources.registry import ITEM_SOURCES
from braid.present import latest_time
from braid.times import MINUTE, now
from braid_trainer.executor import Executor, blocks
from braid_trainer.models.default import neighbours
from braid_trainer.training_set import TrainingSet

SIMILARITY_WEIGHTS = {
    "factor cosine": 0.3,
    "text": 0.3,
    "title": 0.05,
    "tags": 0.15,
    "links": 0.2,
    "vector": 0.2,
}
"""`python -m benchmarks similar` measures these."""

_POSTINGS_PER_COLUMN = 100
_MAX_QUERY_TERMS = 12_000_000
"""In a large catalogue, items look for neighbours by their largest terms, so many in all."""
_MIN_TERMS_PER_QUERY = 12
_POPULAR_ITEM_COUNT = 400
_POPULARITY_COLUMNS = [STATISTICS.index(name) for name in ("likers", "trend", "short trend")]
_SHORTEST_PERIOD = 60 * MINUTE
_IMPORT_DURATION = 10 * MINUTE


def content_features(data: TrainingSet, executor: Executor) -> ContentFeatures:
    """Return all items' content features and neighbours, which feedback does not change."""
    word_count = len(data.content.words)
    widths = [0, word_count, len(data.content.tags), data.item_count, word_count]
    offsets = tuple(np.cumsum(widths).tolist())

    batch = data.item_batch()
    dense = {name: batch.dense(name) for name, source in ITEM_SOURCES.items() if source.dense}
    dense = {name: table for name, table in dense.items() if table.any()}

    rows = space_rows(batch, offsets)
    queries, found_by = search_rows(rows, batch, offsets, list(dense))
    del batch  # It holds the uncut rows of all the spaces.

    width = max(offsets[-1], found_by.indices.max(initial=0) + 1)
    postings = found_by.transposed(width).largest(_POSTINGS_PER_COLUMN)
    queries = queries.largest(max(_MAX_QUERY_TERMS // queries.height, _MIN_TERMS_PER_QUERY))
    parts = executor.map(_with_neighbours, blocks(queries.indptr), rows, queries, postings)
    return ContentFeatures(CSRMatrix.stacked(parts), offsets, postings, dense, reads_new_terms=True)


def _with_neighbours(
    block: slice, rows: CSRMatrix, queries: CSRMatrix, postings: CSRMatrix
) -> CSRMatrix:
    own_rows = rows.take(np.arange(block.start * CONTENT_SPACES, block.stop * CONTENT_SPACES))
    items = np.arange(block.start, block.stop, dtype=np.int32)
    return with_neighbours(own_rows, queries.take(items), items, postings, queries.height)


def collaborative_neighbours(data: TrainingSet, executor: Executor) -> CSRMatrix:
    """Return two rows of neighbours for each item: by co-occurrence, and by regression."""
    likings = neighbours.liked(data.users("interest"))
    return CSRMatrix.interleaved(
        [
            neighbours.cooccurrence(likings, data.item_count, executor),
            neighbours.regression(likings, data.item_count),
        ]
    )


def item_structure(feedback: BothWays, collaborative: CSRMatrix, head: Head) -> Matrix:
    """Return each item's `ITEM_STRUCTURE`, and a last row for the items that come later.

    The columns are centred, so that zeros describe an item without feedback as a typical one.
    """
    item_count = feedback.columns.height
    user_counts = feedback.columns.lengths
    cooccurrence = collaborative.take(np.arange(item_count) * COLLABORATIVE_ROWS).csr(item_count)
    closeness = cooccurrence.sum(1)
    history_lengths = np.log1p(feedback.rows.lengths).repeat(feedback.rows.lengths)
    total_history_lengths = np.bincount(feedback.rows.indices, history_lengths, item_count)

    columns = {
        "neighbours' closeness": np.sqrt(closeness),
        "hubness": np.sqrt(cooccurrence.sum(0)),
        "neighbours' likers": cooccurrence @ np.log1p(user_counts) / (closeness + 1e-6),
        "likers' history length": total_history_lengths / np.maximum(user_counts, 1),
        "item vector length": np.log(np.linalg.norm(head.items.vectors, axis=1) + 0.01),
    }
    with_feedback = np.flatnonzero(user_counts)
    rows = np.column_stack([columns[name][with_feedback] for name in ITEM_STRUCTURE])

    table = np.zeros((item_count + 1, len(ITEM_STRUCTURE)), np.float32)
    table[with_feedback] = rows - rows.sum(0) / max(len(rows), 1)
    return table


def clock_of(pairs: Pairs) -> Clock:
    """Return the data's time. Its period is as long as the latest tenth of the pairs took."""
    present = latest_time(pairs["user"], pairs["time"], now())
    times = pairs["time"][pairs["time"] != UNDATED]
    last_tenth = present - np.quantile(times, 0.9) if len(times) else 0
    return Clock(present, float(max(last_tenth, _SHORTEST_PERIOD)))


def item_statistics(data: TrainingSet, head: Head, withheld: Mask | None) -> ItemStatistics:
    """Return all items' statistics. In validation, the `withheld` items stand for new ones."""
    pairs = data.pairs
    clock = clock_of(pairs)
    published = np.array([item.published for item in data.content.items], np.int64)
    new_since = _new_since(data, published)
    average_user = head.users.vectors.sum(0) / np.float32(max(data.user_count, 1))

    table = compute_statistics(
        pairs,
        owners=pairs["item"],
        interest=data.encoding.interest.of(pairs),
        appeal=head.items.vectors @ average_user,
        is_new=published > new_since if withheld is None else withheld,
        clock=clock,
    )
    popularity = table[:, _POPULARITY_COLUMNS].sum(1)
    popular = np.argsort(-popularity, kind="stable")[:_POPULAR_ITEM_COUNT].astype(np.int32)
    return ItemStatistics(table, popular, average_user, clock, new_since)


def _new_since(data: TrainingSet, published: Array) -> int:
    """Return a moment just after nearly all the items that have feedback were published."""
    of_used_items = published[data.encoding.user_counts > 0]
    if not len(of_used_items):
        return 0
    return int(np.quantile(of_used_items, 0.9, method="higher") + _IMPORT_DURATION)
