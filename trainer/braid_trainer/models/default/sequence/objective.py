"""The gradient of the sampled softmax loss on one batch."""

from typing import NamedTuple

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix, Vector
from braid.kernels.sequence import add_content
from braid.kernels.sequence_training import (
    assign_slots,
    exclude_seen,
    normalize_backward,
    scatter_content,
    scatter_rows,
    softmax_gradient,
)
from braid.model.sequence import Encoder, normalized
from braid_trainer.models.default.sequence.batches import Batch
from braid_trainer.models.default.sequence.hyperparameters import Hyperparameters
from braid_trainer.models.default.sequence.network import forward


class Parameters(NamedTuple):
    """What training changes. An item's vector is its own plus its terms', normalised."""

    own_vectors: Matrix
    item_bias: Vector
    term_vectors: Matrix
    encoder: Encoder


class Gradient(NamedTuple):
    """A gradient, whose tables have rows only for the `items` and `terms` of one batch."""

    items: Indices
    terms: Indices
    values: Parameters


class Objective:
    """The sum of a batch's cross-entropies, with dropout."""

    def __init__(
        self,
        content: CSRMatrix,
        inclusion: Vector,
        settings: Hyperparameters,
        rng: np.random.Generator,
    ) -> None:
        self._content = content
        self._corrections = -np.log(np.maximum(inclusion, 1e-12))
        self._settings = settings
        self._rng = rng
        self._slot_of = np.zeros(max(content.height, content.indices.max(initial=0) + 1), np.int32)
        self._column_of = np.full(content.height, -1, np.int32)

        # Each batch takes its dropout mask from a random place in this pool.
        kept = rng.random(8 * settings.batch_size * settings.dimensions) >= settings.dropout
        self._masks = (kept / (1 - settings.dropout)).astype(np.float32)

    def gradient(self, parameters: Parameters, batch: Batch) -> Gradient:
        """Return the gradient of the loss on a batch."""
        items, slots = self._slots(np.concatenate([batch.negatives, batch.inputs, batch.targets]))
        inputs, targets = slots[len(batch.negatives) :].reshape(2, -1)
        content = self._content.take(items)
        sums = parameters.own_vectors.take(items, axis=0)
        dropped = (self._rng.random(len(items)) < self._settings.own_dropout) & (
            content.lengths > 0
        )
        sums[dropped] = 0
        add_content(self._content, items, parameters.term_vectors, sums)
        vectors, norms = normalized(sums, 1.0)

        stream = vectors.take(inputs, axis=0)
        start = self._rng.integers(len(self._masks) - stream.size)
        mask = self._masks[start : start + stream.size].reshape(stream.shape)
        stream *= mask
        queries, backward = forward(parameters.encoder, stream, batch, self._settings.scale)

        query_gradient, vector_gradient, bias_gradient = self._softmax(
            queries, vectors, parameters.item_bias[items], targets, batch
        )
        encoder_gradient = Encoder(*map(np.zeros_like, parameters.encoder.arrays))
        scatter_rows(backward(query_gradient, encoder_gradient) * mask, inputs, vector_gradient)

        sum_gradient = np.zeros_like(sums)
        normalize_backward(vector_gradient, vectors, norms, 1.0, sum_gradient)
        terms, term_slots = self._slots(content.indices)
        term_gradient = np.zeros((len(terms), sums.shape[1]), np.float32)
        scatter_content(sum_gradient, content._replace(indices=term_slots), term_gradient)
        sum_gradient[dropped] = 0
        values = Parameters(sum_gradient, bias_gradient, term_gradient, encoder_gradient)
        return Gradient(items, terms, values)

    def _softmax(
        self, queries: Matrix, vectors: Matrix, bias: Vector, targets: Indices, batch: Batch
    ) -> tuple[Matrix, Matrix, Vector]:
        """Return the loss's gradients by the queries, the vectors and the biases."""
        count = len(batch.negatives)
        logits = queries @ vectors[:count].T
        if self._settings.exclude_seen:
            self._column_of[batch.negatives] = np.arange(count)
            exclude_seen(
                logits, batch.events, batch.first_events, batch.history_items, self._column_of
            )
            self._column_of[batch.negatives] = -1

        query_gradient = np.empty_like(queries)
        vector_gradient = np.zeros_like(vectors)
        bias_gradient = np.zeros_like(bias)
        softmax_gradient(
            logits,
            bias[:count] + self._corrections[batch.negatives],
            queries,
            vectors,
            bias,
            targets,
            self._corrections[batch.targets] * np.float32(self._settings.target_correction),
            query_gradient,
            vector_gradient,
            bias_gradient,
        )
        query_gradient += logits @ vectors[:count]
        vector_gradient[:count] += logits.T @ queries
        return query_gradient, vector_gradient, bias_gradient

    def _slots(self, keys: Indices) -> tuple[Indices, Indices]:
        """Return the distinct keys in the order that they appear, and each key's place there."""
        members = np.empty_like(keys)
        slots = np.empty_like(keys)
        count = assign_slots(keys, self._slot_of, members, slots)
        return members[:count], slots
