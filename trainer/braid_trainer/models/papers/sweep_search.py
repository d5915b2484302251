"""Tuning and fitting a model that improves with every sweep over the data.

All three papers' models are trained that way. Hyperparameters are compared after a few sweeps,
and the best trial is then continued for as long as more sweeps help on the validation data.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from braid.arrays import Array
from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.evaluator import Evaluator
from braid_trainer.evaluation.validation import Validation
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.search import (
    Coordinate,
    Hyperparameters,
    Margin,
    SearchRange,
    Trial,
    coordinate_search,
)
from braid_trainer.models.settings import MAX_WEIGHT, ModelSettings
from braid_trainer.training_set import TrainingSet

Model = TypeVar("Model")

_MAX_STEPS_PER_HYPERPARAMETER = 3
_MAX_VALIDATION_USERS = {"ndcg": 1500, "rmse": 5000}
_MARGINS = {"ndcg": Margin(relative_gain=3e-3), "rmse": Margin(relative_gain=2e-4)}
"""A smaller gain is noise, or not worth the time."""
_SWEEPS_AT_HALF_PROGRESS = 30
"""A search's length is not known in advance, so its progress only approaches 1."""


class Tunable(NamedTuple):
    """A hyperparameter to tune: its starting value, and the factor by which a step moves it."""

    start: float
    step: float = 3
    high: float = MAX_WEIGHT

    @property
    def search_range(self) -> SearchRange:
        return SearchRange((self.step,), high=self.high)


@dataclass(frozen=True)
class SweepModel(Generic[Model]):
    """What the search needs to know about a model."""

    sweeps: Callable[[TrainingSet, Hyperparameters, str | None], Iterator[Model]]
    """Yields the model after each sweep, without end. The last argument is a source to omit."""
    publish: Callable[[TrainingSet, Model], Snapshot]
    metric: Literal["ndcg", "rmse"]
    tunables: Mapping[str, Tunable]
    sources: tuple[str, ...]
    """The sources whose gain is measured by leaving them out."""
    checkpoints: tuple[int, ...]
    """The numbers of sweeps after which training may stop.

    Hyperparameters are compared at the first. Without validation data, the second is used.
    """
    fixed_settings: Mapping[str, float]
    """The settings that were worked out without a search, such as `factors`."""
    notes: tuple[str, ...]
    coupled: tuple[str, ...] = ()
    """Tunables whose best values rise and fall together. The search first moves them as one."""


def fit_by_search(
    model: SweepModel[Any], data: TrainingSet, settings: ModelSettings, run: Run
) -> Fitted:
    """Tune what `settings` leaves open, unless the last training did, then fit on all the data."""
    given = settings.model_dump(exclude_none=True)
    open_names = [name for name in (*model.tunables, "iterations") if name not in given]

    memory = run.previous or {}
    if "chosen" not in memory or memory["chosen"].keys() != set(open_names):
        memory = {}

    defaults = _rounded({name: tunable.start for name, tunable in model.tunables.items()})
    defaults["iterations"] = model.checkpoints[1]
    used = defaults | memory.get("chosen", {}) | given

    if not run.validation:
        final_run = run
    elif memory:
        run.on_trial(_fit(model, run.validation.train, used, run.part(0, 0.5)), run.validation)
        final_run = run.part(0.5, 1)
    else:
        search = _Search(model, run.validation, run.part(0, 0.8))
        best = search.tune(used, open_names)
        gains = {source: search.gain(best, source) for source in model.sources}
        if "iterations" in open_names:
            best = search.stop_early(best)
        elif best.sweep_count < used["iterations"]:
            best = search.resume(best, used["iterations"])

        used |= {name: best.hyperparameters[name] for name in model.tunables}
        used["iterations"] = best.sweep_count
        memory = {"chosen": {name: used[name] for name in open_names}, "gains": gains}
        run.on_trial(best.snapshot, run.validation)
        final_run = run.part(0.8, 1)

    return Fitted(
        snapshot=_fit(model, data, used, final_run),
        settings={**model.fixed_settings, **used},
        help={model.metric: memory["gains"]} if memory else {},
        notes=model.notes,
        memory=memory,
    )


def _fit(model: SweepModel[Any], data: TrainingSet, used: Mapping[str, Any], run: Run) -> Snapshot:
    """Return the snapshot of a fit with the settings in `used`."""
    sweeps = model.sweeps(data, {name: used[name] for name in model.tunables}, None)
    for sweep in range(used["iterations"]):
        fitted = next(sweeps)
        run.progress((sweep + 1) / used["iterations"], "fitting")
    return model.publish(data, fitted)


