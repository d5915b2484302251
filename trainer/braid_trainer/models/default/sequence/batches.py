"""Training examples: windows of histories, packed without padding, and their shared negatives."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Mask, Matrix, Vector
from braid.kernels.sequence import gap_buckets
from braid_trainer.models.default.sequence.hyperparameters import Hyperparameters
from braid_trainer.models.default.sequence.negatives import (
    NegativeSampler,
    cluster_items,
    popularity_shares,
    shares_near,
)
from braid_trainer.models.default.sequence.sequences import Sequences

MAX_EXCLUDED_EVENTS = 2000
NEXT_BASKET_SHARE = 0.5


class Batch(NamedTuple):
    """Events, each with the item that came next, and the negatives that they share."""

    inputs: Indices
    event_types: Indices
    gaps: Indices
    starts: Mask
    """Marks the events at which a window begins."""
    targets: Indices
    negatives: Indices
    corrections: Vector
    events: Array
    first_events: Array
    history_items: Indices
    """Before a row's target, its user had `history_items[first_events[row] : events[row] + 1]`."""


def epoch_batches(
    sequences: Sequences, vectors: Matrix, settings: Hyperparameters, rng: np.random.Generator
) -> list[Batch]:
    """Return batches that hold every event with a successor once, in a random order.

    `vectors` are the items' present ones, by which they are clustered.
    """
    sequences, next_items = _resolve_ties(sequences, rng)
    events, starts = _shuffled_windows(sequences, settings.max_history, rng)
    shares = popularity_shares(np.bincount(sequences.items, minlength=len(vectors)))
    order = rng.permutation(len(vectors)).astype(np.int32)
    if settings.clusters == 1:
        sampler = NegativeSampler(shares, settings.negatives, order)
        return _cut(sequences, next_items, events, starts, sampler, settings, rng)

    first_items = sequences.items[events[starts]]
    clusters = cluster_items(vectors, first_items, settings.clusters)
    labels = clusters.labels[first_items][starts.cumsum() - 1]
    batches = []
    for cluster in np.flatnonzero(np.bincount(labels)).tolist():
        rows = np.flatnonzero(labels == cluster)
        sampler = NegativeSampler(shares_near(clusters, cluster, shares), settings.negatives, order)
        batches += _cut(sequences, next_items, events[rows], starts[rows], sampler, settings, rng)
    return [batches[at] for at in rng.permutation(len(batches))]


def _cut(
    sequences: Sequences,
    next_items: Indices,
    events: Array,
    starts: Mask,
    sampler: NegativeSampler,
    settings: Hyperparameters,
    rng: np.random.Generator,
) -> list[Batch]:
    """Return the events in batches of equal size, each with a sample of negatives."""
    count = max(round(len(events) / settings.batch_size), 1)
    bounds = np.arange(count + 1) * len(events) // count
    starts = starts.copy()
    starts[bounds[:-1]] = True

    gaps = np.empty(len(events), np.int32)
    gap_buckets(sequences.times[events], starts, gaps)
    inputs = sequences.items[events]
    event_types = sequences.event_types[events]
    targets = next_items[events]
    users = sequences.indptr.searchsorted(events, side="right") - 1
    first_events = np.maximum(sequences.indptr[users], events - MAX_EXCLUDED_EVENTS)

    def batch(rows: slice) -> Batch:
        negatives = sampler.draw(rng)
        return Batch(
            inputs=inputs[rows],
            event_types=event_types[rows],
            gaps=gaps[rows],
            starts=starts[rows],
            targets=targets[rows],
            negatives=negatives,
            corrections=sampler.corrections(negatives),
            events=events[rows],
            first_events=first_events[rows],
            history_items=sequences.items,
        )

    return [batch(slice(first, last)) for first, last in pairwise(bounds)]


def _resolve_ties(sequences: Sequences, rng: np.random.Generator) -> tuple[Sequences, Indices]:
    """Return the histories with each basket in a random order, and each event's target.

    A basket is a user's events of one time, whose order means nothing. A request may come while a
    basket is being filled or after it, so the target is either the next event's item or a random
    one of the next basket.
    """
    users = sequences.users
    tied = (sequences.times[1:] == sequences.times[:-1]) & (users[1:] == users[:-1])
    if not tied.any():
        return sequences, sequences.items[1:]

    baskets = np.concatenate([[0], np.cumsum(~tied)])
    order = np.argsort(baskets + rng.random(len(baskets)), kind="stable")
    items = sequences.items[order]

    sizes = np.append(np.bincount(baskets), 1)
    next_basket_starts = sizes.cumsum()[baskets]
    has_next_basket = next_basket_starts < sequences.indptr[users + 1]
    targets = np.where(
        has_next_basket & (rng.random(len(items)) < NEXT_BASKET_SHARE),
        next_basket_starts + rng.integers(sizes[baskets + 1]),
        np.arange(len(items)) + 1,
    )
    shuffled = sequences._replace(items=items, event_types=sequences.event_types[order])
    return shuffled, items[targets[:-1]]


def _shuffled_windows(
    sequences: Sequences, max_length: int, rng: np.random.Generator
) -> tuple[Array, Mask]:
    """Return the events that have a successor, window by window, and where each window starts.

    A history that is too long for one window is cut at places that differ from call to call.
    """
    users = sequences.users
    events = np.flatnonzero(users[:-1] == users[1:])
    users = users[events]
    positions = events - sequences.indptr[users]
    too_long = sequences.lengths > max_length + 1
    shifts = rng.integers(max_length, size=len(too_long)) * too_long
    starts = (positions == 0) | ((positions + shifts[users]) % max_length == 0)

    firsts = np.flatnonzero(starts)
    order = rng.permutation(len(firsts))
    lengths = np.diff(firsts, append=len(events))[order]
    moves = firsts[order] - (lengths.cumsum() - lengths)
    shuffled = np.arange(len(events)) + moves.repeat(lengths)
    return events[shuffled], starts[shuffled]
