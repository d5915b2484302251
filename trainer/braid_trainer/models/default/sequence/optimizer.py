"""Adam for the encoder, and RMSProp for the rows of the tables that a batch touches."""

import numpy as np

from braid.arrays import Array
from braid.kernels.adam import adam_step
from braid.kernels.sequence_training import update_rows
from braid_trainer.models.default.sequence.hyperparameters import Hyperparameters
from braid_trainer.models.default.sequence.objective import Gradient
from braid_trainer.models.default.sequence.parameters import Parameters

PRIOR_STEPS = 3
"""A row starts as if after this many gradients of size 1, so that a slight one moves it little."""


class Optimizer:
    """Changes the parameters in place. It keeps two numbers for each row of a table."""

    def __init__(self, parameters: Parameters, settings: Hyperparameters) -> None:
        self._parameters = parameters
        self._settings = settings
        self.steps = 0
        self._table_moments = [
            np.full((len(table), 2), PRIOR_STEPS, np.float32) for table in _tables(parameters)
        ]
        self._encoder_moments = [
            np.zeros((2, weights.size), np.float32) for weights in parameters.encoder.arrays
        ]

    def step(self, gradient: Gradient, pace: float) -> None:
        """Take one step, with each learning rate multiplied by `pace`."""
        self.steps += 1
        for table, rows, derivatives, moments in zip(
            _tables(self._parameters),
            (gradient.items, gradient.items, gradient.terms),
            _tables(gradient.values),
            self._table_moments,
            strict=True,
        ):
            update_rows(table, rows, derivatives, moments, pace * self._settings.table_rate)

        rate = pace * self._settings.encoder_rate
        for weights, derivatives, moments in zip(
            self._parameters.encoder.arrays,
            gradient.values.encoder.arrays,
            self._encoder_moments,
            strict=True,
        ):
            adam_step(weights.reshape(-1), derivatives.reshape(-1), moments, rate, self.steps)


def _tables(parameters: Parameters) -> tuple[Array, ...]:
    """Return the items' vectors, their biases and the terms' vectors, as matrices."""
    return parameters.own_vectors, parameters.item_bias.reshape(-1, 1), parameters.term_vectors
