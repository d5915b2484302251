"""Training examples: windows of histories, packed without padding, and their shared negatives."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Mask, Vector
from braid.kernels.sequence import gap_buckets
from braid_trainer.models.default.sequence.hyperparameters import Hyperparameters
from braid_trainer.models.default.sequence.sequences import Sequences

MAX_EXCLUDED_EVENTS = 2000


class Batch(NamedTuple):
    """Events, each with the item that came next, and the negatives that they share."""

    inputs: Indices
    event_types: Indices
    gaps: Indices
    starts: Mask
    """Marks the events at which a window begins."""
    targets: Indices
    negatives: Indices
    events: Array
    first_events: Array
    history_items: Indices
    """Before a row's target, its user had `history_items[first_events[row] : events[row] + 1]`."""


def inclusion_probabilities(counts: Array, settings: Hyperparameters) -> Vector:
    """Return each item's chance of being among a batch's negatives; 0 if it has no events."""
    if np.count_nonzero(counts) <= settings.negatives:
        return (counts > 0).astype(np.float32)
    weights = np.where(counts > 0, counts**settings.popularity_power, 0)
    chances: Vector = np.minimum(settings.negatives * weights / weights.sum(), 1).astype(np.float32)
    return chances


def epoch_batches(
    sequences: Sequences, inclusion: Vector, settings: Hyperparameters, rng: np.random.Generator
) -> Iterator[Batch]:
    """Yield batches that hold every transition once, in windows of a random order."""
    sequences = _shuffle_ties(sequences, rng)
    users = sequences.users
    events, starts = _shuffled_windows(sequences, settings.max_history, rng)
    starts[:: settings.batch_size] = True
    gaps = np.empty(len(events), np.int32)
    gap_buckets(sequences.times[events], starts, gaps)
    first_events = np.maximum(sequences.indptr[users[events]], events - MAX_EXCLUDED_EVENTS)
    ahead = rng.geometric(1 - settings.skip, len(events))
    targets = np.where(
        events + ahead < sequences.indptr[users[events] + 1], events + ahead, events + 1
    )

    # Systematic sampling draws each item with exactly its chance, and none twice.
    order = rng.permutation(len(inclusion)).astype(np.int32)
    cumulative = inclusion[order].cumsum(dtype=np.float64)
    for first in range(0, len(events), settings.batch_size):
        rows = slice(first, first + settings.batch_size)
        points = np.arange(rng.random(), cumulative[-1])
        yield Batch(
            inputs=sequences.items[events[rows]],
            event_types=sequences.event_types[events[rows]],
            gaps=gaps[rows],
            starts=starts[rows],
            targets=sequences.items[targets[rows]],
            negatives=order[cumulative.searchsorted(points, side="right")],
            events=events[rows],
            first_events=first_events[rows],
            history_items=sequences.items,
        )


def _shuffle_ties(sequences: Sequences, rng: np.random.Generator) -> Sequences:
    """Return the histories with simultaneous events in a random order, as theirs means nothing."""
    tied = (np.diff(sequences.times) == 0) & (np.diff(sequences.users) == 0)
    if not tied.any():
        return sequences

    moments = np.concatenate([[0], np.cumsum(~tied)])
    order = np.argsort(moments + rng.random(len(moments)), kind="stable")
    return sequences._replace(
        items=sequences.items[order], event_types=sequences.event_types[order]
    )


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
