"""Fitting a model that improves by sweeps, with its settings and stopping point from validation."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.evaluator import Evaluator
from braid_trainer.evaluation.validation import Validation
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.settings import ModelSettings
from braid_trainer.training_set import TrainingSet

Model = TypeVar("Model")
Values = Mapping[str, float]

_MOST_STEPS = 3
_JUDGED_USERS = {"ndcg": 1500, "rmse": 5000}
_WORTHWHILE = {"ndcg": 3e-3, "rmse": 2e-4}
"""A smaller relative gain is noise, or not worth the time."""


class Knob(NamedTuple):
    """A sensitive setting: where the search starts, and the factor by which it moves."""

    start: float
    factor: float = 3
    most: float = 1e6


@dataclass(frozen=True)
class Recipe(Generic[Model]):
    sweeps: Callable[[TrainingSet, Values, str | None], Iterator[Model]]
    """The model after each sweep, without end, given the knobs and a source to leave out."""
    publish: Callable[[TrainingSet, Model], Snapshot]
    metric: str
    """"ndcg" or "rmse"."""
    knobs: Mapping[str, Knob]
    sources: tuple[str, ...]
    stops: tuple[int, ...]
    """Where training may stop. Settings are compared at the first; the second is the default."""
    fixed: Values
    """Settings that the family worked out without a search, such as `factors`."""
    notes: tuple[str, ...]


class _Trial(NamedTuple):
    values: Values
    iterations: int
    rest: Iterator[Any]
    snapshot: Snapshot
    loss: float
    """The error, or minus the quality of the lists."""


class _Search:
    def __init__(self, recipe: Recipe[Any], validation: Validation, run: Run) -> None:
        self._recipe, self._train, self._run, self._sweeps = recipe, validation.train, run, 0
        held, judged = validation.held[~validation.for_report], _JUDGED_USERS[recipe.metric]
        # New items are over-sampled: lists that held them would favour whatever makes them loud.
        self._exam = Evaluator(self._train, held, ~validation.new_items, judged)

    def attempt(self, values: Values, iterations: int, without: str | None = None) -> _Trial:
        return self._advance(
            values, self._recipe.sweeps(self._train, values, without), 0, iterations
        )

    def climb(self, best: _Trial, name: str) -> _Trial:
        """Move one knob up, or else down, for as long as that helps."""
        knob, start = self._recipe.knobs[name], best
        for factor in (knob.factor, 1 / knob.factor):
            for _ in range(_MOST_STEPS):
                value = float(f"{best.values[name] * factor:.3g}")
                if value > knob.most:
                    break
                trial = self.attempt({**best.values, name: value}, best.iterations)
                if not self._beats(trial, best):
                    break
                best = trial
            if best is not start:
                break
        return best

    def continued(self, best: _Trial, iterations: int) -> _Trial:
        return self._advance(best.values, best.rest, best.iterations, iterations)

    def stopped(self, best: _Trial) -> _Trial:
        for stop in self._recipe.stops[1:]:
            trial = self.continued(best, stop)
            if not self._beats(trial, best):
                return trial if trial.loss < best.loss else best
            best = trial
        return best

    def gain(self, best: _Trial, source: str) -> float:
        without = self.attempt(best.values, best.iterations, source).loss
        return (without - best.loss) / abs(without) if without else 0.0

    def _beats(self, trial: _Trial, best: _Trial) -> bool:
        return trial.loss < best.loss - abs(best.loss) * _WORTHWHILE[self._recipe.metric]

    def _advance(self, values: Values, rest: Iterator[Any], done: int, stop: int) -> _Trial:
        for _ in range(done, stop):
            self._sweeps += 1  # how many there will be is not known
            self._run.progress(self._sweeps / (self._sweeps + 30), "choosing settings")
            model = next(rest)
        snapshot, ranks = self._recipe.publish(self._train, model), self._recipe.metric == "ndcg"
        marks = self._exam.evaluate(snapshot, lists=ranks)
        # Recall reaches further down a list than nDCG, which steadies the measure.
        losses = -(marks.ndcg + marks.recall) if ranks else marks.errors**2
        loss = float(losses.mean()) if len(losses) else 0.0
        return _Trial(values, stop, rest, snapshot, loss if ranks else loss**0.5)


def fit_by_search(
    recipe: Recipe[Any], data: TrainingSet, settings: ModelSettings, run: Run
) -> Fitted:
    """Choose what `settings` leaves open, unless the last run did, then fit on all the data."""
    given = settings.model_dump(exclude_none=True)
    free = [name for name in (*recipe.knobs, "iterations") if name not in given]
    defaults = {name: float(f"{knob.start:.3g}") for name, knob in recipe.knobs.items()}
    memory = run.previous or {}
    remembered = "chosen" in memory and memory["chosen"].keys() == set(free)
    if not remembered:
        memory = {}
    used = defaults | {"iterations": recipe.stops[1]} | memory.get("chosen", {}) | given
    trial, final = None, run
    if run.validation and remembered:
        trial = _fit(recipe, run.validation.train, used, run.part(0, 0.5))
        final = run.part(0.5, 1)
    elif run.validation:
        search = _Search(recipe, run.validation, run.part(0, 0.8))
        values = {name: used[name] for name in recipe.knobs}
        best = search.attempt(values, min(recipe.stops[0], used["iterations"]))
        for name in recipe.knobs:
            best = search.climb(best, name) if name in free else best
        gains = {source: search.gain(best, source) for source in recipe.sources}
        if "iterations" in free:
            best = search.stopped(best)
        elif best.iterations < used["iterations"]:
            best = search.continued(best, used["iterations"])
        used |= {**best.values, "iterations": best.iterations}
        memory = {"chosen": {name: used[name] for name in free}, "gains": gains}
        trial, final = best.snapshot, run.part(0.8, 1)
    return Fitted(
        _fit(recipe, data, used, final),
        trial,
        {**recipe.fixed, **used},
        {recipe.metric: memory["gains"]} if memory else {},
        recipe.notes,
        memory,
    )


def _fit(recipe: Recipe[Any], data: TrainingSet, used: Mapping[str, Any], run: Run) -> Snapshot:
    sweeps = recipe.sweeps(data, {name: used[name] for name in recipe.knobs}, None)
    for done, latest in enumerate(islice(sweeps, used["iterations"]), 1):
        run.progress(done / used["iterations"], "fitting")
        model = latest
    return recipe.publish(data, model)
