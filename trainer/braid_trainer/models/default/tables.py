"""What the blend reads beside the factors: content rows, neighbour tables and item signals."""

from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Rows
from braid.changes import UNDATED
from braid.feedback import Pairs, latest_time
from braid.kernels.blend import SPACES
from braid.snapshot import blend
from braid.snapshot.blend import Blend, Clock, Weights
from braid.snapshot.head import Head
from braid_trainer.executor import Executor, blocks
from braid_trainer.models.default import neighbours
from braid_trainer.training_set import TrainingSet

_POSTINGS = 100
_FAVOURITES = 400
_HOUR = 3600e6


class Described(NamedTuple):
    """The part that feedback does not change."""

    rows: Rows
    offsets: tuple[int, ...]
    postings: Rows

    @classmethod
    def of(cls, data: TrainingSet, executor: Executor) -> Self:
        widths = [0, len(data.content.words), len(data.content.tags), data.item_count]
        offsets = tuple(np.cumsum(widths).tolist())
        content = blend.content_rows(data.items, offsets)
        whole = content._replace(indptr=content.indptr[::SPACES].copy())
        postings = blend.weightiest(Rows.of(whole.csr(offsets[-1]).T), _POSTINGS)
        parts = executor.map(_describe_block, blocks(whole.indptr), content, postings)
        return cls(Rows.stacked(parts), offsets, postings)


def _describe_block(block: slice, content: Rows, postings: Rows) -> Rows:
    rows = content.take(np.arange(block.start * SPACES, block.stop * SPACES))
    keys = np.arange(block.start, block.stop, dtype=np.int32)
    return blend.describe(rows, keys, postings, content.height // SPACES)


def _clock(rows: Pairs) -> Clock:
    """A trend's half-life is the time that the latest tenth of the pairs took."""
    present, times = latest_time(rows), rows["time"][rows["time"] != UNDATED]
    tenth = present - np.quantile(times, 0.9) if len(times) else 0
    return Clock(present, float(max(tenth, _HOUR)))


def related(data: TrainingSet, executor: Executor) -> Rows:
    likes = neighbours.liked(data.users("interest"))
    return Rows.interleaved(
        [
            neighbours.cooccurrence(likes, data.item_count, executor),
            neighbours.regression(likes, data.item_count),
        ]
    )


def build(
    data: TrainingSet, head: Head, described: Described, weights: Weights, executor: Executor
) -> Blend:
    clock, rows = _clock(data.pairs), data.pairs
    average_user = head.users.vectors.sum(0) / np.float32(max(data.user_count, 1))
    interest, vectors = data.encoding.interest.of(rows), head.items.vectors
    signals = blend.signals(
        rows, rows["item"], interest, vectors, described.rows, average_user, clock
    )
    liked = signals[:, :3].sum(1)
    favourites = np.argsort(-liked, kind="stable")[:_FAVOURITES].astype(np.int32)
    return Blend(
        weights,
        described.rows,
        related(data, executor),
        described.offsets,
        described.postings,
        signals,
        favourites,
        average_user,
        clock,
    )
