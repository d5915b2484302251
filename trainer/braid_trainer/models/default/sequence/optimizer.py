"""Adam for the encoder, and RMSProp for the rows of the tables that a batch touches."""

import numpy as np

from braid.kernels.adam import adam_step
from braid.kernels.sequence_training import update_rows
from braid_trainer.models.default.sequence.hyperparameters import Hyperparameters
from braid_trainer.models.default.sequence.objective import Gradient, Parameters


class Optimizer:
    """Changes the parameters in place. It keeps four numbers for an item, whatever its size."""

    def __init__(self, parameters: Parameters, settings: Hyperparameters) -> None:
        self._parameters = parameters
        self._settings = settings
        self._steps = 0
        self._item_moments = np.zeros((len(parameters.own_vectors), 2), np.float32)
        self._bias_moments = np.zeros_like(self._item_moments)
        self._term_moments = np.zeros((len(parameters.term_vectors), 2), np.float32)
        self._encoder_moments = [
            np.zeros((2, weights.size), np.float32) for weights in parameters.encoder.arrays
        ]

    def step(self, gradient: Gradient, pace: float) -> None:
        """Take one step, with each learning rate multiplied by `pace`."""
        parameters = self._parameters
        settings = self._settings
        values = gradient.values
        self._steps += 1
        update_rows(
            parameters.own_vectors,
            gradient.items,
            values.own_vectors,
            self._item_moments,
            pace * settings.item_rate,
            settings.memory,
            settings.decay,
        )
        update_rows(
            parameters.item_bias.reshape(-1, 1),
            gradient.items,
            values.item_bias.reshape(-1, 1),
            self._bias_moments,
            pace * settings.bias_rate,
            settings.memory,
            0.0,
        )
        update_rows(
            parameters.term_vectors,
            gradient.terms,
            values.term_vectors,
            self._term_moments,
            pace * settings.term_rate,
            settings.memory,
            settings.decay,
        )

        rate = pace * settings.network_rate
        for weights, derivatives, moments in zip(
            parameters.encoder.arrays, values.encoder.arrays, self._encoder_moments, strict=True
        ):
            if weights.ndim == 3:
                weights *= 1 - rate * settings.network_decay
            adam_step(weights.reshape(-1), derivatives.reshape(-1), moments, rate, self._steps)
