"""Compares models with plain baselines on a held-out fifth of a site's own data."""

import time
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from braid.changes import UNDATED
from braid.errors import InvalidError
from braid.settings import Settings
from braid.store import Store
from braid_trainer import models
from braid_trainer.evaluation.evaluator import Evaluator
from braid_trainer.evaluation.validation import (
    Validation,
    credible_events,
    hold_out,
    with_future,
    without_pairs,
)
from braid_trainer.models.contract import Progress, Run
from braid_trainer.train import executor_for
from braid_trainer.training_set import TrainingSet

Split = Literal["random", "time", "cold"]

_TEST_SHARE = 0.2
_MAX_LISTS = 2_000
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

    test = _split_by_time(data) if split == "time" else _split_pairs(data, split)
    train = test.train
    if not len(test.held) or not train.pair_count:
        raise InvalidError(f"there are too few events to hold some out by the {split} split")

    snapshots = {}
    seconds = {}
    with executor_for(config) as executor:
        run = Run(executor, hold_out(train, 0), progress)
        for done, name in enumerate(settings):
            start = time.perf_counter()
            part = run.part(done / len(settings), (done + 1) / len(settings))
            snapshots[name] = models.fit(name, train, settings[name], part).snapshot
            seconds[name] = round(time.perf_counter() - start, 1)

    among = np.isin(np.arange(data.item_count), test.held["item"]) if split == "cold" else None
    evaluation = Evaluator(test, _MAX_LISTS, among).compare(snapshots)
    results: list[dict[str, Any]] = [
        {"model": name, "seconds": seconds[name], **metrics.summary()}
        for name, metrics in evaluation.models.items()
    ]
    for name, metrics in evaluation.baselines.items():
        if summary := metrics.summary():
            results.append({"model": name, **summary})

    return {
        "split": split,
        "train_events": train.event_count,
        "test_events": data.event_count - train.event_count,
        "results": results,
    }


def _split_pairs(data: TrainingSet, split: Split) -> Validation:
    """Hold out random pairs, or for the cold split all the pairs of random items."""
    random = np.random.default_rng(_SEED)
    if split == "cold":
        used_items = np.unique(data.pairs["item"])
        cold_items = random.choice(used_items, round(_TEST_SHARE * len(used_items)), replace=False)
        is_held = np.isin(data.pairs["item"], cold_items)
    else:
        is_held = random.random(data.pair_count) < _TEST_SHARE
    return without_pairs(data, is_held, "random")


def _split_by_time(data: TrainingSet) -> Validation:
    """Hold out the latest events, to be replayed."""
    events = data.events
    is_dated = credible_events(data) & (events["time"] != UNDATED)
    if not is_dated.any():
        raise InvalidError("the time split needs events with timestamps; try the random split")

    last_kept = np.quantile(events["time"][is_dated], 1 - _TEST_SHARE, method="lower")
    is_past = events["time"] <= last_kept
    return with_future(data.with_events(is_past), events[is_dated & ~is_past])
