"""The default model: a ranking head, and a rating head where there are ratings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from braid.model.head import Head
from braid_trainer.evaluation.validation import with_others
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.default.continuation import continue_from
from braid_trainer.models.default.matrices import Matrices
from braid_trainer.models.default.memory import Memory, problem_of
from braid_trainer.models.default.ranking import fit_ranking
from braid_trainer.models.default.rating.fit import FACTORS, fit_rating, usual_sweeps
from braid_trainer.models.default.rating.gains import rating_gains
from braid_trainer.models.default.sampled_search import for_trials
from braid_trainer.models.default.settings import DefaultSettings
from braid_trainer.models.default.trials import Fold
from braid_trainer.models.default.tuning import choose_contrast
from braid_trainer.training_set import TrainingSet

_TRIAL_SWEEP_DIVISOR = 3
_MIN_TRIAL_SWEEPS = 12


class _Rating(NamedTuple):
    head: Head | None = None
    trial: Head | None = None
    settings: Mapping[str, int] = {}
    gains: Mapping[str, float] = {}


def fit(data: TrainingSet, settings: DefaultSettings, run: Run) -> Fitted:
    """Continue from the last training if that is possible, and otherwise fit the model anew."""
    contrast = (run.previous or {}).get("contrast", 1)
    data = _with_contrast(data, contrast)
    matrices = Matrices.of(data)
    memory = Memory.recall(run.previous, problem_of(data, matrices))

    if run.start and memory and memory.has_learned_rankers:
        return continue_from(run.start, memory, data, matrices, run)
    return _fit_anew(data, matrices, settings, memory, run)


def _with_contrast(data: TrainingSet, contrast: float) -> TrainingSet:
    interest = replace(data.encoding.interest, contrast=contrast, ignores_dislikes=True)
    return data.with_interest(interest)


def _fit_anew(
    data: TrainingSet,
    matrices: Matrices,
    settings: DefaultSettings,
    memory: Memory | None,
    run: Run,
) -> Fitted:
    """Learn everything from the data, but for the settings, if `memory` has them."""
    problem = problem_of(data, matrices)
    parts = with_others(run.validation, data, settings.seed) if run.validation else []
    interest = data.encoding.interest
    folds = [Fold(part.with_interest(interest), matrices, settings.seed) for part in parts]

    is_rated = data.encoding.scale is not None
    contrast = _choose_contrast(folds, settings, memory, run) if is_rated else 1
    if contrast != interest.contrast:
        data = _with_contrast(data, contrast)
        matrices = matrices.of_part(data)
        folds = [replace(fold.with_contrast(contrast), whole=matrices) for fold in folds]

    ranking_run = run.part(0, 0.75) if is_rated else run
    ranking = fit_ranking(data, matrices, folds, settings, memory, ranking_run)
    run = replace(run, validation=ranking.validation)
    del folds  # Their matrices would stay in memory while the rating head is fitted.
    rating = _fit_rating(data, settings, run.part(0.75, 1)) if is_rated else _Rating()

    used = {**ranking.settings, "seed": settings.seed}
    if is_rated:
        used |= {"contrast": contrast, **rating.settings}
    gains = {"ndcg": dict(ranking.gains)}
    if rating.gains:
        gains["rmse"] = dict(rating.gains)
    snapshot = data.snapshot(ranking.fitted.head, rating.head, ranking.fitted.reranking)

    if not (ranking.validation and ranking.trial):
        return Fitted(snapshot, None, used, gains, tuple(ranking.notes))

    trial = ranking.trial.snapshot(ranking.validation.train, rating.trial)
    memory = Memory(
        problem,
        used,
        dict(ranking.hyperparameters),
        contrast,
        gains,
        ranking.has_learned_rankers,
        events_at_refit=data.event_count,
    )
    notes = tuple(ranking.notes)
    return Fitted(snapshot, trial, used, gains, notes, memory._asdict(), ranking.validation)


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


def _fit_rating(data: TrainingSet, settings: DefaultSettings, run: Run) -> _Rating:
    """Fit the rating head, and for the report one with a shorter chain on the validation part."""
    sweeps = settings.rating_iterations or usual_sweeps(data)
    factors = settings.rating_factors or FACTORS
    sample = partial(fit_rating, factors=factors, seed=settings.seed)

    trial = None
    gains: Mapping[str, float] = {}
    if run.validation and run.validation.train.encoding.scale:
        trial_sweeps = min(max(sweeps // _TRIAL_SWEEP_DIVISOR, _MIN_TRIAL_SWEEPS), sweeps)
        trial = sample(run.validation.train, run.part(0, 0.25), iterations=trial_sweeps)
        gains = rating_gains(trial, run.validation)

    head = sample(data, run.part(0.25, 1), iterations=sweeps)
    return _Rating(head, trial, {"rating_factors": factors, "rating_iterations": sweeps}, gains)
