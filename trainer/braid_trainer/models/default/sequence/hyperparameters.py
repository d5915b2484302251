"""The sequence model's size and schedule, chosen from the shape of the data."""

from dataclasses import dataclass

import numpy as np

from braid_trainer.models.default.sequence.sequences import Sequences

MAX_EVENTS = 10_000_000
MAX_EXAMPLES = 20_000_000


@dataclass(frozen=True)
class Hyperparameters:
    epochs: float
    blocks: int
    dropout: float
    exclude_seen: bool
    batch_size: int = 1024
    dimensions: int = 64
    state_width: int = 128
    hidden_width: int = 128
    max_history: int = 50
    negatives: int = 512
    scale: float = 12.0
    network_rate: float = 0.002
    item_rate: float = 0.04
    term_rate: float = 0.04
    bias_rate: float = 0.02
    memory: float = 0.99
    decay: float = 0.0
    network_decay: float = 0.0
    initial_size: float = 0.1
    own_dropout: float = 0.0
    branch_dropout: float = 0.0
    popularity_power: float = 0.5
    target_correction: float = 1.0
    bias_start: float = 0.5
    skip: float = 0.0
    cooldown: float = 0.5


def choose_hyperparameters(sequences: Sequences) -> Hyperparameters:
    """Return the settings for these histories."""
    transitions = max(sequences.transitions, 1)
    long_histories = transitions > 30 * np.count_nonzero(sequences.lengths)
    epochs = min(8 * (transitions / 130_000) ** -0.35, 20, MAX_EXAMPLES / transitions)
    return Hyperparameters(
        epochs=epochs,
        blocks=2 if long_histories else 1,
        dropout=0.2 if long_histories else 0.4,
        exclude_seen=sequences.repeat_share < 0.01,
        batch_size=int(np.clip(transitions // 32, 64, 1024)),
    )