def _rounded(hyperparameters: Hyperparameters) -> dict[str, Any]:
    """Return the values to three significant digits, as a report shows them."""
    return {name: float(f"{value:.3g}") for name, value in hyperparameters.items()}


@dataclass(frozen=True)
class _PausedFit(Trial):
    """A trial whose training can be resumed."""

    sweep_count: int
    later_sweeps: Iterator[Any]
    snapshot: Snapshot


class _Search:
    """Runs trials of one model on the validation data."""

    def __init__(self, model: SweepModel[Any], validation: Validation, run: Run) -> None:
        self._model = model
        self._train = validation.train
        self._run = run
        self._margin = _MARGINS[model.metric]
        self._total_sweeps = 0

        for_tuning = replace(validation, held=validation.held[~validation.for_report])
        self._evaluator = Evaluator(for_tuning, _MAX_VALIDATION_USERS[model.metric])

    def tune(self, settings: Mapping[str, Any], open_names: list[str]) -> _PausedFit:
        """Return the best short trial, starting from `settings` and changing only `open_names`."""
        tunables = self._model.tunables
        sweep_count = min(self._model.checkpoints[0], settings["iterations"])
        fixed = {name: settings[name] for name in tunables if name not in open_names}
        start = {name: settings[name] for name in tunables if name in open_names}
        coordinates: list[Coordinate] = [{name: tunables[name].search_range} for name in start]
        coupled = self._model.coupled
        if coupled and all(name in start for name in coupled):
            coordinates.insert(0, {name: tunables[name].search_range for name in coupled})

        def evaluate(candidates: list[Hyperparameters]) -> list[_PausedFit]:
            return [self._start(_rounded(each) | fixed, sweep_count) for each in candidates]

        return coordinate_search(
            start, coordinates, evaluate, self._margin, max_steps=_MAX_STEPS_PER_HYPERPARAMETER
        )

    def gain(self, best: _PausedFit, source: str) -> float:
        """Return how much better `best` is than the same trial without `source`, as a share."""
        without = self._start(best.hyperparameters, best.sweep_count, source).score
        return (best.score - without) / abs(without) if without else 0.0

    def stop_early(self, best: _PausedFit) -> _PausedFit:
        """Resume training from checkpoint to checkpoint, until that no longer clearly helps."""
        for checkpoint in self._model.checkpoints[1:]:
            trial = self.resume(best, checkpoint)
            if not self._margin.is_better(trial, best):
                return trial if trial.score > best.score else best
            best = trial
        return best

    def resume(self, trial: _PausedFit, sweep_count: int) -> _PausedFit:
        """Return the trial after `sweep_count` sweeps in all. A trial can be resumed only once."""
        return self._advance(
            trial.hyperparameters, trial.later_sweeps, trial.sweep_count, sweep_count
        )

    def _start(
        self, hyperparameters: Hyperparameters, sweep_count: int, omitted: str | None = None
    ) -> _PausedFit:
        sweeps = self._model.sweeps(self._train, hyperparameters, omitted)
        return self._advance(hyperparameters, sweeps, 0, sweep_count)

    def _advance(
        self, hyperparameters: Hyperparameters, sweeps: Iterator[Any], done: int, sweep_count: int
    ) -> _PausedFit:
        for _ in range(done, sweep_count):
            self._total_sweeps += 1
            fraction = self._total_sweeps / (self._total_sweeps + _SWEEPS_AT_HALF_PROGRESS)
            self._run.progress(fraction, "choosing settings")
            fitted = next(sweeps)

        snapshot = self._model.publish(self._train, fitted)
        return _PausedFit(hyperparameters, self._scores(snapshot), sweep_count, sweeps, snapshot)

    def _scores(self, snapshot: Snapshot) -> Array:
        """Return scores that sum to the mean of nDCG plus recall, or to minus the RMSE."""
        if self._model.metric == "rmse":
            errors = self._evaluator.evaluate(snapshot, lists=False).errors
            rmse = np.sqrt(np.mean(errors**2)) if len(errors) else 0.0
            return np.array([-rmse])

        # Recall reaches further down a list than nDCG, which steadies the measure.
        metrics = self._evaluator.evaluate(snapshot)
        scores: Array = (metrics.ndcg + metrics.recall) / max(len(metrics.ndcg), 1)
        return scores
