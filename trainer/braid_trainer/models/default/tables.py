"""What the blend reads beside the factors: content rows, neighbour tables and item signals."""

from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, CSRMatrix, Mask
from braid.changes import UNDATED
from braid.feedback import Pairs, latest_time
from braid.kernels.similarities import SPACES
from braid.model import blend
from braid.model.blend import Blend, Clock, Reranker
from braid.model.head import Head
from braid.times import SECOND
from braid_trainer.executor import Executor, blocks
from braid_trainer.models.default import neighbours
from braid_trainer.training_set import TrainingSet

_POSTINGS = 100
_FAVOURITES = 400
_HOUR = 3600 * SECOND


class Described(NamedTuple):
    """The part that feedback does not change."""

    rows: CSRMatrix
    offsets: tuple[int, ...]
    postings: CSRMatrix

    @classmethod
    def of(cls, data: TrainingSet, executor: Executor) -> Self:
        words = len(data.content.words)
        widths = [0, words, len(data.content.tags), data.item_count, words]
        offsets = tuple(np.cumsum(widths).tolist())
        content = blend.content_rows(data.items, offsets)
        whole = content._replace(indptr=content.indptr[::SPACES].copy())
        postings = blend.weightiest(whole.transposed(offsets[-1]), _POSTINGS)
        parts = executor.map(_describe_block, blocks(whole.indptr), content, postings)
        return cls(CSRMatrix.stacked(parts), offsets, postings)


def _describe_block(block: slice, content: CSRMatrix, postings: CSRMatrix) -> CSRMatrix:
    rows = content.take(np.arange(block.start * SPACES, block.stop * SPACES))
    keys = np.arange(block.start, block.stop, dtype=np.int32)
    return blend.describe(rows, keys, postings, content.height // SPACES)


def clock_of(rows: Pairs) -> Clock:
    """A trend's half-life is the time that the latest tenth of the pairs took."""
    present, times = latest_time(rows), rows["time"][rows["time"] != UNDATED]
    tenth = present - np.quantile(times, 0.9) if len(times) else 0
    return Clock(present, float(max(tenth, _HOUR)))


def _related(data: TrainingSet, executor: Executor) -> CSRMatrix:
    likes = neighbours.liked(data.users("interest"))
    return CSRMatrix.interleaved(
        [
            neighbours.cooccurrence(likes, data.item_count, executor),
            neighbours.regression(likes, data.item_count),
        ]
    )


def _new_since(data: TrainingSet, published: Array) -> int:
    """A little after nearly all the items that have feedback were published."""
    known = published[data.encoding.user_counts > 0]
    return int(np.quantile(known, 0.9, method="higher") + _HOUR / 6) if len(known) else 0


def build(
    data: TrainingSet,
    head: Head,
    described: Described,
    weights: Reranker,
    executor: Executor,
    withheld: Mask | None = None,
) -> Blend:
    """`withheld` marks the items that stand for new ones in a validation part."""
    clock, rows = clock_of(data.pairs), data.pairs
    published = np.array([item.published for item in sorted(data.records.items)], np.int64)
    new_since = _new_since(data, published)
    average_user = head.users.vectors.sum(0) / np.float32(max(data.user_count, 1))
    signals = blend.signals(
        rows,
        rows["item"],
        data.encoding.interest.of(rows),
        head.items.vectors @ average_user,
        published > new_since if withheld is None else withheld,
        clock,
    )
    liked = signals[:, : blend.SIGNALS.index("quality")].sum(1)
    return Blend(
        weights,
        described.rows,
        _related(data, executor),
        described.offsets,
        described.postings,
        signals,
        np.argsort(-liked, kind="stable")[:_FAVOURITES].astype(np.int32),
        average_user,
        clock,
        new_since,
    )
