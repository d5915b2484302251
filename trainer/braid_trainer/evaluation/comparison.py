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

_TEST_SHARE = 0.2
_MAX_USERS = 2_000
_SEED = 20  # With a model's default seed, its validation split would follow the same draws.


def evaluate(
    store: Store,
    config: Settings,
    names: Sequence[str],
    split: Split,
    progress: Progress = lambda fraction, stage: None,
) -> dict[str, Any]:
    """Return the metrics of the named models and of the baselines, on held-out events.

    Each model tunes itself on the rest of the data, as in any training. Nothing is published.
    """
    settings = {name: models.parse_settings(name, {}) for name in names}

    progress(0, "reading")
    data = TrainingSet.of(store.training_data())

    held, among = _split(data, split)
    if held.all() or not held.any():
        raise InvalidError(f"there are too few events to hold some out by the {split} split")
    train = data.without(held)
    evaluator = Evaluator(train, data.pairs[held], among, _MAX_USERS)

    results = []
    with executor_for(config) as executor:
        run = Run(executor, hold_out(train, 0), progress)
        for done, name in enumerate(settings):
            start = time.perf_counter()
            part = run.part(done / len(settings), (done + 1) / len(settings))
            snapshot = models.fit(name, train, settings[name], part).snapshot
            seconds = round(time.perf_counter() - start, 1)
            metrics = evaluator.evaluate(snapshot)
            results.append({"model": name, "seconds": seconds, **metrics.summary()})

    for name, metrics in (("popularity", evaluator.popularity()), ("biases", evaluator.biases())):
        if summary := metrics.summary():
            results.append({"model": name, **summary})

    return {
        "split": split,
        "train_events": len(train.records.events),
        "test_events": len(data.records.events) - len(train.records.events),
        "results": results,
    }


def _split(data: TrainingSet, split: Split) -> tuple[Mask, Mask]:
    """Return which pairs to hold out, and which items to rank."""
    random = np.random.default_rng(_SEED)
    all_items = np.ones(data.item_count, bool)

    if split == "random":
        return random.random(len(data.pairs)) < _TEST_SHARE, all_items

    if split == "cold":
        used_items = np.unique(data.pairs["item"])
        cold_items = random.choice(used_items, round(_TEST_SHARE * len(used_items)), replace=False)
        is_cold = np.zeros(data.item_count, bool)
        is_cold[cold_items] = True
        return is_cold[data.pairs["item"]], is_cold

    times = data.pairs["time"]
    dated = times[times != UNDATED]
    if not len(dated):
        raise InvalidError("the time split needs events with timestamps; try the random split")
    return times > np.quantile(dated, 1 - _TEST_SHARE, method="lower"), all_items
