"""Compiling kernels on a second core while the demo trains, which then finds them cached."""

from dataclasses import replace

import numpy as np

from braid.changes import Changes
from braid.lists.recommender import Recommender
from braid.lists.warm_up import warm_up
from braid.live.state import State
from braid_trainer import models
from braid_trainer.executor import threads
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet

# A training starts with the sequence model, so leaving that out gets ahead of it.
_QUICKEST_SETTINGS = {"sequence": False, "factors": 8, "iterations": 1, "rating_iterations": 1}


def compile_kernels(records: Changes) -> None:
    """Compile the kernels of lists, and then those of ratings, which a training needs last."""
    unrated = records.events.copy()
    unrated["rating"] = np.nan
    _use_rough_model(replace(records, events=unrated))
    _use_rough_model(records)


def _use_rough_model(records: Changes) -> None:
    """Fit a rough model, make every kind of request of it, and throw it away."""
    settings = models.parse_settings("braid", _QUICKEST_SETTINGS)
    with threads(1) as executor:
        fitted = models.fit("braid", TrainingSet.of(records), settings, Run(executor, None))

    recommender = Recommender(State(records))
    recommender.activate("braid", 0, fitted.snapshot)
    warm_up(recommender)
