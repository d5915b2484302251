"""What the default model learns from the order and the times of events, where they are dated."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import CSRMatrix, Vector
from braid.model.index import Index
from braid.model.ranker import Ranker
from braid.model.sequence import SequenceModel
from braid.model.sources import SourceReader
from braid.times import MINUTE

VISIT_GAP = 30 * MINUTE
"""A longer pause between two of a user's events starts a new visit."""

SUCCESSOR_TABLES = ("transitions", "same visit", "same order", "order regression")


@dataclass(frozen=True)
class Temporal:
    successors: CSRMatrix
    """For each item, a row of other items in each of the `SUCCESSOR_TABLES`."""
    repeat_rates: Vector
    """The root of the share of each item's users who came back to it, and last, a new item's."""
    has_repeats: bool
    """Whether users come back to items often enough for their own items to be candidates."""
    order_type: int
    """The commonest event type in orders, which a cart's items are given."""
    together_ranker: Ranker
    ranks_first_visits: bool = False
    """Whether the ranker has learned from enough visitors without a history to rank for them."""
    sequence: SequenceModel | None = None
    sequence_index: Index | None = None
    """It holds the sequence model's item vectors, each followed by the item's bias."""


def sequence_content(read: SourceReader, word_count: int) -> CSRMatrix:
    """Return the terms that the sequence model reads of each item: title words, and then tags."""
    words = read("title words")
    tags = read("tag counts")
    both = CSRMatrix.interleaved([words, tags._replace(indices=tags.indices + word_count)])
    return CSRMatrix(both.indptr[::2].copy(), both.indices, np.ones_like(both.values))
