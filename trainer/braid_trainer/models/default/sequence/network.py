"""The encoder's forward and backward passes over a batch."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from braid.arrays import Mask, Matrix
from braid.kernels.sequence import add_embeddings, rectify, recur
from braid.kernels.sequence_training import normalize_backward, recur_backward, scatter_rows
from braid.model.sequence import Encoder, normalized
from braid_trainer.models.default.sequence.batches import Batch

Backward = Callable[[Matrix, Encoder], None]
"""Turns the stream's gradient after a layer into that before it, and writes the weights' own."""


def forward(
    encoder: Encoder, stream: Matrix, batch: Batch, scale: float
) -> tuple[Matrix, Callable[[Matrix, Encoder], Matrix]]:
    """Return the query after each event, and the function that propagates their gradient back.

    `stream` holds the input items' vectors, and is overwritten. The function returns their
    gradient, and writes that of the weights to its second argument, which must start as zeros.
    """
    add_embeddings(encoder.type_vectors, batch.event_types, stream)
    add_embeddings(encoder.gap_vectors, batch.gaps, stream)
    layers = []
    for block in range(len(encoder.gate_weights)):
        layers.append(_add_recurrence(encoder, block, stream, batch.starts))
        layers.append(_add_feed_forward(encoder, block, stream))
    queries, norms = normalized(stream, scale)

    def backward(query_gradient: Matrix, out: Encoder) -> Matrix:
        gradient = np.zeros_like(queries)
        normalize_backward(query_gradient, queries, norms, scale, gradient)
        for layer in reversed(layers):
            layer(gradient, out)
        scatter_rows(gradient, batch.event_types, out.type_vectors)
        scatter_rows(gradient, batch.gaps, out.gap_vectors)
        return gradient

    return queries, backward


def _add_recurrence(encoder: Encoder, block: int, stream: Matrix, starts: Mask) -> Backward:
    """Add a block's gated linear recurrence to the stream."""
    length = sqrt(stream.shape[1])
    inputs, norms = normalized(stream, length)
    gates = inputs @ encoder.gate_weights[block]
    values = inputs @ encoder.value_weights[block]
    states = np.empty_like(values)
    recur(gates, encoder.gate_bias[block], values, starts, states)
    stream += states @ encoder.state_weights[block]

    def backward(gradient: Matrix, out: Encoder) -> None:
        out.state_weights[block] = states.T @ gradient
        recur_backward(gradient @ encoder.state_weights[block].T, gates, values, states, starts)
        out.gate_weights[block] = inputs.T @ gates
        out.gate_bias[block] = gates.sum(axis=0)
        out.value_weights[block] = inputs.T @ values

        input_gradient = gates @ encoder.gate_weights[block].T
        input_gradient += values @ encoder.value_weights[block].T
        normalize_backward(input_gradient, inputs, norms, length, gradient)

    return backward


def _add_feed_forward(encoder: Encoder, block: int, stream: Matrix) -> Backward:
    """Add a block's two-layer network to the stream."""
    length = sqrt(stream.shape[1])
    inputs, norms = normalized(stream, length)
    hidden = inputs @ encoder.hidden_weights[block]
    rectify(hidden, encoder.hidden_bias[block])
    stream += hidden @ encoder.output_weights[block]

    def backward(gradient: Matrix, out: Encoder) -> None:
        out.output_weights[block] = hidden.T @ gradient
        hidden_gradient = gradient @ encoder.output_weights[block].T
        hidden_gradient *= hidden > 0
        out.hidden_weights[block] = inputs.T @ hidden_gradient
        out.hidden_bias[block] = hidden_gradient.sum(axis=0)

        input_gradient = hidden_gradient @ encoder.hidden_weights[block].T
        normalize_backward(input_gradient, inputs, norms, length, gradient)

    return backward
