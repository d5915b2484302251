"""The sequence model's size and schedule, chosen from the shape of the data."""

from dataclasses import dataclass

import numpy as np

from braid_trainer.models.default.sequence.sequences import Sequences

MAX_EXAMPLES = 20_000_000
"""The most transitions that a fit trains on, counting every epoch of every member."""
ENSEMBLE_SIZE = 3
MAX_ENSEMBLE_TRANSITIONS = 1_500_000
LARGE_DATA_TRANSITIONS = 250_000
DENSE_TRANSITIONS_PER_ITEM = 100
LONG_HISTORY_TRANSITIONS = 30
LARGE_BASKET_SIZE = 4
TRANSITIONS_PER_CLUSTER = 2700
MAX_CLUSTERS = 256
MAX_CLUSTERS_TIMES_ITEMS = 20_000_000
"""Each epoch weighs every item as a negative for every cluster."""


@dataclass(frozen=True)
class Hyperparameters:
    """Widths are multiples of 16, and `state_width` is a multiple of `dimensions`."""

    members: int
    """The number of networks, which are trained apart and whose logits are averaged."""
    epochs: float
    batch_size: int
    blocks: int
    hidden_width: int
    max_history: int
    input_dropout: float
    query_dropout: float
    negatives: int
    clusters: int
    """The number of groups of similar items, each with batches and hard negatives of its own."""
    exclude_seen: bool
    """Whether the items that a user already had are left out of the negatives."""
    start_from_cooccurrence: bool
    dimensions: int = 64
    state_width: int = 128
    scale: float = 13.0
    encoder_rate: float = 0.002
    table_rate: float = 0.025


def choose_hyperparameters(sequences: Sequences) -> Hyperparameters:
    """Return the settings for these histories.

    On sparse data one network overfits within a few epochs, so the time is better spent on an
    ensemble. On dense or very large data it goes to one network. One is also enough for long
    histories, of which the ranker's other features know much, and a small one for large baskets,
    which have little order to learn.
    """
    transitions = max(sequences.transitions, 1)
    items = int(np.count_nonzero(np.bincount(sequences.items)))
    baskets = sequences.basket_size > LARGE_BASKET_SIZE
    dense = transitions > DENSE_TRANSITIONS_PER_ITEM * items and not baskets
    long = transitions > LONG_HISTORY_TRANSITIONS * np.count_nonzero(sequences.lengths)
    large = transitions > LARGE_DATA_TRANSITIONS

    one_is_enough = dense or long or baskets or transitions > MAX_ENSEMBLE_TRANSITIONS
    members = 1 if one_is_enough else ENSEMBLE_SIZE
    epochs = 12 if dense else np.interp(transitions, [10_000, 100_000, 400_000], [8, 6, 4])
    affordable_clusters = max(MAX_CLUSTERS_TIMES_ITEMS // max(items, 1), 1)
    clusters = min(transitions // TRANSITIONS_PER_CLUSTER, MAX_CLUSTERS, affordable_clusters)
    return Hyperparameters(
        members=members,
        epochs=float(min(epochs, MAX_EXAMPLES / (members * transitions))),
        batch_size=int(np.clip(transitions // 32, 64, 256 if long and not large else 512)),
        blocks=2 if long and large and not baskets else 1,
        hidden_width=128 if dense else 32,
        max_history=100 if long else 50,
        input_dropout=0.1 if dense else 0.2,
        query_dropout=0.0 if dense else 0.15,
        negatives=256 if large else 384,
        clusters=clusters if large else 1,
        exclude_seen=sequences.repeat_share < 0.01,
        start_from_cooccurrence=large,
    )
