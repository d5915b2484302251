"""The gradient of the sampled softmax loss on one batch."""

from typing import NamedTuple

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix, Vector
from braid.kernels.row_sums import add_rows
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
from braid_trainer.models.default.sequence.parameters import Parameters

MASK_POOL_BATCHES = 8


class Gradient(NamedTuple):
    """A gradient, whose tables have rows only for the `items` and `terms` of one batch."""

    items: Indices
    terms: Indices
    values: Parameters


class Dropout:
    """Masks that cost nothing to draw: each is a random stretch of one long mask."""

    def __init__(self, rate: float, settings: Hyperparameters, rng: np.random.Generator) -> None:
        kept = rng.random(MASK_POOL_BATCHES * settings.batch_size * settings.dimensions) >= rate
        self._pool = (kept / (1 - rate)).astype(np.float32)
        self._rng = rng

    def mask(self, values: Matrix) -> Matrix:
        """Return what to multiply these values by."""
        start = self._rng.integers(len(self._pool) - values.size)
        return self._pool[start : start + values.size].reshape(values.shape)


class Objective:
    """The sum of a batch's cross-entropies, with dropout."""

    def __init__(
        self, content: CSRMatrix, settings: Hyperparameters, rng: np.random.Generator
    ) -> None:
        self._content = content
        self._settings = settings
        self._input_dropout = Dropout(settings.input_dropout, settings, rng)
        self._query_dropout = Dropout(settings.query_dropout, settings, rng)
        self._slot_of = np.zeros(max(content.height, content.indices.max(initial=0) + 1), np.int32)
        self._column_of = np.full(content.height, -1, np.int32)

    def gradient(self, parameters: Parameters, batch: Batch) -> Gradient:
        """Return the gradient of the loss on a batch."""
        items, slots = self._slots(np.concatenate([batch.negatives, batch.inputs, batch.targets]))
        inputs, targets = slots[len(batch.negatives) :].reshape(2, -1)
        content = self._content.take(items)
        sums = parameters.own_vectors.take(items, axis=0)
        add_rows(*content, parameters.term_vectors, sums)
        vectors, norms = normalized(sums, 1.0)

        stream = vectors.take(inputs, axis=0)
        input_mask = self._input_dropout.mask(stream)
        stream *= input_mask
        queries, backward = forward(parameters.encoder, stream, batch, self._settings.scale)
        query_mask = self._query_dropout.mask(queries)
        query_gradient, vector_gradient, bias_gradient = self._softmax(
            queries * query_mask, vectors, parameters.item_bias[items], targets, batch
        )

        encoder_gradient = Encoder(*map(np.zeros_like, parameters.encoder.arrays))
        input_gradient = backward(query_gradient * query_mask, encoder_gradient)
        scatter_rows(input_gradient * input_mask, inputs, vector_gradient)
        sum_gradient = np.zeros_like(sums)
        normalize_backward(vector_gradient, vectors, norms, 1.0, sum_gradient)

        terms, term_slots = self._slots(content.indices)
        term_gradient = np.zeros((len(terms), sums.shape[1]), np.float32)
        scatter_content(sum_gradient, content._replace(indices=term_slots), term_gradient)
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
            bias[:count] + batch.corrections,
            queries,
            vectors,
            bias,
            targets,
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
