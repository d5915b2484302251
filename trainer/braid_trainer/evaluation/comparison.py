"""Compares models with plain baselines on a held-out fifth of a site's own data."""

import time
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from braid.arrays import Mask
from braid.changes import UNDATED
from braid.errors import InvalidError
from braid.settings import Settings
from braid.store import Store
from braid_trainer import models
from braid_trainer.evaluation.evaluator import Evaluator
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.models.contract import Progress, Run
from braid_trainer.train import executor_for
from braid_trainer.training_set import TrainingSet

Split = Literal["random", "time", "cold"]

_SHARE = 0.2
_MOST_USERS = 2_000
_SEED = 20  # not a model's default, whose validation part would then follow the same draws


def evaluate(
    store: Store,
    config: Settings,
    names: Sequence[str],
    split: Split,
    progress: Progress = lambda fraction, stage: None,
) -> dict[str, Any]:
    """Each model tunes itself on the rest of the data, as in any training. Nothing is published."""
    settings = {name: models.parse_settings(name, {}) for name in names}
    progress(0, "reading")
    data = TrainingSet.of(store.training_data())
    held, among = _hold(data, split)
    if held.all() or not held.any():
        raise InvalidError(f"there are too few events to hold some out by the {split} split")
    train = data.without(held)
    exam = Evaluator(train, data.pairs[held], among, _MOST_USERS)
    results = []
    with executor_for(config) as executor:
        run = Run(executor, hold_out(train, 0), progress)
        for done, name in enumerate(settings):
            start = time.perf_counter()
            part = run.part(done / len(settings), (done + 1) / len(settings))
            snapshot = models.fit(name, train, settings[name], part).snapshot
            seconds = round(time.perf_counter() - start, 1)
            results.append({"model": name, "seconds": seconds, **exam.evaluate(snapshot).summary()})
    for name, marks in (("popularity", exam.popularity()), ("biases", exam.biases())):
        if summary := marks.summary():
            results.append({"model": name, **summary})
    return {
        "split": split,
        "train_events": len(train.records.events),
        "test_events": len(data.records.events) - len(train.records.events),
        "results": results,
    }


def _hold(data: TrainingSet, split: Split) -> tuple[Mask, Mask]:
    """The pairs to hold out, and the items to rank."""
    random, everything = np.random.default_rng(_SEED), np.ones(data.item_count, bool)
    if split == "random":
        return random.random(len(data.pairs)) < _SHARE, everything
    if split == "cold":
        new = np.zeros(data.item_count, bool)
        touched = np.unique(data.pairs["item"])
        new[random.choice(touched, round(_SHARE * len(touched)), replace=False)] = True
        return new[data.pairs["item"]], new
    times = data.pairs["time"]
    dated = times[times != UNDATED]
    if not len(dated):
        raise InvalidError("the time split needs events with timestamps; try the random split")
    return times > np.quantile(dated, 1 - _SHARE, method="lower"), everything
