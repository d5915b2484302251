"""Limited-memory BFGS in single precision, preconditioned by a diagonal.

SciPy's works in double precision and takes no preconditioner, and here the curvature differs a
thousandfold between rows with one rating and rows with many.
"""

from collections.abc import Callable

import numpy as np

from braid.arrays import Matrix

_SUFFICIENT = 1e-4  # Armijo's constant
_NEGLIGIBLE = 1e-7  # of the loss, which single precision cannot resolve

_Memory = list[tuple[Matrix, Matrix, float]]  # steps, changes of slope, and their products


def descend(
    function: Callable[[Matrix], tuple[float, Matrix]], point: Matrix, ease: Matrix, steps: int
) -> Matrix:
    """A point no higher than the first. `ease` is about 1 / curvature, and 0 for what is fixed."""
    (loss, slope), memory = function(point), _Memory()
    for _ in range(steps):
        step = _direction(slope, ease, memory)
        while (promised := -float(np.vdot(slope, step))) > _NEGLIGIBLE * abs(loss):
            new_loss, new_slope = function(moved := point + step)
            if new_loss < loss - _SUFFICIENT * promised:
                break
            step *= 0.4
        else:
            break
        change = new_slope - slope
        if (bend := float(np.vdot(step, change))) > 0:
            memory.append((step, change, bend))
        point, loss, slope = moved, new_loss, new_slope
    return point


def _direction(slope: Matrix, ease: Matrix, memory: _Memory) -> Matrix:
    direction, shares = -slope, []
    for step, change, bend in reversed(memory):
        shares.append(float(np.vdot(step, direction)) / bend)
        direction -= shares[-1] * change
    direction *= ease
    if memory:  # the diagonal gives the proportions; the last step shows the overall size
        _, change, bend = memory[-1]
        direction *= bend / float(np.vdot(change, ease * change))
    for step, change, bend in memory:
        direction += (shares.pop() - float(np.vdot(change, direction)) / bend) * step
    return direction
