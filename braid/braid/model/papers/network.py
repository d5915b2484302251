"""The prior whose mean is a neural network's code for an item's text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from braid.arrays import Matrix, Vector
from braid.model.papers.bag import Bag
from braid.model.sources import Features
from braid.text import Vocabulary

Inputs = Any
"""A row for each item, as a `Matrix` or a SciPy sparse array."""


class Layer(NamedTuple):
    weights: Matrix
    bias: Vector
    squashed: bool
    """Whether tanh follows."""


def activations(layers: Sequence[Layer], inputs: Inputs) -> list[Inputs]:
    """The inputs, then each layer's outputs."""
    outputs = [inputs]
    for weights, bias, squashed in layers:
        sums = outputs[-1] @ weights + bias
        outputs.append(np.tanh(sums) if squashed else sums)
    return outputs


@dataclass(frozen=True)
class Network:
    bag: Bag
    idf: Vector
    layers: tuple[Layer, ...]

    def inputs(self, features: Features) -> Inputs:
        """Tf-idf at length 1."""
        return (
            Vocabulary(self.bag.terms, self.idf).weigh(self.bag.count(features)).csr(len(self.bag))
        )

    def mean(self, features: Features) -> Matrix:
        codes: Matrix = activations(self.layers, self.inputs(features))[-1]
        return codes
