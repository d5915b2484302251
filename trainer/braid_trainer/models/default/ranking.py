"""The default model's ranking: tune the factors, learn the rankers, and fit on all the data."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from braid.model.sequence import SequenceModel
from braid_trainer.evaluation.validation import (
    MAX_FOLDS,
    Validation,
    hold_out,
    hold_out_future,
    is_dated,
)
from braid_trainer.models.contract import Run
from braid_trainer.models.default import sampled_search, tables, temporal
from braid_trainer.models.default.examples import held_out_examples
from braid_trainer.models.default.factors import Vectors
from braid_trainer.models.default.memory import Memory
from braid_trainer.models.default.overview import Overview
from braid_trainer.models.default.plan import Plan, Rankers, Stages
from braid_trainer.models.default.ranker_choice import MIN_EXAMPLES, learn_rankers
from braid_trainer.models.default.ranker_fit import Example, fit_ranker
from braid_trainer.models.default.replayed_examples import replayed_examples
from braid_trainer.models.default.sequence.sequences import Sequences
from braid_trainer.models.default.settings import DefaultSettings
from braid_trainer.models.default.trials import Fold
from braid_trainer.models.search import Hyperparameters
from braid_trainer.training_set import TrainingSet

_SWEEPS = 8
_MAX_ENTRIES_TO_REFIT = 4_000_000
"""Larger data gets no further folds. If it is dated, its factors continue from the past's."""
_SWEEPS_ON_THE_PAST = 4
_CONTINUED_SWEEPS = 2
_ENOUGH_EXAMPLES = 6_000
_FACTORS_BY_ROW_COUNT = ((1000, 32), (4000, 128), (100_000, 256), (250_000, 128), (np.inf, 64))
_MAX_DATED_FACTORS = 128  # The other features of dated data leave less for factors to add.


class Recipe(NamedTuple):
    """What validation has settled, from which the ranking of all the data is fitted."""

    plan: Plan
    rankers: Rankers | None
    sequence_model: SequenceModel | None
    """The model of the past, from which to continue."""
    settings: dict[str, Any]
    """The settings for the report, which has the hyperparameters rounded."""
    gains: Mapping[str, float]
    notes: tuple[str, ...]
    has_learned_rankers: bool


class Trial(NamedTuple):
    """The ranking as fitted on `validation.train`."""

    stages: Stages
    validation: Validation


class _Future(NamedTuple):
    """The latest events of dated data, held out, and the sequence model of those before them."""

    validation: Validation
    timelines: Sequences
    sequence_model: Callable[[], SequenceModel] | None


class _Learned(NamedTuple):
    """What is learned from the validation data."""

    trial: Stages
    rankers: Rankers
    example_count: int
    gains: Mapping[str, float] = {}


def prepare_ranking(
    data: TrainingSet,
    overview: Overview,
    folds: list[Fold],
    settings: DefaultSettings,
    memory: Memory | None,
    run: Run,
) -> tuple[Recipe, Trial | None]:
    """Tune the factors and learn the rankers. `folds` are the parts for tuning, and may be none.

    With a `memory`, its hyperparameters take the place of a search.
    """
    has_times = is_dated(data)
    future = _hold_out_future(data, settings.seed, settings.sequence, run) if has_times else None

    given = settings.model_dump(include=set(overview.untuned), exclude_none=True)
    hyperparameters: Hyperparameters = {**overview.untuned, **given}
    gains: Mapping[str, float] = {}
    notes = []
    if memory:
        hyperparameters = memory.hyperparameters
        gains = memory.gains["ndcg"]
        notes.append("The last training's settings were kept.")
    elif folds:
        free = [name for name in hyperparameters if name not in given]
        search_run = run.part(0, 0.5)
        hyperparameters, gains = sampled_search.search(
            folds, hyperparameters, free, bool(future), search_run
        )

    sweeps = settings.iterations or _SWEEPS
    plan = Plan(
        hyperparameters,
        factors=settings.factors or _factor_count(data, bool(future)),
        sweeps=sweeps,
        seed=settings.seed,
        content=tables.content_features(data, run.executor),
    )

    learned = None
    if future:
        continues = overview.entry_count > _MAX_ENTRIES_TO_REFIT and not settings.iterations
        if continues:
            plan = replace(plan, sweeps=_SWEEPS_ON_THE_PAST)
        past = _fit_past(plan, future, overview, run.part(0.5, 0.75))
        if continues:
            start = Vectors(past.head.users.vectors, past.head.items.vectors)
            plan = replace(plan, sweeps=_CONTINUED_SWEEPS, start=start)
            sweeps = _SWEEPS_ON_THE_PAST + _CONTINUED_SWEEPS

        run.progress(0.75, "learning the ranker")
        learned = _learn_from_replay(past, future, plan.seed, run)
    elif folds:
        learned = _learn_from_folds(plan, data, folds, has_times, run.part(0.5, 1))

    chosen = {name: float(f"{value:.3g}") for name, value in hyperparameters.items()}
    used = {"factors": plan.factors, "iterations": sweeps, **chosen, **given}
    if has_times:
        used["sequence"] = bool(learned and learned.rankers.reads_sequence_model)
    if not learned:
        return Recipe(plan, None, None, used, gains, tuple(notes), False), None

    sequence_model = None
    if future and future.sequence_model:
        if used["sequence"]:
            sequence_model = future.sequence_model()
        else:
            notes.append("The sequence model did not help on the held-out events, so it is off.")

    gains = {**gains, **learned.gains}
    has_learned = learned.example_count >= MIN_EXAMPLES
    recipe = Recipe(plan, learned.rankers, sequence_model, used, gains, tuple(notes), has_learned)
    validation = future.validation if future else folds[0].validation
    return recipe, Trial(learned.rankers.put_in(learned.trial), validation)


