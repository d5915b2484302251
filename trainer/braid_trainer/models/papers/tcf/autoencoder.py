"""A stacked denoising autoencoder whose code is tied to the item vectors.

Its terms in the TCF paper's Eq. 23, averaged over the items, are

    precision / 2 |code - item vector|^2
    + reconstruction_weight / 2 |output - clean input|^2
    + weight_decay / 2 |parameters|^2

where the code and the output are computed from a corrupted input. The first half of the layers is
the encoder, and its output is the code.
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

_BATCH_SIZE = 512
_MIN_BATCHES_PER_EPOCH = 16
_MAX_BATCHES_PER_EPOCH = 64
"""An epoch over a larger catalogue reads a random sample of it."""


class CodeTargets(NamedTuple):
    """The vectors that the items' codes are drawn towards."""

    vectors: Matrix
    precision: Matrix
    """The weight of the squared error, for each item and dimension."""


class TrainingOptions(NamedTuple):
    reconstruction_weight: float
    weight_decay: float
    corruption: float
    """The share of the inputs that is masked."""
    learning_rate: float


def gradients(
    layers: Sequence[Layer],
    noisy: Inputs,
    clean: Inputs,
    targets: CodeTargets | None,
    options: TrainingOptions,
) -> list[Array]:
    """Return the loss's gradients on one batch, by each layer's weights and then its bias."""
    batch_size = noisy.shape[0]
    outputs = activations(layers[:-1], noisy)

    # The last layer is linear, so its errors are multiplied out without ever being formed. They
    # would be a dense array of items by terms.
    hidden = outputs[-1]
    hidden_sum = hidden.sum(axis=0)
    weights, bias, _ = layers[-1]
    scale = options.reconstruction_weight / batch_size
    weight_gradient = (scale * hidden.T @ hidden) @ weights - (clean.T @ (scale * hidden)).T
    weight_gradient += np.outer(scale * hidden_sum, bias)
    bias_gradient = scale * (hidden_sum @ weights + batch_size * bias - clean.sum(axis=0))
    found = [weight_gradient, bias_gradient]

    # `delta` is the gradient by the output of the layer in hand.
    delta = scale * (hidden @ (weights @ weights.T) + weights @ bias - clean @ weights.T)
    code_layer = len(layers) // 2 - 1
    for index in reversed(range(len(layers) - 1)):
        layer_input = outputs[index]
        layer_output = outputs[index + 1]
        if targets and index == code_layer:
            delta += targets.precision * (layer_output - targets.vectors) / batch_size
        if layers[index].squashed:
            delta *= 1 - layer_output**2
        found = [layer_input.T @ delta, delta.sum(axis=0), *found]
        if index > 0:
            delta = delta @ layers[index].weights.T

    for gradient, values in zip(found, _parameters(layers), strict=True):
        gradient += options.weight_decay * values
    return found


def corrupted(clean: Inputs, share: float, random: np.random.Generator) -> Inputs:
    """Return a copy with that share of the values zeroed, and the rest scaled to keep the mean."""
    noisy = clean.copy()
    values = noisy.data if sparse.issparse(noisy) else noisy
    is_kept = random.random(values.shape, np.float32) >= share
    values *= is_kept / np.float32(1 - share)
    return noisy


