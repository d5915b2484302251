"""Training and answering without a database or a server, by the same code as with them."""

from typing import Any

import numpy as np

from benchmarks.cases import LIST_LENGTH, Case
from braid.arrays import Array, Indices
from braid.changes import Changes, Events
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model.snapshot import Snapshot
from braid.settings import Settings
from braid_trainer import models
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import threads
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet


def fit(records: Changes, model: str = "braid", **given: Any) -> Snapshot:
    """Return a model that is tuned and trained on `records`, with the `given` settings."""
    data = TrainingSet.of(records)
    settings = models.parse_settings(model, given)
    with threads(Settings().threads) as executor:
        run = Run(executor, hold_out(data, settings.seed))
        return models.fit(model, data, settings, run).snapshot


def serve(records: Changes, snapshot: Snapshot) -> Recommender:
    """Return a recommender. Records that the snapshot was not trained on count as live updates."""
    recommender = Recommender(State(records))
    recommender.activate(recommender.default_model, 0, snapshot)
    return recommender


def lists(recommender: Recommender, case: Case, among: Indices | None = None) -> list[Indices]:
    """Return a list for each of `case.users`, drawn from `among` or the case's candidates."""
    allowed = np.zeros(len(case.data.items), bool)
    allowed[case.candidates if among is None else among] = True
    return [recommender.ranked(user, LIST_LENGTH, allowed)[0] for user in case.users.tolist()]


def ratings(recommender: Recommender, pairs: Events) -> Array:
    """Return the predicted rating for each of `pairs`, which must be sorted by user."""
    users, starts = np.unique(pairs["user"], return_index=True)
    parts = zip(users.tolist(), np.split(pairs["item"], starts[1:]), strict=True)
    return np.concatenate([recommender.estimates(user, items.copy())[1] for user, items in parts])
