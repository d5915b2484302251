"""The prior of TCF and CDL: an item's vector starts from a neural encoding of its text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from braid.arrays import Matrix, Vector
from braid.model.papers.bag import Bag
from braid.model.sources import SourceReader
from braid.text import Vocabulary

Inputs = Any
"""A row for each item, as a dense `Matrix` or a SciPy sparse array."""


class Layer(NamedTuple):
    """A fully connected layer."""

    weights: Matrix
    bias: Vector
    squashed: bool
    """Whether tanh is applied to the output. Otherwise the layer is linear."""


def activations(layers: Sequence[Layer], inputs: Inputs) -> list[Inputs]:
    """Run a forward pass, and return the inputs followed by each layer's outputs."""
    outputs = [inputs]
    for layer in layers:
        linear = outputs[-1] @ layer.weights + layer.bias
        outputs.append(np.tanh(linear) if layer.squashed else linear)
    return outputs


@dataclass(frozen=True)
class Network:
    """An encoder from an item's terms to its prior mean."""

    bag: Bag
    idf: Vector
    """The inverse document frequency of each term in the bag."""
    layers: tuple[Layer, ...]

    def inputs(self, features: SourceReader) -> Inputs:
        """Return the tf-idf vectors of a batch of items, each of length 1."""
        counts = self.bag.count(features)
        tfidf = Vocabulary(self.bag.terms, self.idf).weigh(counts)
        return tfidf.csr(len(self.bag))

    def mean(self, features: SourceReader) -> Matrix:
        """Return the prior means of a batch of items."""
        codes: Matrix = activations(self.layers, self.inputs(features))[-1]
        return codes
