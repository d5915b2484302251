"""One step of Adam (Kingma and Ba, 2015), in one pass over memory."""

import numpy as np

from braid.arrays import Matrix, Vector
from braid.kernels.compile import kernel

_BETA_1 = 0.9
_BETA_2 = 0.99
# These keep decaying moments out of the denormal range, where arithmetic is slow.
_MEAN_FLOOR = np.float32(1e-20)
_SQUARE_FLOOR = np.float32(1e-16)


@kernel
def adam_step(values: Vector, gradient: Vector, moments: Matrix, rate: float, step: int) -> None:
    """Move `values` against the gradient, and update both rows of `moments`, all in place.

    `rate` is the learning rate, and `step` counts from 1.
    """
    corrected_rate = np.float32(rate * np.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step))
    means = moments[0]
    squares = moments[1]

    for index in range(len(values)):
        derivative = gradient[index]
        square = derivative * derivative
        means[index] += np.float32(1 - _BETA_1) * (derivative - means[index]) + _MEAN_FLOOR
        squares[index] += np.float32(1 - _BETA_2) * (square - squares[index]) + _SQUARE_FLOOR
        values[index] -= corrected_rate * means[index] / np.sqrt(squares[index])
