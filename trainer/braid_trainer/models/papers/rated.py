"""What MR3 and TCF, the two families that only predict ratings, have in common."""

import numpy as np

from braid.arrays import Vector
from braid.errors import InvalidError
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet


def rating_run(data: TrainingSet, run: Run) -> Run:
    """Return the run to use, which has no validation split if that left no rating to train on.

    Raises `InvalidError` if the data has no ratings at all.
    """
    if data.encoding.scale is None:
        raise InvalidError(
            "this model predicts ratings, and no event has one; train braid or rctr instead"
        )
    if run.validation and run.validation.train.encoding.scale is None:
        return Run(run.executor, None, run.progress)
    return run


def noise_level(data: TrainingSet) -> float:
    """Return about the largest singular value that the ratings would have if they were pure noise.

    A factor survives only if its singular value exceeds the geometric mean of the users' and the
    items' regularisation, so this is a good place for those to start.
    """
    ratings = data.users("ratings")
    median_user_count = np.median(ratings.lengths[ratings.owners])
    median_item_count = np.median(np.bincount(ratings.indices)[ratings.indices])
    return float(np.sqrt(median_user_count) + np.sqrt(median_item_count))


def axis_values(factor_count: int, factors: float, first_bias: float, second_bias: float) -> Vector:
    """Return a vector with one value for all the factors, then one for each of two bias axes."""
    return np.array([*[factors] * factor_count, first_bias, second_bias], np.float32)
