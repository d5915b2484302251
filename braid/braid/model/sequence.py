"""The sequence model, which turns a history into a query that scores the next item."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Matrix, Vector
from braid.kernels.sequence import add_content, encode_history, normalize


@dataclass(frozen=True)
class Encoder:
    """The network's weights. All but the first two have a leading axis for the blocks.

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
    """An item's logit for coming next is `query @ item_vectors[item] + item_bias[item]`."""

    item_vectors: Matrix
    """Of length 1, or 0 for an item with neither events nor content."""
    item_bias: Vector
    item_norms: Vector
    """The vectors' lengths before normalising, which training needs in order to continue."""
    trained_items: Array
    """Marks the items whose events training saw."""
    new_item_bias: float
    term_vectors: Matrix
    """A row for each column of the content."""
    encoder: Encoder
    scale: float
    """The length of a query."""
    max_history: int
    """How many of a user's latest events `encode` should be given."""

    def embed(self, content: CSRMatrix) -> Matrix:
        """Return the vectors of items that training never saw, from their rows of content."""
        sums = content_sums(weigh_content(content), self.term_vectors)
        return normalized(sums, 1.0)[0]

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
            np.array(vectors, np.float32, order="C"),
            np.ascontiguousarray(event_types, np.int32),
            np.ascontiguousarray(times, np.int64),
            self.scale,
            *self.encoder.arrays,
        )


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
    add_content(content, np.arange(content.height, dtype=np.int32), term_vectors, sums)
    return sums


def normalized(rows: Matrix, length: float) -> tuple[Matrix, Vector]:
    """Return the rows scaled to `length`, and the lengths that they had. Zeros stay zeros."""
    scaled = np.empty_like(rows)
    norms = np.empty(len(rows), np.float32)
    normalize(rows, length, scaled, norms)
    return scaled, norms
