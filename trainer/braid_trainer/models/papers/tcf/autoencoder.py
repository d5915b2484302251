"""A stacked denoising autoencoder whose code is drawn towards the item vectors.

Its terms of Eq. 23, for the mean item, are

    tie / 2 |code - vector|^2 + reconstruction / 2 |output - clean|^2 + decay / 2 |parameters|^2

where the code and the output are computed from a corrupted input.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from braid.arrays import Array, Matrix
from braid.kernels.adam import adam_step
from braid.model.papers.network import Inputs, Layer, activations

_BATCH = 512
_FEWEST_BATCHES = 16
_MOST_BATCHES = 64
"""An epoch over a larger catalogue is a sample of it."""


class Tie(NamedTuple):
    vectors: Matrix
    precision: Matrix
    """For each item and dimension."""


class Costs(NamedTuple):
    reconstruction: float
    decay: float
    corruption: float
    rate: float


def gradients(
    layers: Sequence[Layer], noisy: Inputs, clean: Inputs, tie: Tie | None, costs: Costs
) -> list[Array]:
    """Of each layer's weights and bias, in turn. The code is the middle layer's output."""
    outputs, count = activations(layers[:-1], noisy), noisy.shape[0]
    hidden, (weights, bias, _) = outputs[-1], layers[-1]
    # The output is linear, so the errors' products need no array of items by terms.
    scale = costs.reconstruction / count
    total = hidden.sum(axis=0)
    weight_slope = (scale * hidden.T @ hidden) @ weights - (clean.T @ (scale * hidden)).T
    weight_slope += np.outer(scale * total, bias)
    slopes = [weight_slope, scale * (total @ weights + count * bias - clean.sum(axis=0))]
    errors = scale * (hidden @ (weights @ weights.T) + weights @ bias - clean @ weights.T)
    for at in reversed(range(len(layers) - 1)):
        if tie and at + 1 == len(layers) // 2:
            errors += tie.precision * (outputs[at + 1] - tie.vectors) / count
        if layers[at].squashed:
            errors *= 1 - outputs[at + 1] ** 2
        slopes[:0] = outputs[at].T @ errors, errors.sum(axis=0)
        if at:
            errors = errors @ layers[at].weights.T
    for slope, values in zip(slopes, _parameters(layers), strict=True):
        slope += costs.decay * values
    return slopes


def corrupted(clean: Inputs, share: float, random: np.random.Generator) -> Inputs:
    """With that share of the values zeroed, and the rest scaled up to keep the mean."""
    noisy = clean.copy()
    values = noisy.data if sparse.issparse(noisy) else noisy
    values *= (random.random(values.shape, np.float32) >= share) / np.float32(1 - share)
    return noisy


@dataclass(frozen=True)
class Autoencoder:
    layers: tuple[Layer, ...]
    moments: tuple[Matrix, ...]
    """Adam's, for each of the parameters."""
    steps: int = 0

    @classmethod
    def of(cls, layers: Sequence[Layer]) -> Self:
        moments = (np.zeros((2, values.size), np.float32) for values in _parameters(layers))
        return cls(tuple(layers), tuple(moments))

    @classmethod
    def pretrained(
        cls,
        inputs: Inputs,
        widths: Sequence[int],
        costs: Costs,
        epochs: int,
        seed: int,
        progress: Callable[[float], None],
    ) -> Self:
        """Each pair of layers learns, alone, to restore the outputs of the layer before."""
        random = np.random.default_rng(seed)
        encoder: list[Layer] = []
        decoder: list[Layer] = []
        for wide, narrow in pairwise([inputs.shape[1], *widths]):
            squashed = len(encoder) + 1 < len(widths)
            weights = random.standard_normal((wide, narrow), np.float32) / (wide + narrow) ** 0.5
            inward = Layer(weights, np.zeros(narrow, np.float32), squashed)
            pair = cls.of([inward, Layer(weights.T.copy(), np.zeros(wide, np.float32), False)])
            for epoch in range(epochs):
                progress((len(encoder) + epoch / epochs) / len(widths))
                pair = pair.trained(inputs, None, costs, random)
            decoder.insert(0, pair.layers[1]._replace(squashed=bool(encoder)))
            encoder.append(pair.layers[0])
            inputs = activations(encoder[-1:], inputs)[-1]
        return cls.of(encoder + decoder)

    @property
    def encoder(self) -> tuple[Layer, ...]:
        return self.layers[: len(self.layers) // 2]

    def rescaled(self, inputs: Inputs, spreads: Array) -> Self:
        """With codes of mean 0 and these spreads, and much the same reconstruction."""
        codes, middle = activations(self.encoder, inputs)[-1], len(self.encoder)
        mean, factors = codes.mean(axis=0), (spreads / (codes.std() + 1e-3)).astype(np.float32)
        inward, outward = self.layers[middle - 1 : middle + 1]
        undo = np.divide(1, factors, out=np.zeros_like(factors), where=factors > 0)
        pair = (
            inward._replace(weights=inward.weights * factors, bias=(inward.bias - mean) * factors),
            outward._replace(
                weights=outward.weights * undo[:, None], bias=outward.bias + mean @ outward.weights
            ),
        )
        return self.of([*self.layers[: middle - 1], *pair, *self.layers[middle + 1 :]])

    def trained(
        self, inputs: Inputs, tie: Tie | None, costs: Costs, random: np.random.Generator
    ) -> Self:
        """After one more epoch of back-propagation."""
        layers = tuple(Layer(w.copy(), b.copy(), squashed) for w, b, squashed in self.layers)
        moments, steps = tuple(each.copy() for each in self.moments), self.steps
        order = random.permutation(inputs.shape[0])[: _BATCH * _MOST_BATCHES]
        count = min(max(len(order) // _BATCH, _FEWEST_BATCHES), len(order))
        for batch in np.array_split(order, count):
            clean, steps = inputs[batch], steps + 1
            noisy = corrupted(clean, costs.corruption, random)
            own = tie and Tie(tie.vectors[batch], tie.precision[batch])
            slopes = gradients(layers, noisy, clean, own, costs)
            for values, slope, moment in zip(_parameters(layers), slopes, moments, strict=True):
                adam_step(values.reshape(-1), slope.ravel(), moment, costs.rate, steps)
        return replace(self, layers=layers, moments=moments, steps=steps)


def _parameters(layers: Sequence[Layer]) -> list[Array]:
    return [values for layer in layers for values in (layer.weights, layer.bias)]
