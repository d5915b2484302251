"""Limited-memory BFGS in single precision, with a diagonal preconditioner.

SciPy's version works in double precision and takes no preconditioner. Here one is needed, because
the curvature differs a thousandfold between rows with one rating and rows with many.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from braid.arrays import Matrix

LossAndGradient = Callable[[Matrix], tuple[float, Matrix]]

_ARMIJO_CONSTANT = 1e-4
_BACKTRACKING_FACTOR = 0.4
_RELATIVE_RESOLUTION = 1e-7
"""Single precision cannot resolve a change in the loss that is a smaller share of it."""


class _CurvaturePair(NamedTuple):
    """A past step, the change in the gradient that it caused, and the dot product of the two."""

    step: Matrix
    gradient_change: Matrix
    curvature: float


def minimise(
    function: LossAndGradient, point: Matrix, preconditioner: Matrix, max_steps: int
) -> Matrix:
    """Return a point at which `function` is no higher than at `point`.

    `preconditioner` is about one over each parameter's curvature. A zero there keeps it fixed.
    """
    loss, gradient = function(point)
    history: list[_CurvaturePair] = []

    for _ in range(max_steps):
        # Shorten the step until the loss falls by enough of what the gradient predicts.
        step = _direction(gradient, preconditioner, history)
        while (predicted_fall := -_dot(gradient, step)) > _RELATIVE_RESOLUTION * abs(loss):
            new_point = point + step
            new_loss, new_gradient = function(new_point)
            if new_loss < loss - _ARMIJO_CONSTANT * predicted_fall:
                break
            step *= _BACKTRACKING_FACTOR
        else:
            return point

        gradient_change = new_gradient - gradient
        curvature = _dot(step, gradient_change)
        if curvature > 0:
            history.append(_CurvaturePair(step, gradient_change, curvature))

        point = new_point
        loss = new_loss
        gradient = new_gradient

    return point


def _direction(gradient: Matrix, preconditioner: Matrix, history: list[_CurvaturePair]) -> Matrix:
    """Return the quasi-Newton step, by the two-loop recursion."""
    direction = -gradient
    coefficients = []
    for pair in reversed(history):
        coefficient = _dot(pair.step, direction) / pair.curvature
        direction -= coefficient * pair.gradient_change
        coefficients.append(coefficient)

    # The preconditioner gives the proportions, and the last step gives the overall scale.
    direction *= preconditioner
    if history:
        change = history[-1].gradient_change
        direction *= history[-1].curvature / _dot(change, preconditioner * change)

    for pair, coefficient in zip(history, reversed(coefficients), strict=True):
        correction = _dot(pair.gradient_change, direction) / pair.curvature
        direction += (coefficient - correction) * pair.step
    return direction


def _dot(left: Matrix, right: Matrix) -> float:
    return float(np.vdot(left, right))
