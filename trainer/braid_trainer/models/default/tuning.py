"""Choosing the ranking head's settings with trials on the validation part."""

import numpy as np

from braid_trainer.evaluation.validation import Validation
from braid_trainer.executor import Executor
from braid_trainer.models.contract import Run
from braid_trainer.models.default.factors import Recipe
from braid_trainer.models.default.stack import Stack
from braid_trainer.models.default.trials import Trials, marks_of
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
_ENTRIES_IN_ALL = 60e6  # of all trials together; bounds the search on large data
_MOST_TRIALS = 50
_FLAT = 0.5


def untuned(stack: Stack) -> Recipe:
    """The fewer users an item has, the more each must count."""
    per_item = len(stack.feedback.rows.indices) / max(stack.warm.sum(), 1)
    confidence = float(np.clip(200 / max(per_item, 1), 10, 100))
    # Regularisation that suits thousands of users would flatten a few dozen.
    regularisation = float(np.clip(np.sqrt(stack.size) / 4, 3, 100))
    weights = dict.fromkeys(stack.sources, 1.0)
    dampings = dict.fromkeys(_DAMPINGS, 0.2)
    shared = {"confidence": confidence, "regularisation": regularisation, "content": 100}
    return shared | dampings | weights


def _distinct(parts: list[Validation]) -> list[Validation]:
    """Parts that are split by time hold the same pairs, which must not count twice."""
    return parts if parts[0].split == "random" else parts[:1]


def choose_contrast(parts: list[Validation], given: Recipe, seed: int, executor: Executor) -> float:
    """Less than 1 where even a poor rating clearly foretells what its user will go on to like."""

    def trial(contrast: float) -> Trial:
        trials = [Trials.of(part.with_contrast(contrast), seed) for part in _distinct(parts)]
        recipe = {**untuned(trials[0].stack), **given}
        return Trial(recipe, marks_of([recipe], trials, executor)[0])

    return _FLAT if _CONTRAST_MARGIN.is_better(trial(_FLAT), trial(1)) else 1


def _coordinates(free: list[str]) -> list[Coordinate]:
    """Return what the search may change, in the order in which it tries them."""
    ranges = {name: _DAMPING_RANGE if name in _DAMPINGS else _WEIGHT_RANGE for name in free}
    coordinates: list[Coordinate] = [{name: ranges[name]} for name in free]
    if set(_TOGETHER) <= set(free):
        coordinates.insert(len(_TOGETHER), {name: ranges[name] for name in _TOGETHER})
    return coordinates


def search(
    parts: list[Validation], recipe: Recipe, free: list[str], seed: int, run: Run
) -> tuple[Recipe, dict[str, float]]:
    """Return the recipe with its `free` settings tuned, and the relative gain of each source."""
    first = Trials.of(parts[0], seed)
    affordable_fits = _ENTRIES_IN_ALL / max(first.stack.size, 1)
    others = _distinct(parts)[1 : int(affordable_fits / _MOST_TRIALS)]
    trials = [first, *(Trials.of(part, seed) for part in others)]

    def evaluate(candidates: list[Hyperparameters]) -> list[Trial]:
        scores = marks_of([dict(each) for each in candidates], trials, run.executor)
        return list(map(Trial, candidates, scores))

    best = coordinate_search(
        recipe,
        _coordinates(free),
        evaluate,
        _MARGIN,
        max_trials=min(_MOST_TRIALS, affordable_fits),
        progress=lambda fraction: run.progress(fraction, "choosing settings"),
    )
    tuned = dict(best.hyperparameters)
    sources = first.stack.sources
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
