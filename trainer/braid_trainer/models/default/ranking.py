"""The default model's ranking: tune the factors, learn the ranker, and fit on all the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from braid.arrays import Mask
from braid.model.content_features import ContentFeatures
from braid.model.features.group import FeatureSet, all_groups
from braid.model.head import Head
from braid.model.ranker import Ranker
from braid.model.snapshot import Reranking
from braid_trainer.models.contract import Run
from braid_trainer.models.default import tables, trials, tuning
from braid_trainer.models.default.examples import held_out_examples
from braid_trainer.models.default.factors import fit_factors
from braid_trainer.models.default.matrices import Matrices
from braid_trainer.models.default.ranker_fit import Example, Weights, fit_ranker, untrained_ranker
from braid_trainer.models.default.settings import DefaultSettings
from braid_trainer.models.search import Hyperparameters
from braid_trainer.training_set import TrainingSet

_SWEEPS = 8
_FACTORS_BY_ROW_COUNT = ((1000, 32), (4000, 128), (100_000, 256), (250_000, 128), (np.inf, 64))
_MIN_EXAMPLES = 50


class Stages(NamedTuple):
    """The two stages of a fitted ranking."""

    head: Head
    reranking: Reranking

    def with_ranker(self, ranker: Ranker) -> "Stages":
        return Stages(self.head, replace(self.reranking, ranker=ranker))


class Ranking(NamedTuple):
    fitted: Stages
    trial: Stages | None
    """The same model, fitted without the held-out data."""
    settings: dict[str, Any]
    gains: Mapping[str, float]
    notes: list[str]
    memory: dict[str, Any]


@dataclass(frozen=True)
class _Plan:
    """All that a fit needs besides its data."""

    hyperparameters: Hyperparameters
    ranker: Ranker
    factors: int
    sweeps: int
    seed: int
    content: ContentFeatures

    def fit(
        self, data: TrainingSet, matrices: Matrices, run: Run, withheld: Mask | None = None
    ) -> Stages:
        head = fit_factors(
            matrices,
            self.hyperparameters,
            self.factors,
            self.sweeps,
            self.seed,
            run.executor,
            lambda fraction: run.progress(fraction, "fitting the ranking head"),
        )
        reranking = Reranking(
            self.ranker,
            self.content,
            tables.collaborative_neighbours(data, run.executor),
            tables.item_statistics(data, head, withheld),
            tables.SIMILARITY_WEIGHTS,
        )
        return Stages(head, reranking)

    def fit_trial(self, fold: trials.Fold, run: Run) -> Stages:
        return self.fit(fold.validation.train, fold.matrices, run, fold.validation.new_items)


def fit_ranking(
    data: TrainingSet, folds: list[trials.Fold], settings: DefaultSettings, run: Run
) -> Ranking:
    """Fit the ranking. `folds` are the validation parts, of which there may be none."""
    matrices = Matrices.of(data)
    start = tuning.untuned(matrices)
    given = settings.model_dump(include=set(start), exclude_none=True)
    feature_set = FeatureSet(all_groups())

    is_present = data.content.present
    is_linked = data.content.links.lengths[is_present] > 0
    plan = _Plan(
        hyperparameters={**start, **given},
        ranker=untrained_ranker(feature_set, data.encoding.user_counts[is_present], is_linked),
        factors=settings.factors or _factor_count(data),
        sweeps=settings.iterations or _SWEEPS,
        seed=settings.seed,
        content=tables.content_features(data, run.executor),
    )

    trial = None
    gains: Mapping[str, float] = {}
    notes = []
    if folds and (memory := _usable_memory(run, start, feature_set)):
        weights = (np.array(memory["ranker"][name], np.float32) for name in Weights._fields)
        ranker = Ranker(feature_set.names, *weights)
        plan = replace(plan, hyperparameters={**memory["hyperparameters"], **given}, ranker=ranker)
        small = replace(plan, factors=min(plan.factors, trials.FACTORS), sweeps=trials.SWEEPS)
        trial = small.fit_trial(folds[0], run.part(0, 0.3))
        gains = memory["gains"]
        notes.append("The last training's settings were kept, and a smaller fit was validated.")
    elif folds:
        free = [name for name in start if name not in given]
        tuned, gains = tuning.search(folds, plan.hyperparameters, free, run.part(0, 0.5))
        plan = replace(plan, hyperparameters=tuned)
        trial = _learn_ranker(plan, folds, feature_set, run.part(0.5, 0.8))
        plan = replace(plan, ranker=trial.reranking.ranker)

    fitted = plan.fit(data, matrices, run.part(0.8 if folds else 0, 1))
    chosen = {name: float(f"{value:.3g}") for name, value in plan.hyperparameters.items()}
    used = {"factors": plan.factors, "iterations": plan.sweeps, **chosen, **given}
    return Ranking(fitted, trial, used, gains, notes, _memory(plan, gains) if folds else {})


def _factor_count(data: TrainingSet) -> int:
    """More factors rank better, up to what the data can fill and what memory should hold."""
    row_count = data.user_count + data.item_count
    return next(factors for limit, factors in _FACTORS_BY_ROW_COUNT if row_count < limit)


def _learn_ranker(
    plan: _Plan, folds: list[trials.Fold], feature_set: FeatureSet, run: Run
) -> Stages:
    """Return the model of the first fold, with a ranker that is learned from all the folds."""
    examples: list[Example] = []
    for number, fold in reversed(list(enumerate(folds))):
        done = len(folds) - 1 - number
        trial = plan.fit_trial(fold, run.part(done / len(folds), (done + 1) / len(folds)))
        snapshot = fold.validation.train.snapshot(trial.head, reranking=trial.reranking)
        examples[:0] = held_out_examples(snapshot, fold.validation, plan.seed + number)

    run.progress(1, "learning the ranker")
    if len(examples) < _MIN_EXAMPLES:
        return trial
    return trial.with_ranker(fit_ranker(examples, feature_set, plan.seed))


def _memory(plan: _Plan, gains: Mapping[str, float]) -> dict[str, Any]:
    """Return what lets the next training skip the search, as JSON."""
    return {
        "hyperparameters": plan.hyperparameters,
        "gains": gains,
        "features": list(plan.ranker.features),
        "ranker": {name: getattr(plan.ranker, name).tolist() for name in Weights._fields},
    }


def _usable_memory(
    run: Run, start: Hyperparameters, feature_set: FeatureSet
) -> Mapping[str, Any] | None:
    """Return what the last training chose, if that was for the same sources and features."""
    memory: Mapping[str, Any] = (run.previous or {}).get("ranking", {})
    has_same_features = memory.get("features") == list(feature_set.names)
    if has_same_features and set(memory["hyperparameters"]) == set(start):
        return memory
    return None
