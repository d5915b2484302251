"""The tables that the default model builds from the order and the times of events."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from braid.arrays import Array, CSRMatrix, Mask, Vector, distinct, isin_sorted, packed
from braid.changes import UNDATED
from braid.model.index import Index
from braid.model.item_statistics import Clock
from braid.model.ranker import Ranker
from braid.model.sequence import SequenceModel
from braid.model.temporal import VISIT_GAP, Temporal, sequence_content
from braid_trainer.executor import Executor
from braid_trainer.models.default import neighbours
from braid_trainer.models.default.sequence.fit import fit_sequence
from braid_trainer.models.default.sequence.sequences import Sequences
from braid_trainer.training_set import TrainingSet

UNTRAINED_TOGETHER_RANKER = Ranker.of_weights(
    {"same order": 8, "same visit": 2, "cooccurrence": 1, "factor cosine": 1, "likers": 0.3}
)

_MAX_TIMELINE_EVENTS = 10_000_000
_TRANSITION_WINDOW = 3
_TRANSITION_COUNT = 50
_TRANSITION_PRIOR = 2
_RECENCY_HALF_LIFE = 2  # periods of the clock
_MIN_RECENCY = 0.2
_ORDER_STRENGTH = 2  # That of `cart`; a `view` or a `click` is weaker.
_MIN_ORDERS = 50
_MIN_REPEAT_SHARE = 0.01
_REPEAT_PRIOR_USERS = 5
_MIN_CLUSTERED_ITEMS = 15_000  # With fewer, clusters save little and miss good candidates.


def timelines(data: TrainingSet) -> Sequences:
    """Return each user's dated, positive events on the items that interest them.

    Of large data, only the latest events are read.
    """
    events = data.events
    keep = data.strengths[events["type"]] > 0
    keep &= events["time"] != UNDATED
    pairs = data.pairs
    others = pairs[data.encoding.interest.of(pairs) <= 0]
    if len(others):
        codes = packed(events["user"], events["item"])
        keep &= ~isin_sorted(codes, packed(others["user"], others["item"]))

    positions = np.flatnonzero(keep)
    if len(positions) > _MAX_TIMELINE_EVENTS:
        by_time = events["time"][positions].argpartition(-_MAX_TIMELINE_EVENTS)
        positions = np.sort(positions[by_time[-_MAX_TIMELINE_EVENTS:]])
    order = positions[np.lexsort((events["time"][positions], events["user"][positions]))]
    starts = np.flatnonzero(np.diff(events["user"][order], prepend=-1))
    indptr = np.append(starts, len(order))
    return Sequences(indptr, events["item"][order], events["type"][order], events["time"][order])


def fit_sequence_model(
    data: TrainingSet, sequences: Sequences, seed: int, start: SequenceModel | None = None
) -> SequenceModel:
    """Return the sequence model of these timelines, or a brief continuation of `start` on them."""
    word_count = len(data.encoding.words)
    content = sequence_content(data.items, word_count)
    width = word_count + len(data.encoding.tags)
    return fit_sequence(sequences, content, seed, start, content_width=width)


def sequence_index(model: SequenceModel, retired: Mask | None) -> Index:
    vectors = np.column_stack([model.item_vectors, model.item_bias])
    return Index.build(vectors, _MIN_CLUSTERED_ITEMS, left_out=retired)


def visit_starts(users: Array, times: Array) -> Mask:
    """Return which events begin a visit, given events that are sorted by user and time."""
    is_start: Mask = (np.diff(users, prepend=-1) != 0) | (np.diff(times, prepend=0) > VISIT_GAP)
    return is_start


class Orders(NamedTuple):
    """Which events make up orders: the strong ones if they come in groups, and otherwise all."""

    is_order_type: Mask
    commonest_type: int

    @classmethod
    def of(cls, sequences: Sequences, strengths: Vector) -> "Orders":
        strong = sequences.where(strengths[sequences.event_types] >= _ORDER_STRENGTH)
        joins_another = ~visit_starts(strong.users, strong.times)
        is_order_type = strengths >= _ORDER_STRENGTH
        if joins_another.sum() < _MIN_ORDERS:
            is_order_type = strengths > 0
        type_counts = np.bincount(sequences.event_types, minlength=len(strengths))
        return cls(is_order_type, int(((type_counts + 1) * is_order_type).argmax()))


def temporal_tables(
    data: TrainingSet, sequences: Sequences, clock: Clock, executor: Executor
) -> Temporal:
    """Return the tables of successors and the repeat rates, as yet without a sequence model."""
    item_count = data.item_count
    orders = Orders.of(sequences, data.strengths)

    visits = _baskets(sequences, clock, item_count)
    same_visit = neighbours.cooccurrence(visits, item_count, executor)
    is_in_order = orders.is_order_type[sequences.event_types]
    if is_in_order.all():
        baskets = visits
        same_order = same_visit
        same_visit = same_visit.where(np.zeros(len(same_visit.values), bool))
    else:
        baskets = _baskets(sequences.where(is_in_order), clock, item_count)
        same_order = neighbours.cooccurrence(baskets, item_count, executor)

    tables = [
        _transitions(sequences, clock, item_count),
        same_visit,
        same_order,
        neighbours.regression(baskets, item_count),
    ]
    repeat_rates, repeat_share = _repeat_rates(sequences, item_count)
    return Temporal(
        successors=CSRMatrix.interleaved(tables),
        repeat_rates=repeat_rates,
        has_repeats=repeat_share >= _MIN_REPEAT_SHARE,
        order_type=orders.commonest_type,
        together_ranker=UNTRAINED_TOGETHER_RANKER,
    )


def _recency(times: Array, clock: Clock) -> Vector:
    """Return the weight of events at these times, in which old ones still count a little."""
    decayed = np.exp2(-clock.ages(times) / _RECENCY_HALF_LIFE)
    return (_MIN_RECENCY + (1 - _MIN_RECENCY) * decayed).astype(np.float32)


def _baskets(sequences: Sequences, clock: Clock, item_count: int) -> CSRMatrix:
    """Return a row for each visit, with the root of its recency in its items' columns."""
    is_start = visit_starts(sequences.users, sequences.times)
    codes = distinct(packed(is_start.cumsum() - 1, sequences.items))
    baskets = neighbours.liked(CSRMatrix.unpacked(codes, np.ones(len(codes)), is_start.sum()))
    weights = np.sqrt(_recency(sequences.times[is_start], clock))
    return baskets._replace(values=weights.repeat(baskets.lengths))


