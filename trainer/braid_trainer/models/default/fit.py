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
from braid_trainer.models.default.trials import Fold
from braid_trainer.models.default.tuning import choose_contrast
from braid_trainer.training_set import TrainingSet

_FEWEST_SWEEPS, _FEWEST_TRIAL_SWEEPS = 32, 12


class _Rating(NamedTuple):
    head: Head | None = None
    trial: Head | None = None
    settings: Mapping[str, int] = {}
    gains: Mapping[str, float] = {}


def fit(data: TrainingSet, settings: DefaultSettings, run: Run) -> Fitted:
    interest = replace(data.encoding.interest, ignores_dislikes=True)
    parts = [run.validation] if run.validation else []
    if run.validation and not run.previous:
        parts = with_others(run.validation, data, settings.seed)
    folds = [Fold.of(part.with_interest(interest), settings.seed) for part in parts]

    is_rated = data.encoding.scale is not None
    contrast = _contrast(folds, settings, run) if is_rated else 1
    data = data.with_interest(replace(interest, contrast=contrast))
    folds = [fold.with_contrast(contrast) for fold in folds]

    ranking = fit_ranking(data, folds, settings, run.part(0, 0.75) if is_rated else run)
    run = replace(run, validation=ranking.validation)
    del folds  # Their matrices would stay in memory while the rating head is fitted.
    rating = _fit_rating(data, settings, run.part(0.75, 1)) if is_rated else _Rating()

    used = dict(ranking.settings)
    if is_rated:
        used |= {"contrast": contrast, **rating.settings}
    gains = {"ndcg": ranking.gains}
    if rating.gains:
        gains["rmse"] = rating.gains
    memory: dict[str, Any] = {"ranking": ranking.memory}
    if rating.trial:
        memory |= {"rating": rating.gains, "contrast": contrast}

    trial = None
    if run.validation and ranking.trial:
        train = run.validation.train
        trial = train.snapshot(ranking.trial.head, rating.trial, ranking.trial.reranking)
    snapshot = data.snapshot(ranking.fitted.head, rating.head, ranking.fitted.reranking)
    return Fitted(
        snapshot,
        trial,
        {**used, "seed": settings.seed},
        gains,
        tuple(ranking.notes),
        memory,
        run.validation,
    )


def _contrast(folds: list[Fold], settings: DefaultSettings, run: Run) -> float:
    """Return the contrast that was given, or else the last training's, or else a tuned one."""
    if settings.contrast is not None:
        return settings.contrast
    if run.previous and "contrast" in run.previous:
        return float(run.previous["contrast"])
    if not folds:
        return 1
    run.progress(0, "choosing settings")
    return choose_contrast(folds, settings.model_dump(exclude_none=True), run.executor)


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
