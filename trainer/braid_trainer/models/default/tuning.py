"""Choosing the ranking head's settings with trials on the validation part."""

import numpy as np

from braid.arrays import Array
from braid_trainer.evaluation.validation import Validation
from braid_trainer.executor import Executor
from braid_trainer.models.contract import Run
from braid_trainer.models.default.factors import Recipe
from braid_trainer.models.default.stack import Stack
from braid_trainer.models.default.trials import Trials, marks_of

_STRIDES = (3.0, 1.5)
_DAMPINGS = ("user_damping", "item_damping")
_TOGETHER = ("confidence", "regularisation")  # the best of each rises with the other
_ENTRIES_IN_ALL = 60e6  # of all trials together; bounds the search on large data
_MOST_TRIALS = 50
_FLAT = 0.5


def _beats(marks: Array, others: Array, errors: int = 1) -> bool:
    """By more than so many standard errors, so that a small data set is not tuned to its noise."""
    return bool(marks.sum() - others.sum() > errors * np.linalg.norm(marks - others))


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

    def marks(contrast: float) -> Array:
        trials = [Trials.of(part.with_contrast(contrast), seed) for part in _distinct(parts)]
        return marks_of([{**untuned(trials[0].stack), **given}], trials, executor)

    return _FLAT if _beats(marks(_FLAT), marks(1), errors=2) else 1


def _moved(recipe: Recipe, names: tuple[str, ...], factor: float) -> Recipe:
    moved = dict(recipe)
    for name in names:
        if name in _DAMPINGS:
            moved[name] = float(np.clip(recipe[name] + 0.2 * np.log(factor), 0, 1))
        else:
            moved[name] = recipe[name] * factor
    return moved


def search(
    parts: list[Validation], recipe: Recipe, free: list[str], seed: int, run: Run
) -> tuple[Recipe, dict[str, float]]:
    """Move one free setting at a time while that helps. Also gives what each source gains."""
    first, executor = Trials.of(parts[0], seed), run.executor
    fits = _ENTRIES_IN_ALL / max(first.stack.size, 1)
    others = _distinct(parts)[1 : int(fits / _MOST_TRIALS)]
    trials = [first, *(Trials.of(part, seed) for part in others)]
    allowed = budget = min(_MOST_TRIALS, fits)
    [best] = marks_of([recipe], trials, executor)
    directions: list[tuple[str, ...]] = [(name,) for name in free]
    if set(_TOGETHER) <= set(free):
        directions.insert(len(_TOGETHER), _TOGETHER)
    for stride in _STRIDES:
        for names in directions:
            factors = [stride, 1 / stride]
            while factors and budget > 0:
                run.progress(1 - budget / allowed, "choosing settings")
                budget -= len(factors)
                tried = [_moved(recipe, names, factor) for factor in factors]
                marks = marks_of(tried, trials, executor)
                at = int(marks.sum(1).argmax())
                if not _beats(marks[at], best):
                    break
                recipe, best = tried[at], marks[at]
                factors = factors[at : at + 1]
    if not (sources := first.stack.sources):
        return recipe, {}
    marks = marks_of([{**recipe, source: 0} for source in sources], trials, executor)
    without = dict(zip(sources, marks, strict=True))
    gains = {s: float((best.sum() + 1e-9) / (without[s].sum() + 1e-9) - 1) for s in sources}
    # A source that does not help stays, faintly: it may be all that is known of a newcomer.
    cuts = {s: 10 if _beats(without[s], best) else 3 for s in sources if s in free and gains[s] < 0}
    return {**recipe, **{source: recipe[source] / cut for source, cut in cuts.items()}}, gains
