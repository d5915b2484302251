"""What training changes in one member of the ensemble, and where it starts from."""

from dataclasses import replace
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy import sparse

from braid.arrays import Array, CSRMatrix, Matrix, Vector
from braid.kernels.sequence import GAP_BUCKETS
from braid.model.sequence import Encoder, SequenceModel, content_sums, normalized
from braid_trainer.models.default.sequence.hyperparameters import Hyperparameters
from braid_trainer.models.default.sequence.sequences import Sequences

OWN_DEVIATION = 0.02
TERM_DEVIATION = 0.03
COOCCURRENCE_DEVIATION = 0.1
COOCCURRENCE_DISTANCE = 3
SMOOTHING_ROUNDS = 4


class Parameters(NamedTuple):
    """An item's vector is its own plus its terms', normalised."""

    own_vectors: Matrix
    item_bias: Vector
    term_vectors: Matrix
    encoder: Encoder

    def item_vectors(self, content: CSRMatrix) -> tuple[Matrix, Vector]:
        """Return every item's vector, and the length that it had before normalising."""
        sums = content_sums(content, self.term_vectors)
        sums += self.own_vectors
        return normalized(sums, 1.0)


def initial_parameters(
    sequences: Sequences,
    items: int,
    terms: int,
    settings: Hyperparameters,
    rng: np.random.Generator,
) -> Parameters:
    """Return a member's first values. An item without events has no vector of its own."""
    counts = np.bincount(sequences.items, minlength=items)
    own_vectors = OWN_DEVIATION * rng.standard_normal((items, settings.dimensions), np.float32)
    own_vectors[counts == 0] = 0
    if settings.start_from_cooccurrence:
        own_vectors = _smoothed(own_vectors, sequences)

    item_bias = (np.log(np.maximum(counts, 1)) / 2).astype(np.float32)
    term_vectors = TERM_DEVIATION * rng.standard_normal((terms, settings.dimensions), np.float32)
    encoder = _with_types(_initial_encoder(settings, rng), sequences)
    return Parameters(own_vectors, item_bias, term_vectors, encoder)


def restored_parameters(
    start: SequenceModel,
    member: int,
    sequences: Sequences,
    content: CSRMatrix,
    terms: int,
    settings: Hyperparameters,
    rng: np.random.Generator,
) -> Parameters:
    """Return a copy of what a member of `start` has learned, with first values for what is new."""
    settings = replace(settings, start_from_cooccurrence=False)
    own_vectors, item_bias, term_vectors, _ = initial_parameters(
        sequences, content.height, terms, settings, rng
    )
    columns = slice(member * settings.dimensions, (member + 1) * settings.dimensions)
    term_vectors[: len(start.term_vectors)] = start.term_vectors[:, columns]

    known = np.flatnonzero(start.trained_items)
    lengths = start.item_norms[known, member] * sqrt(settings.members)
    sums = start.item_vectors[known, columns] * lengths[:, None]
    own_vectors[known] = sums - content_sums(content.take(known), term_vectors)
    item_bias += start.new_item_bias
    item_bias[known] = start.item_bias[known]

    encoder = Encoder(*map(np.copy, start.encoders[member].arrays))
    return Parameters(own_vectors, item_bias, term_vectors, _with_types(encoder, sequences))


def _initial_encoder(settings: Hyperparameters, rng: np.random.Generator) -> Encoder:
    """Return weights with no event types yet.

    The first recurrence begins as moving averages of the history's vectors, at many time scales,
    so that the query resembles the history before anything is learned.
    """

    def weights(inputs: int, outputs: int, size: float) -> Array:
        shape = (settings.blocks, inputs, outputs)
        return rng.normal(0, size / sqrt(inputs), shape).astype(np.float32)

    dimensions = settings.dimensions
    copies = settings.state_width // dimensions
    identities = np.tile(np.eye(dimensions), copies)
    value_weights = weights(dimensions, settings.state_width, 0.5)
    value_weights[0] = identities / 2
    state_weights = weights(settings.state_width, dimensions, 0.1)
    state_weights[0] = identities.T * 2 / (copies * sqrt(dimensions))

    gate_bias = np.linspace(-4, 2, settings.state_width, dtype=np.float32)
    return Encoder(
        type_vectors=np.zeros((0, dimensions), np.float32),
        gap_vectors=np.zeros((GAP_BUCKETS, dimensions), np.float32),
        gate_weights=weights(dimensions, settings.state_width, 0.5),
        gate_bias=np.tile(gate_bias, (settings.blocks, 1)),
        value_weights=value_weights,
        state_weights=state_weights,
        hidden_weights=weights(dimensions, settings.hidden_width, 0.5),
        hidden_bias=np.zeros((settings.blocks, settings.hidden_width), np.float32),
        output_weights=weights(settings.hidden_width, dimensions, 0.1),
    )


def _with_types(encoder: Encoder, sequences: Sequences) -> Encoder:
    """Return the encoder with a vector for every event type of the histories."""
    types = int(sequences.event_types.max(initial=-1)) + 1
    missing = max(types - len(encoder.type_vectors), 0)
    return replace(encoder, type_vectors=np.pad(encoder.type_vectors, ((0, missing), (0, 0))))


def _smoothed(vectors: Matrix, sequences: Sequences) -> Matrix:
    """Return random vectors after averaging them over items that are near in the histories.

    Whitening after each round keeps them from all becoming the same.
    """
    items = sequences.items
    users = sequences.users
    graph = sparse.csr_array((len(vectors), len(vectors)), dtype=np.float32)
    for distance in range(1, COOCCURRENCE_DISTANCE + 1):
        earlier = items[:-distance]
        later = items[distance:]
        paired = (users[:-distance] == users[distance:]) & (earlier != later)
        weights = np.full(np.count_nonzero(paired), 1 / distance, np.float32)
        graph += sparse.csr_array((weights, (earlier[paired], later[paired])), graph.shape)
    graph = (graph + graph.T).sqrt()

    has_events = vectors.any(axis=1)
    vectors, _ = normalized(vectors, 1.0)
    for _ in range(SMOOTHING_ROUNDS):
        vectors = normalized(graph @ vectors, 1.0)[0] + vectors / np.float32(2)
        vectors[has_events] -= vectors[has_events].mean(axis=0)
        variances, axes = np.linalg.eigh(vectors.T @ vectors)
        # The floor is for catalogues with fewer items than dimensions.
        deviations = np.sqrt(np.maximum(variances, 1e-3))
        vectors, _ = normalized(vectors @ (axes / deviations @ axes.T), 1.0)
    return vectors * np.float32(COOCCURRENCE_DEVIATION * sqrt(vectors.shape[1]))
