"""The learned re-scoring of a shortlist, from the factors and much that they leave out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask, Matrix, Vector
from braid.changes import UNDATED
from braid.feedback import Pairs
from braid.kernels.products import top_products
from braid.kernels.rerank import rerank
from braid.kernels.similarities import SPACES
from braid.model.sources import Features, Source

CONTENT: tuple[Source, ...] = ("text", "tags", "neighbourhood", "title")
SIMILARITIES = ("text", "tags", "links", "title", "alike", "cooccurrence", "regression")
PERSONAL = ("factors", "angle", *SIMILARITIES, *(f"recent {name}" for name in SIMILARITIES))
# Nothing that singles an item out, such as the length of its text: the few new items that
# validation has would be learned by heart.
SIGNALS = ("likers", "trend", "short trend", "quality", "age", "has feedback", "appeal", "new")
CONTEXT = ("history", "usual likers", "usual trend", "usual age", "absence")
INPUTS = PERSONAL + SIGNALS + CONTEXT

MOST_COLUMNS = 64
"""Of one item in one space; its weightiest are kept."""
_ALIKE = 30
_HAS_FEEDBACK = SIGNALS.index("has feedback")


@dataclass(frozen=True)
class Reranker:
    """score = x . linear + relu(x @ hidden + bias) . output, for inputs x.

    The hidden units come in multiples of `LANES`.
    """

    linear: Vector
    hidden: Matrix
    bias: Vector
    output: Vector

    def score(self, inputs: Matrix) -> Vector:
        return rerank(inputs, self.linear, self.hidden, self.bias, self.output)


@dataclass(frozen=True)
class Clock:
    """The data's own time."""

    present: int
    period: float
    """The half-life of a trend, in microseconds."""

    def ages(self, times: Array) -> Vector:
        """In periods. What is undated counts as old, and what is later than the present as new."""
        ages: Vector = (np.maximum(self.present - times, 0) / self.period).astype(np.float32)
        return np.where(times == UNDATED, np.float32(100), ages)


@dataclass(frozen=True)
class Blend:
    weights: Reranker
    described: CSRMatrix
    related: CSRMatrix
    """See `braid.kernels.similarities`."""
    offsets: tuple[int, ...]
    """Where each space's columns start, and where the last one's end."""
    postings: CSRMatrix
    """For each column, the items in which it weighs most."""
    signals: Matrix
    favourites: Indices
    """The items that are most liked lately, best first: candidates for everyone."""
    average_user: Vector
    clock: Clock
    new_since: int
    """An item published later is new. Any other without feedback has been passed over."""

    def __post_init__(self) -> None:
        # The kernels check no bounds.
        if (len(self.offsets), len(self.weights.linear)) != (SPACES + 1, len(INPUTS)):
            raise ValueError("its blend has other inputs than this Braid computes")

    @cached_property
    def ordinary(self) -> Vector:
        """The inputs of an item with the mean signals, which is like nothing in the history."""
        inputs, known = np.zeros(len(INPUTS), np.float32), self.signals[:, _HAS_FEEDBACK] > 0
        inputs[len(PERSONAL) : -len(CONTEXT)] = self.signals[known].sum(0) / max(known.sum(), 1)
        return inputs


def weightiest(rows: CSRMatrix, most: int) -> CSRMatrix:
    """Each row's `most` largest entries, in their order."""
    if rows.lengths.max(initial=0) <= most:
        return rows
    owners = rows.owners
    places = np.empty(len(owners), np.int64)
    places[np.lexsort((-rows.values, owners))] = np.arange(len(owners)) - rows.indptr[owners]
    return rows.where(places < most)


def content_rows(features: Features, offsets: tuple[int, ...]) -> CSRMatrix:
    """The `SPACES` rows of each item, over one range of columns."""
    spaces = [weightiest(features(source), MOST_COLUMNS) for source in CONTENT]
    shifted = zip(spaces, offsets, strict=False)
    return CSRMatrix.interleaved([rows._replace(indices=rows.indices + at) for rows, at in shifted])


def describe(content: CSRMatrix, keys: Indices, postings: CSRMatrix, item_count: int) -> CSRMatrix:
    """Add to each item's content rows the trained items that share most with it."""
    whole = content._replace(indptr=content.indptr[::SPACES].copy())
    alike = top_products(whole, postings, keys, np.ones(item_count, np.float32), _ALIKE)
    spaces = [content.take(np.arange(space, content.height, SPACES)) for space in range(SPACES)]
    return CSRMatrix.interleaved([*spaces, alike._replace(values=alike.values**2)])


def signals(
    pairs: Pairs, owners: Indices, interest: Vector, appeal: Vector, new: Mask, clock: Clock
) -> Matrix:
    """`SIGNALS` for a batch of items.

    `owners` gives each pair's place in the batch, and `appeal` each item's product with the
    average user.
    """
    size, ages, liked = len(appeal), clock.ages(pairs["time"]), interest.clip(0, 1)
    users = np.bincount(owners, minlength=size)
    oldest = np.zeros(size, np.float32)
    np.maximum.at(oldest, owners, ages)
    columns = [
        np.log1p(np.bincount(owners, liked, size)),
        np.log1p(np.bincount(owners, liked * np.exp2(-ages), size)),
        np.log1p(np.bincount(owners, liked * np.exp2(-ages * 6), size)),
        np.bincount(owners, np.minimum(interest, 1.5) - 1, size) / (users + 3),
        np.log(oldest + 0.1),
        users > 0,
        np.cbrt(appeal),
        new / (1 + users),
    ]
    return np.column_stack(columns).astype(np.float32)
