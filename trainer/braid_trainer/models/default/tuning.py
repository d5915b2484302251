"""Choosing the ranking head's settings with trials on the validation part."""

from dataclasses import replace

import numpy as np

from braid_trainer.executor import Executor
from braid_trainer.models.contract import Run
from braid_trainer.models.default.matrices import Matrices
from braid_trainer.models.default.trials import Fold, trial_scores
from braid_trainer.models.search import (
    Coordinate,
    Hyperparameters,
    Margin,
    SearchRange,
    Trial,
    coordinate_search,
)

_WEIGHT_RANGE = SearchRange(steps=(3.0, 1.5))
_DAMPING_RANGE = SearchRange(steps=(0.2 * np.log(3), 0.2 * np.log(1.5)), high=1, additive=True)
_MARGIN = Margin(standard_errors=1)
_CONTRAST_MARGIN = Margin(standard_errors=2)
_DAMPINGS = ("user_damping", "item_damping")
_TOGETHER = ("confidence", "regularisation")  # the best of each rises with the other
_MAX_TOTAL_ENTRIES = 60e6  # of all trials together; bounds the search on large data
_MAX_TRIALS = 50
_BRIEF_DIVISOR = 30
_LOW_CONTRAST = 0.5
_CONTRAST_USERS = 10_000
"""The margin is wide and the choice matters, so with fewer users chance would decide it."""


def untuned(matrices: Matrices) -> Hyperparameters:
    """Return the hyperparameters that suit the data's size and density, where a search starts."""
    users_per_item = len(matrices.feedback.rows.indices) / max(matrices.has_feedback.sum(), 1)
    return {
        # The fewer users an item has, the more each of them must count.
        "confidence": float(np.clip(200 / max(users_per_item, 1), 10, 100)),
        # Regularisation that suits thousands of users would flatten a few dozen.
        "regularisation": float(np.clip(np.sqrt(matrices.entry_count) / 4, 3, 100)),
        "content": 100,
        **dict.fromkeys(_DAMPINGS, 0.2),
        **dict.fromkeys(matrices.sources, 1.0),
    }


def _independent(folds: list[Fold]) -> list[Fold]:
    """Folds that are split by time hold out the same pairs, which must not count twice."""
    return folds if folds[0].validation.split == "random" else folds[:1]


def choose_contrast(folds: list[Fold], given: Hyperparameters, executor: Executor) -> float:
    """Return less than 1 where the mere choice to rate an item clearly says more than usual."""
    folds = [replace(fold, max_users=_CONTRAST_USERS) for fold in _independent(folds)]

    def trial(contrast: float) -> Trial:
        contrasted = [fold.with_contrast(contrast) for fold in folds]
        hyperparameters = {**untuned(contrasted[0].matrices), **given}
        return Trial(hyperparameters, trial_scores([hyperparameters], contrasted, executor)[0])

    return _LOW_CONTRAST if _CONTRAST_MARGIN.is_better(trial(_LOW_CONTRAST), trial(1)) else 1


def _coordinates(free: list[str]) -> list[Coordinate]:
    """Return what the search may change, in the order in which it tries them."""
    ranges = {name: _DAMPING_RANGE if name in _DAMPINGS else _WEIGHT_RANGE for name in free}
    coordinates: list[Coordinate] = [{name: ranges[name]} for name in free]
    if set(_TOGETHER) <= set(free):
        coordinates.insert(len(_TOGETHER), {name: ranges[name] for name in _TOGETHER})
    return coordinates


def search(
    folds: list[Fold], start: Hyperparameters, free: list[str], is_brief: bool, run: Run
) -> tuple[Hyperparameters, dict[str, float]]:
    """Return the hyperparameters with the `free` ones tuned, and each source's relative gain.

    A brief search suits a model in which the factors are one source of candidates among many.
    """
    first = folds[0]
    affordable_fits = _MAX_TOTAL_ENTRIES / max(first.matrices.entry_count, 1)
    if is_brief:
        affordable_fits = min(affordable_fits / _BRIEF_DIVISOR, _MAX_TRIALS / 2)
    folds = _independent(folds)[: max(int(affordable_fits / _MAX_TRIALS), 1)]

    def evaluate(candidates: list[Hyperparameters]) -> list[Trial]:
        return list(map(Trial, candidates, trial_scores(candidates, folds, run.executor)))

    best = coordinate_search(
        start,
        _coordinates(free),
        evaluate,
        _MARGIN,
        max_trials=min(_MAX_TRIALS, affordable_fits),
        progress=lambda fraction: run.progress(fraction, "choosing settings"),
    )
    tuned = dict(best.hyperparameters)
    sources = first.matrices.sources
    if not sources:
        return tuned, {}

    gains = {}
    ablations = evaluate([{**tuned, source: 0} for source in sources])
    for source, without in zip(sources, ablations, strict=True):
        gains[source] = (best.score + 1e-9) / (without.score + 1e-9) - 1
        # A source that does not help stays, faintly: it may be all that is known of a newcomer.
        if source in free and gains[source] < 0:
            tuned[source] /= 10 if _MARGIN.is_better(without, best) else 3
    return tuned, gains
