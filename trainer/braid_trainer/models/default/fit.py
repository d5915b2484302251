"""The default model: a ranking head, and a rating head where there are ratings."""

from dataclasses import replace
from typing import Any

from braid.model.head import Head
from braid_trainer.evaluation.validation import with_others
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.default.continuation import continue_from
from braid_trainer.models.default.memory import Memory, problem_of
from braid_trainer.models.default.overview import Overview
from braid_trainer.models.default.ranking import Trial, fit_ranking, prepare_ranking
from braid_trainer.models.default.rating.fit import FACTORS, fit_rating, usual_sweeps
from braid_trainer.models.default.rating.gains import rating_gains
from braid_trainer.models.default.sampled_search import for_trials
from braid_trainer.models.default.settings import DefaultSettings
from braid_trainer.models.default.trials import Fold
from braid_trainer.models.default.tuning import choose_contrast
from braid_trainer.training_set import TrainingSet

_TRIAL_SWEEP_DIVISOR = 3
_MIN_TRIAL_SWEEPS = 12


def fit(data: TrainingSet, settings: DefaultSettings, run: Run) -> Fitted:
    """Continue from the last training if that is possible, and otherwise fit the model anew."""
    contrast = (run.previous or {}).get("contrast", 1)
    data = _with_contrast(data, contrast)
    overview = Overview.of(data)
    problem = problem_of(data, overview)
    memory = Memory.recall(run.previous, problem)

    if run.start and memory and memory.has_learned_rankers:
        return continue_from(run.start, memory, data, overview, run)
    return _fit_anew(data, overview, problem, settings, memory, run)


def _with_contrast(data: TrainingSet, contrast: float) -> TrainingSet:
    interest = replace(data.encoding.interest, contrast=contrast, ignores_dislikes=True)
    return data.with_interest(interest)


def _fit_anew(
    data: TrainingSet,
    overview: Overview,
    problem: dict[str, Any],
    settings: DefaultSettings,
    memory: Memory | None,
    run: Run,
) -> Fitted:
    """Learn everything from the data, but for the settings, if `memory` has them."""
    parts = with_others(run.validation, data, settings.seed) if run.validation else []
    parts = [part.with_interest(data.encoding.interest) for part in parts]
    folds = [Fold(part, overview.shared_content, settings.seed) for part in parts]

    is_rated = data.encoding.scale is not None
    contrast = _choose_contrast(folds, settings, memory, run) if is_rated else 1
    data = _with_contrast(data, contrast)
    folds = [fold.with_contrast(contrast) for fold in folds]

    recipe, trial = prepare_ranking(data, overview, folds, settings, memory, run.part(0, 0.6))
    used = {**recipe.settings, "seed": settings.seed}
    if is_rated:
        used["contrast"] = contrast
        used["rating_factors"] = settings.rating_factors or FACTORS
        used["rating_iterations"] = settings.rating_iterations or usual_sweeps(data)

    # On large data, each step has room only once the one before it has been dropped.
    del folds
    gains = {"ndcg": dict(recipe.gains)}
    if trial:
        gains |= _submit(trial, used, run.part(0.6, 0.7))
    was_tried = trial is not None
    del trial
    stages = fit_ranking(data, overview, recipe, run.part(0.7, 0.85 if is_rated else 1))

    next_memory = Memory(
        problem,
        used,
        dict(recipe.plan.hyperparameters),
        contrast,
        gains,
        recipe.has_learned_rankers,
        events_at_refit=data.event_count,
    )
    notes = recipe.notes
    del recipe

    rating = None
    if is_rated:
        rating = _fit_rating(data, used, used["rating_iterations"], run.part(0.85, 1))
    snapshot = stages.snapshot(data, rating)
    return Fitted(snapshot, used, gains, notes, next_memory._asdict() if was_tried else {})


def _choose_contrast(
    folds: list[Fold], settings: DefaultSettings, memory: Memory | None, run: Run
) -> float:
    """Return the contrast that was given, or else the last training's, or else a tuned one."""
    if settings.contrast is not None:
        return settings.contrast
    if memory:
        return memory.contrast
    if not folds:
        return 1

    run.progress(0, "choosing settings")
    return choose_contrast(for_trials(folds), settings.model_dump(exclude_none=True), run.executor)


def _submit(trial: Trial, used: dict[str, Any], run: Run) -> dict[str, dict[str, float]]:
    """Have the trial judged, with a rating head from a shorter chain. Returns that head's gains."""
    validation = trial.validation
    rating = None
    gains = {}
    if validation.train.encoding.scale:
        sweeps = used["rating_iterations"]
        sweeps = min(max(sweeps // _TRIAL_SWEEP_DIVISOR, _MIN_TRIAL_SWEEPS), sweeps)
        rating = _fit_rating(validation.train, used, sweeps, run)
        gains = rating_gains(rating, validation)

    run.progress(1, "validating")
    run.on_trial(trial.stages.snapshot(validation.train, rating), validation)
    return {"rmse": gains} if gains else {}


def _fit_rating(data: TrainingSet, used: dict[str, Any], sweeps: int, run: Run) -> Head:
    factors = used["rating_factors"]
    return fit_rating(data, run, iterations=sweeps, factors=factors, seed=used["seed"])
