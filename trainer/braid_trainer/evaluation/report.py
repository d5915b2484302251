"""What a training says of itself, as JSON. docs/training.md describes each field."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.evaluator import Evaluator
from braid_trainer.evaluation.gate import objection
from braid_trainer.evaluation.validation import Validation
from braid_trainer.models.contract import Fitted
from braid_trainer.training_set import TrainingSet

_MOST_USERS = 1_000


class Judged(NamedTuple):
    report: dict[str, Any]
    objection: str | None
    """Why the model is clearly worse than the baselines, if it is."""


def judge(data: TrainingSet, validation: Validation | None, fitted: Fitted) -> Judged:
    notes = list(fitted.notes)
    validation = fitted.validation or validation
    if validation and fitted.trial:
        scores, against = _validate(validation, fitted.trial)
    else:
        scores, against = None, None
        notes.append("There is too little feedback to hold some out, so quality was not measured.")
    if against:
        notes.append(f"This model is clearly worse than a plain baseline: {against}.")
    gains = {
        metric: {source: round(float(gain), 4) for source, gain in sources.items()}
        for metric, sources in fitted.help.items()
    }
    report = {
        "data": _sizes(data),
        "settings": dict(fitted.settings),
        "validation": scores,
        "sources": gains.get("ndcg", {}),
        "rating_sources": gains.get("rmse", {}),
        "notes": notes,
    }
    return Judged(report, against)


def _validate(validation: Validation, trial: Snapshot) -> tuple[dict[str, Any], str | None]:
    # The items that stand for new ones are far more than a site has, so they would skew the marks.
    held = validation.held[validation.for_report & ~validation.new_items[validation.held["item"]]]
    exam = Evaluator(validation.train, held, ~validation.new_items, _MOST_USERS)
    # Each head is judged at its own task: a model that only rates is not judged on its lists.
    marks = exam.evaluate(trial, lists=trial.ranking is not None)
    baseline = exam.popularity() if trial.ranking else exam.biases()
    if trial.ranking and trial.rating:
        baseline = replace(baseline, errors=exam.biases().errors)
    scores = {
        "split": validation.split,
        "events": len(held),
        "model": marks.summary(),
        "baseline": baseline.summary(),
    }
    return scores, objection(marks, baseline)


def _sizes(data: TrainingSet) -> dict[str, int]:
    return {
        "users": data.user_count,
        "items": int(data.content.present.sum()),
        "events": len(data.records.events),
        "ratings": int((~np.isnan(data.pairs["rating"])).sum()),
        "links": len(data.records.links),
        "trust": len(data.records.trust),
    }
