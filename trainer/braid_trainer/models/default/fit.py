"""The default model: a ranking head, and a rating head where there are ratings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from braid.model.head import Head
from braid_trainer.evaluation.validation import with_others
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.default.ranking import fit_ranking
from braid_trainer.models.default.rating.fit import FACTORS, fit_rating, usual_sweeps
from braid_trainer.models.default.rating.gains import rating_gains
from braid_trainer.models.default.settings import DefaultSettings
from braid_trainer.models.default.tuning import choose_contrast
from braid_trainer.training_set import TrainingSet

_FEWEST_SWEEPS, _FEWEST_TRIAL_SWEEPS = 32, 12


class _Rating(NamedTuple):
    head: Head | None = None
    trial: Head | None = None
    settings: Mapping[str, int] = {}
    gains: Mapping[str, float] = {}


def fit(data: TrainingSet, settings: DefaultSettings, run: Run) -> Fitted:
    rated = data.encoding.scale is not None
    contrast = _contrast(data, settings, run) if rated else 1
    data = data.with_contrast(contrast)
    run = replace(run, validation=run.validation and run.validation.with_contrast(contrast))
    ranking = fit_ranking(data, settings, run.part(0, 0.75) if rated else run)
    rating = _fit_rating(data, settings, run.part(0.75, 1)) if rated else _Rating()
    used = {**ranking.settings, **({"contrast": contrast} if rated else {}), **rating.settings}
    memory: dict[str, Any] = {"ranking": ranking.memory}
    if rating.trial:
        memory |= {"rating": rating.gains, "contrast": contrast}
    return Fitted(
        data.snapshot(ranking.head, rating.head),
        run.validation.train.snapshot(ranking.trial, rating.trial) if run.validation else None,
        {**used, "seed": settings.seed},
        {"ndcg": ranking.gains, **({"rmse": rating.gains} if rating.gains else {})},
        tuple(ranking.notes),
        memory,
    )


def _contrast(data: TrainingSet, settings: DefaultSettings, run: Run) -> float:
    known = (run.previous or {}).get("contrast") if settings.contrast is None else settings.contrast
    if known is not None:
        return known
    if not run.validation:
        return 1
    run.progress(0, "choosing settings")
    parts = with_others(run.validation, data, settings.seed)
    return choose_contrast(
        parts, settings.model_dump(exclude_none=True), settings.seed, run.executor
    )


def _fit_rating(data: TrainingSet, settings: DefaultSettings, run: Run) -> _Rating:
    """A retraining runs a shorter chain, and keeps the gains that the longer one showed."""
    gains, sweeps = (run.previous or {}).get("rating"), usual_sweeps(data)
    if gains is not None:
        sweeps = max(sweeps // 3, _FEWEST_SWEEPS)
    sweeps, factors = settings.rating_iterations or sweeps, settings.rating_factors or FACTORS
    sample, trial = partial(fit_rating, factors=factors, seed=settings.seed), None
    if run.validation and run.validation.train.encoding.scale:
        brief = min(max(sweeps // 3, _FEWEST_TRIAL_SWEEPS), sweeps)
        trial = sample(run.validation.train, run.part(0, 0.25), iterations=brief)
        gains = rating_gains(trial, run.validation) if gains is None else gains
    head = sample(data, run.part(0.25, 1), iterations=sweeps)
    used = {"rating_factors": factors, "rating_iterations": sweeps}
    return _Rating(head, trial, used, gains or {})
