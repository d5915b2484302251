"""Choosing the ranking head's recipe with small fits on the validation part."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Keys, Mask, Rows, Vector
from braid.kernels.ranks import ndcgs
from braid.snapshot.head import Head
from braid_trainer.executor import SERIAL, Executor
from braid_trainer.models.contract import Run
from braid_trainer.models.default.factors import Recipe, fit_factors
from braid_trainer.models.default.shortlists import wishes
from braid_trainer.models.default.stack import Stack
from braid_trainer.validation import Validation

FACTORS, SWEEPS = 64, 4
_USERS, _ITEMS, _DEPTH = 2500, 30_000, 50
_CHUNK = 64  # users scored at once
_NEW_ITEMS = 0.12  # their part of the criterion
_STRIDES = (3.0, 1.5)
_DAMPINGS = ("user_damping", "item_damping")
_TOGETHER = ("confidence", "regularisation")  # the best of each rises with the other
_ENTRIES_IN_ALL = 60e6  # of all trials together; bounds the search on large data
_MOST_TRIALS = 50


class _Quiz(NamedTuple):
    """Some users' held-out likings among some items, which are numbered by their place here."""

    users: Keys
    items: Keys
    seen: Rows
    wanted: Rows

    @classmethod
    def of(cls, validation: Validation, stack: Stack, among: Mask) -> Self:
        asked = wishes(validation, among[validation.held["item"]] & ~validation.for_report, _USERS)
        users = validation.train.encoding.user_rows(np.array([wish.user for wish in asked], "i4"))
        popularity = np.where(among, stack.feedback.columns.lengths, -1)
        items = np.argsort(-popularity, kind="stable")[: min(_ITEMS, among.sum())].astype(np.int32)
        places = np.full(len(among), -1, np.int32)
        places[items] = np.arange(len(items))

        def placed(rows: Rows) -> Rows:
            return rows._replace(indices=places[rows.indices]).where(places[rows.indices] >= 0)

        wanted = Rows.ones([wish.items for wish in asked])
        return cls(users, items, placed(stack.feedback.rows.take(users)), placed(wanted))

    def marks(self, head: Head) -> Vector:
        """Each user's part of the mean nDCG."""
        vectors, marks = head.items.vectors[self.items], np.zeros(len(self.users), np.float32)
        for start in range(0, len(self.users), _CHUNK):
            rows = np.arange(start, min(start + _CHUNK, len(self.users)))
            scores = head.users.vectors[self.users[rows]] @ vectors.T
            marks[rows] = ndcgs(scores, self.seen.take(rows), self.wanted.take(rows), _DEPTH)
        return marks / np.float32(max(len(marks), 1))


@dataclass(frozen=True)
class _Trials:
    stack: Stack
    old: _Quiz
    new: _Quiz
    seed: int

    @classmethod
    def of(cls, validation: Validation, stack: Stack, seed: int) -> Self:
        old, new = (_Quiz.of(validation, stack, m) for m in (stack.warm, validation.new_items))
        return cls(stack, old, new, seed)

    def marks(self, recipes: list[Recipe], executor: Executor) -> list[Vector]:
        return executor.map(_marks, recipes, self)


def _marks(recipe: Recipe, trials: _Trials) -> Vector:
    head = fit_factors(trials.stack, recipe, FACTORS, SWEEPS, trials.seed, SERIAL)
    old, new = trials.old.marks(head), trials.new.marks(head)
    return np.concatenate([(1 - _NEW_ITEMS) * old, _NEW_ITEMS * new])


def _beats(marks: Vector, others: Vector) -> bool:
    """By more than one standard error, so that a small data set is not tuned to its noise."""
    return bool(marks.sum() - others.sum() > np.linalg.norm(marks - others))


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


def _moved(recipe: Recipe, names: tuple[str, ...], factor: float) -> Recipe:
    moved = dict(recipe)
    for name in names:
        if name in _DAMPINGS:
            moved[name] = float(np.clip(recipe[name] + 0.2 * np.log(factor), 0, 1))
        else:
            moved[name] = recipe[name] * factor
    return moved


def search(
    validation: Validation, recipe: Recipe, free: list[str], seed: int, run: Run
) -> tuple[Recipe, dict[str, float]]:
    """Move one free setting at a time while that helps. Also gives what each source gains."""
    trials, executor = _Trials.of(validation, Stack.of(validation.train), seed), run.executor
    allowed = budget = min(_MOST_TRIALS, _ENTRIES_IN_ALL / max(trials.stack.size, 1))
    [best] = trials.marks([recipe], executor)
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
                marks = trials.marks(tried, executor)
                at = int(np.argmax(np.sum(marks, axis=1)))
                if not _beats(marks[at], best):
                    break
                recipe, best = tried[at], marks[at]
                factors = factors[at : at + 1]
    sources = trials.stack.sources
    marks = trials.marks([{**recipe, source: 0} for source in sources], executor)
    without = dict(zip(sources, marks, strict=True))
    gains = {s: float((best.sum() + 1e-9) / (without[s].sum() + 1e-9) - 1) for s in sources}
    # A source that does not help stays, faintly: it may be all that is known of a newcomer.
    cuts = {s: 10 if _beats(without[s], best) else 3 for s in sources if s in free and gains[s] < 0}
    return {**recipe, **{source: recipe[source] / cut for source, cut in cuts.items()}}, gains