@dataclass(frozen=True)
class Autoencoder:
    """The layers, and the state of the Adam optimiser that trains them."""

    layers: tuple[Layer, ...]
    moments: tuple[Matrix, ...]
    """Adam's two running averages, for each array of parameters."""
    step_count: int = 0

    @classmethod
    def of(cls, layers: Sequence[Layer]) -> Self:
        """Return an autoencoder with these layers and a fresh optimiser."""
        moments = [np.zeros((2, values.size), np.float32) for values in _parameters(layers)]
        return cls(tuple(layers), tuple(moments))

    @classmethod
    def pretrained(
        cls,
        inputs: Inputs,
        widths: Sequence[int],
        options: TrainingOptions,
        epochs: int,
        seed: int,
        progress: Callable[[float], None],
    ) -> Self:
        """Return an autoencoder whose encoder's layers have these `widths`, trained greedily.

        Each layer and its mirror image in the decoder learn, by themselves, to restore the outputs
        of the layer before.
        """
        random = np.random.default_rng(seed)
        encoder: list[Layer] = []
        decoder: list[Layer] = []

        for depth, (fan_in, fan_out) in enumerate(pairwise([inputs.shape[1], *widths])):
            is_code_layer = depth == len(widths) - 1
            weights = random.standard_normal((fan_in, fan_out), np.float32)
            weights /= (fan_in + fan_out) ** 0.5
            encoding = Layer(weights, np.zeros(fan_out, np.float32), squashed=not is_code_layer)
            decoding = Layer(weights.T.copy(), np.zeros(fan_in, np.float32), squashed=False)

            shallow = cls.of([encoding, decoding])
            for epoch in range(epochs):
                progress((depth + epoch / epochs) / len(widths))
                shallow = shallow.after_epoch(inputs, None, options, random)

            encoding, decoding = shallow.layers
            encoder.append(encoding)
            decoder.insert(0, decoding._replace(squashed=depth > 0))
            inputs = activations([encoding], inputs)[-1]

        return cls.of(encoder + decoder)

    @property
    def encoder(self) -> tuple[Layer, ...]:
        return self.layers[: len(self.layers) // 2]

    def rescaled(self, inputs: Inputs, deviations: Array) -> Self:
        """Return an autoencoder whose codes have mean 0 and about these standard deviations.

        The decoder undoes the change, except in a dimension whose deviation is 0.
        """
        codes = activations(self.encoder, inputs)[-1]
        mean = codes.mean(axis=0)
        scales = (deviations / (codes.std() + 1e-3)).astype(np.float32)
        inverse_scales = np.divide(1, scales, out=np.zeros_like(scales), where=scales > 0)

        *before, encoding = self.encoder
        decoding, *after = self.layers[len(self.encoder) :]
        new_encoding = encoding._replace(
            weights=encoding.weights * scales, bias=(encoding.bias - mean) * scales
        )
        new_decoding = decoding._replace(
            weights=decoding.weights * inverse_scales[:, None],
            bias=decoding.bias + mean @ decoding.weights,
        )
        return self.of([*before, new_encoding, new_decoding, *after])

    def after_epoch(
        self,
        inputs: Inputs,
        targets: CodeTargets | None,
        options: TrainingOptions,
        random: np.random.Generator,
    ) -> Self:
        """Return the autoencoder after one more epoch of back-propagation."""
        layers = tuple(
            Layer(layer.weights.copy(), layer.bias.copy(), layer.squashed) for layer in self.layers
        )
        moments = tuple(moment.copy() for moment in self.moments)

        items = random.permutation(inputs.shape[0])[: _BATCH_SIZE * _MAX_BATCHES_PER_EPOCH]
        batch_count = min(max(len(items) // _BATCH_SIZE, _MIN_BATCHES_PER_EPOCH), len(items))
        for step, batch in enumerate(np.array_split(items, batch_count), self.step_count + 1):
            clean = inputs[batch]
            noisy = corrupted(clean, options.corruption, random)
            batch_targets = None
            if targets:
                batch_targets = CodeTargets(targets.vectors[batch], targets.precision[batch])

            found = gradients(layers, noisy, clean, batch_targets, options)
            for values, gradient, moment in zip(_parameters(layers), found, moments, strict=True):
                adam_step(values.reshape(-1), gradient.ravel(), moment, options.learning_rate, step)

        step_count = self.step_count + batch_count
        return replace(self, layers=layers, moments=moments, step_count=step_count)


def _parameters(layers: Sequence[Layer]) -> list[Array]:
    """Return each layer's weights and then its bias, in order."""
    return [values for layer in layers for values in (layer.weights, layer.bias)]