def fit_ranking(data: TrainingSet, overview: Overview, recipe: Recipe, run: Run) -> Stages:
    """Return the ranking of all the data."""
    plan = recipe.plan
    timelines = temporal.timelines(data) if is_dated(data) else None
    sequence_model = None
    if timelines and recipe.sequence_model:
        sequence_model = run.executor.start(
            partial(temporal.fit_sequence_model, data, timelines, plan.seed, recipe.sequence_model)
        )

    stages = plan.fit(data, overview.matrices(data), run, None, timelines, sequence_model)
    return recipe.rankers.put_in(stages) if recipe.rankers else stages


def _factor_count(data: TrainingSet, is_replayed: bool) -> int:
    """More factors rank better, up to what the data can fill and what memory should hold."""
    row_count = data.user_count + data.encoding.trained_item_count
    factors = next(factors for limit, factors in _FACTORS_BY_ROW_COUNT if row_count < limit)
    return min(factors, _MAX_DATED_FACTORS) if is_replayed else factors


def _hold_out_future(
    data: TrainingSet, seed: int, wants_sequence: bool, run: Run
) -> _Future | None:
    """Hold out the latest events, and start to fit the sequence model on the others."""
    validation = hold_out_future(data, seed)
    if validation is None:
        return None

    timelines = temporal.timelines(validation.train)
    sequence_model = None
    if wants_sequence:
        fit = partial(temporal.fit_sequence_model, validation.train, timelines, seed)
        sequence_model = run.executor.start(fit)
    return _Future(validation, timelines, sequence_model)


def _fit_past(plan: Plan, future: _Future, overview: Overview, run: Run) -> Stages:
    past = future.validation.train
    new_items = future.validation.new_items
    matrices = overview.matrices(past)
    return plan.fit(past, matrices, run, new_items, future.timelines, future.sequence_model)


def _learn_from_replay(trial: Stages, future: _Future, seed: int, run: Run) -> _Learned:
    past = future.validation.train
    orders = temporal.Orders.of(future.timelines, past.strengths)
    examples = replayed_examples(trial.snapshot(past), future.validation, orders, seed)
    rankers, gains = learn_rankers(examples, trial, seed, run.executor)
    return _Learned(trial, rankers, len(examples.personal), gains)


def _learn_from_folds(
    plan: Plan, data: TrainingSet, folds: list[Fold], has_times: bool, run: Run
) -> _Learned:
    """Return the model of the first fold, and a ranker that is learned from all the folds.

    While those give too few examples, further random parts are held out.
    """

    def fit(fold: Fold, number: int) -> Stages:
        train = fold.validation.train
        timelines = temporal.timelines(train) if has_times else None
        part = run.part(number / MAX_FOLDS, (number + 1) / MAX_FOLDS)
        return plan.fit(train, fold.matrices, part, fold.validation.new_items, timelines)

    def examples_of(fold: Fold, number: int) -> list[Example]:
        snapshot = (fit(fold, number) if number else first).snapshot(fold.validation.train)
        return held_out_examples(snapshot, fold.validation, plan.seed + number)

    first = fit(folds[0], 0)
    examples = [each for number, fold in enumerate(folds) for each in examples_of(fold, number)]

    is_random = folds[0].validation.split == "random"
    is_affordable = folds[0].matrices.entry_count <= _MAX_ENTRIES_TO_REFIT
    for number in range(len(folds), MAX_FOLDS if is_random and is_affordable else 0):
        if len(examples) < _ENOUGH_EXAMPLES and (part := hold_out(data, plan.seed + number)):
            examples += examples_of(replace(folds[0], validation=part), number)

    run.progress(1, "learning the ranker")
    ranker = first.reranking.ranker
    if len(examples) >= MIN_EXAMPLES:
        ranker = fit_ranker(examples, first.feature_set, plan.seed)
    return _Learned(first, Rankers(ranker), len(examples))
