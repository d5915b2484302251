"""One step of Adam (Kingma and Ba, 2015), in one pass over memory."""

import numpy as np

from braid.arrays import Matrix, Vector
from braid.kernels.compile import kernel

_MOMENTUM, _MEMORY = 0.9, 0.99


@kernel
def adam_step(values: Vector, gradient: Vector, moments: Matrix, rate: float, step: int) -> None:
    """Move `values` and update both rows of `moments` in place; `step` counts from 1."""
    scale = np.float32(rate * np.sqrt(1 - _MEMORY**step) / (1 - _MOMENTUM**step))
    means, squares = moments[0], moments[1]
    for at in range(len(values)):
        slope = gradient[at]
        # The small constants keep fading numbers out of the denormal range, which is slow.
        means[at] += np.float32(1 - _MOMENTUM) * (slope - means[at]) + np.float32(1e-20)
        squares[at] += np.float32(1 - _MEMORY) * (slope * slope - squares[at]) + np.float32(1e-16)
        values[at] -= scale * means[at] / np.sqrt(squares[at])
