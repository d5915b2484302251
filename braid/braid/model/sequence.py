"""The sequence model, which turns a history into a query that scores the next item."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix, Vector
from braid.kernels.row_sums import add_rows
from braid.kernels.sequence import encode_history, normalize


@dataclass(frozen=True)
class Encoder:
    """One network's weights. All but the first two have a leading axis for the blocks.

    An event enters as its item's vector plus those of its type and of the gap before it. Each
    block adds to that stream a gated linear recurrence, and then a two-layer network.
    """

    type_vectors: Matrix
    gap_vectors: Matrix
    gate_weights: Array
    gate_bias: Matrix
    value_weights: Array
    state_weights: Array
    hidden_weights: Array
    hidden_bias: Matrix
    output_weights: Array

    @property
    def arrays(self) -> tuple[Array, ...]:
        """The weights, in the order of the fields."""
        return tuple(vars(self).values())


@dataclass(frozen=True)
class SequenceModel:
    """An item's logit for coming next is `query @ item_vectors[item] + item_bias[item]`.

    That is the mean logit of an ensemble, whose members' vectors lie side by side.
    """

    item_vectors: Matrix
    """Of length 1, or 0 for an item with neither events nor content."""
    item_bias: Vector
    new_item_bias: float
    term_vectors: Matrix
    """A row for each column of the content."""
    encoders: tuple[Encoder, ...]
    scale: float
    """The length of a query."""
    max_history: int
    """How many of a user's latest events `encode` should be given."""

    # Only a continuation of the training reads the rest.
    trained_items: Array
    """Marks the items whose events training saw."""
    item_norms: Matrix
    """The length of each item's vector in each member, before normalising."""
    latest_time: int
    """The time of the latest event that training saw."""

    def embed(self, content: CSRMatrix) -> Matrix:
        """Return the vectors of items that training never saw, from their rows of content."""
        members = len(self.encoders)
        sums = content_sums(weigh_content(content), self.term_vectors)
        vectors, _ = normalized(sums.reshape(-1, sums.shape[1] // members), 1 / sqrt(members))
        return vectors.reshape(sums.shape)

    def encode(self, vectors: Matrix, event_types: Indices, times: Array) -> Vector:
        """Return the query after a history, which is given oldest first, in microseconds.

        An empty history gives zeros, so that the biases alone rank the items. A type that
        training never saw counts as the commonest one.
        """
        dimensions = self.item_vectors.shape[1]
        if len(vectors) == 0:
            return np.zeros(dimensions, np.float32)
        if vectors.shape != (len(times), dimensions) or len(event_types) != len(times):
            raise ValueError("A history needs one item vector, type and time for each event.")

        return encode_history(
            np.ascontiguousarray(vectors, np.float32),
            np.ascontiguousarray(event_types, np.int32),
            np.ascontiguousarray(times, np.int64),
            self.scale,
            *self._stacked_weights,
        )

    @cached_property
    def _stacked_weights(self) -> list[Array]:
        """Each field of the encoders, with a leading axis for the members."""
        fields = zip(*(encoder.arrays for encoder in self.encoders), strict=True)
        return [np.stack(arrays) for arrays in fields]


def weigh_content(content: CSRMatrix) -> CSRMatrix:
    """Return the rows scaled to length 1, so that an item's many terms do not outweigh it."""
    owners = content.owners
    norms = np.sqrt(np.bincount(owners, content.values**2, content.height) + 1e-12)
    return content._replace(values=(content.values / norms[owners]).astype(np.float32))


def content_sums(content: CSRMatrix, term_vectors: Matrix) -> Matrix:
    """Return `content @ term_vectors`."""
    if content.indices.max(initial=-1) >= len(term_vectors):
        raise ValueError("The content has more columns than the sequence model was trained on.")

    sums = np.zeros((content.height, term_vectors.shape[1]), np.float32)
    add_rows(*content, term_vectors, sums)
    return sums


def normalized(rows: Matrix, length: float) -> tuple[Matrix, Vector]:
    """Return the rows scaled to `length`, and the lengths that they had. Zeros stay zeros."""
    scaled = np.empty_like(rows)
    norms = np.empty(len(rows), np.float32)
    normalize(rows, length, scaled, norms)
    return scaled, norms