def _transitions(sequences: Sequences, clock: Clock, item_count: int) -> CSRMatrix:
    """Return about the chance of each item to come within a few events after each other item."""
    users = sequences.users
    items = sequences.items
    recency = _recency(sequences.times, clock)

    counts = sparse.csr_array((item_count, item_count), dtype=np.float32)
    for distance in range(1, _TRANSITION_WINDOW + 1):
        earlier = slice(None, -distance)
        later = slice(distance, None)
        is_transition = (users[earlier] == users[later]) & (items[earlier] != items[later])
        is_transition &= sequences.times[earlier] < sequences.times[later]
        ends = items[earlier][is_transition], items[later][is_transition]
        weights = recency[later][is_transition] / np.float32(distance**2)
        counts += sparse.csr_array((weights, ends), counts.shape)

    matrix = CSRMatrix.of(counts)
    totals = (counts.sum(1) + _TRANSITION_PRIOR).astype(np.float32)
    matrix = matrix._replace(values=matrix.values / totals.repeat(matrix.lengths))
    return matrix.largest(_TRANSITION_COUNT)


def _repeat_rates(sequences: Sequences, item_count: int) -> tuple[Vector, float]:
    """Return `Temporal.repeat_rates`, and the share of all pairs that were repeated."""
    codes = packed(sequences.users, sequences.items)
    order = codes.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    ends = np.append(starts[1:], len(order))[: len(starts)] - 1
    is_repeated = sequences.times[order[starts]] < sequences.times[order[ends]]

    items = sequences.items[order[starts]]
    share = float(is_repeated.sum() / max(len(items), 1))
    repeats = np.bincount(items, is_repeated, item_count + 1) + share * _REPEAT_PRIOR_USERS
    users = np.bincount(items, minlength=item_count + 1) + _REPEAT_PRIOR_USERS
    return np.sqrt(repeats / users).astype(np.float32), share
