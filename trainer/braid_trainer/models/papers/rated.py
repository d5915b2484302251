"""What the models that only predict ratings have in common."""

import numpy as np

from braid.errors import InvalidError
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet


def rating_run(data: TrainingSet, run: Run) -> Run:
    """Refuses data without ratings, and drops a validation part that has left none to train on."""
    if data.encoding.scale is None:
        raise InvalidError(
            "this model predicts ratings, and no event has one; train braid or rctr instead"
        )
    if run.validation and run.validation.train.encoding.scale is None:
        return Run(run.executor, None, run.progress)
    return run


def noise_level(data: TrainingSet) -> float:
    """About the largest singular value that the ratings would have if they were pure noise.

    A factor survives only above the geometric mean of the two regularisations, so they start here.
    """
    by_user = data.users("ratings")
    counts = by_user.lengths[by_user.owners], np.bincount(by_user.indices)[by_user.indices]
    return float(np.sqrt(np.median(counts, axis=1)).sum())
