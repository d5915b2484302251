"""The report of a training, as JSON. docs/training.md describes each field."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.evaluator import Evaluation, Evaluator, Metrics
from braid_trainer.evaluation.gate import Verdict, shortfall
from braid_trainer.evaluation.validation import Validation
from braid_trainer.models.contract import Fitted
from braid_trainer.training_set import TrainingSet

_MAX_LISTS = 1_000


class Rival(NamedTuple):
    """The active snapshot, and held-out events that neither it nor the new model was fitted on."""

    snapshot_id: int
    snapshot: Snapshot
    newest: Validation


class Judgement(NamedTuple):
    report: dict[str, Any]
    verdict: Verdict


class TrialResult(NamedTuple):
    scores: dict[str, Any]
    """The report's `validation`."""
    below_baseline: str | None
    """How the model is clearly worse than a baseline, if it is."""


def judge_trial(trial: Snapshot, validation: Validation) -> TrialResult:
    """Measure a model that was fitted on `validation.train` against the baselines."""
    reported = validation.reported()
    return _against_baselines(reported, _evaluate(reported, trial))


def judge(
    data: TrainingSet, trial: TrialResult | None, fitted: Fitted, rival: Rival | None = None
) -> Judgement:
    """Measure a model against its rival, and return the report and the verdict.

    A model that had no trial meets the baselines on the rival's events.
    """
    scores, below_baseline = trial or (None, None)
    comparison = None
    below_active = None
    active_is_poor = False

    if rival:
        evaluation = _evaluate(rival.newest, fitted.snapshot, active=rival.snapshot)
        comparison, below_active = _against_active(rival, evaluation)
        if comparison["model"]:
            active_is_poor = bool(
                _against_baselines(rival.newest, evaluation, "active").below_baseline
            )
            if not scores:
                scores, below_baseline = _against_baselines(rival.newest, evaluation)

    notes = list(fitted.notes)
    if below_active:
        notes.append(f"This model is clearly worse than the one before it: {below_active}.")
    if below_baseline:
        notes.append(f"This model is clearly worse than a plain baseline: {below_baseline}.")

    gains = {
        metric: {source: round(float(gain), 4) for source, gain in sources.items()}
        for metric, sources in fitted.help.items()
    }
    report = {
        "data": _sizes(data),
        "settings": dict(fitted.settings),
        "validation": scores,
        "comparison": comparison,
        "sources": gains.get("ndcg", {}),
        "rating_sources": gains.get("rmse", {}),
        "notes": notes,
    }
    was_compared = bool(comparison and comparison["model"])
    return Judgement(report, Verdict(below_baseline, below_active, was_compared, active_is_poor))


def _evaluate(validation: Validation, new: Snapshot, **others: Snapshot) -> Evaluation:
    """Return the metrics of each head at its own task: a model that only rates makes no lists."""
    evaluator = Evaluator(validation, _MAX_LISTS)
    return evaluator.compare({"new": new, **others}, lists=new.ranking is not None)


def _against_baselines(
    validation: Validation, evaluation: Evaluation, name: str = "new"
) -> TrialResult:
    model = evaluation.models[name]
    baselines = evaluation.baselines
    list_name = max(baselines, key=lambda baseline: baselines[baseline].ndcg.sum())
    lists = baselines[list_name]
    ratings = baselines["biases"] if len(model.errors) else Metrics()

    scores = {
        "split": validation.split,
        "replayed": validation.future is not None,
        "events": len(validation.held),
        "model": model.summary(),
        "baseline": replace(lists, errors=ratings.errors).summary(),
        "baseline_list": list_name,
    }
    below_lists = shortfall(model, lists, list_name)
    return TrialResult(scores, below_lists or shortfall(model, ratings, "user and item biases"))


def _against_active(rival: Rival, evaluation: Evaluation) -> tuple[dict[str, Any], str | None]:
    """Return the report's `comparison`, and how the new model is clearly worse, if it is."""
    model = evaluation.models["new"]
    active = evaluation.models["active"]
    comparison = {
        "snapshot": rival.snapshot_id,
        "events": len(rival.newest.held),
        "model": model.summary(),
        "active": active.summary(),
    }
    return comparison, shortfall(model, active, f"snapshot {rival.snapshot_id}")


def _sizes(data: TrainingSet) -> dict[str, int]:
    return {
        "users": data.user_count,
        "items": int(data.content.present.sum()),
        "events": data.event_count,
        "ratings": int((~np.isnan(data.pairs["rating"])).sum()),
        "links": len(data.stored.links),
        "trust": len(data.stored.trust),
    }
