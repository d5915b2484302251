"""The ranking head: search its recipe, learn its blend, and fit it on everything."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from braid.snapshot.blend import INPUTS, Weights
from braid.snapshot.head import Head
from braid_trainer.models.contract import Run
from braid_trainer.models.default import shortlists, tables, tuning, weights
from braid_trainer.models.default.factors import Recipe, fit_factors
from braid_trainer.models.default.stack import Stack
from braid_trainer.models.default.settings import DefaultSettings
from braid_trainer.training_set import TrainingSet
from braid_trainer.validation import hold_out

_SWEEPS = 10
_SIZES = ((1000, 32), (4000, 128), (100_000, 256), (250_000, 128), (np.inf, 64))  # by rows
_BLEND_USERS = 6000
_BLEND_PAIRS, _MOST_ROUNDS = 40_000, 4
_FEWEST_EXAMPLES = 50


class Ranking(NamedTuple):
    head: Head
    trial: Head | None
    settings: dict[str, Any]
    gains: Mapping[str, float]
    memory: dict[str, Any]


def _size(data: TrainingSet) -> int:
    """More factors rank better, up to what the data can fill and what memory should hold."""
    rows = data.user_count + data.item_count
    return next(size for most, size in _SIZES if rows < most)


def _recalled(memory: Mapping[str, Any] | None, start: Recipe) -> Mapping[str, Any] | None:
    """What the last training chose, if that was for the same sources and inputs."""
    fits = memory and set(memory["recipe"]) == set(start) and memory["inputs"] == list(INPUTS)
    return memory if fits else None


def fit_ranking(data: TrainingSet, settings: DefaultSettings, run: Run) -> Ranking:
    stack, validation, executor = Stack.of(data), run.validation, run.executor
    factors, sweeps = settings.factors or _size(data), settings.iterations or _SWEEPS
    start = tuning.untuned(stack)
    given = settings.model_dump(include=set(start), exclude_none=True)
    recipe, gains, learned = {**start, **given}, {}, weights.untrained()
    described = tables.Described.of(data, executor)

    def fit(part: TrainingSet, matrices: Stack, stretch: Run) -> Head:
        def progress(fraction: float) -> None:
            stretch.progress(fraction, "fitting the ranking head")

        head = fit_factors(matrices, recipe, factors, sweeps, settings.seed, executor, progress)
        return replace(head, blend=tables.build(part, head, described, learned, executor))

    trial, memory = None, {}
    if validation:
        train, held_stack = validation.train, Stack.of(validation.train)
        recalled = _recalled((run.previous or {}).get("ranking"), start)
        if recalled:
            recipe, gains = {**recalled["recipe"], **given}, recalled["gains"]
            learned = Weights(**{k: np.array(v, "f4") for k, v in recalled["weights"].items()})
        else:
            recipe, gains = tuning.search(
                tuning.Trials.of(validation, held_stack, settings.seed),
                recipe,
                [name for name in start if name not in given],
                executor,
                lambda fraction: run.progress(0.5 * fraction, "choosing settings"),
            )
        trial = fit(train, held_stack, run.part(0.5, 0.65))
        if not recalled:
            run.progress(0.65, "learning the blend")
            examples = shortlists.examples(trial, validation, _BLEND_USERS, settings.seed)
            # One small part would teach the blend its own few new items, so hold out others too.
            for seed in range(1, min(_MOST_ROUNDS, _BLEND_PAIRS // len(validation.held))):
                if other := hold_out(data, settings.seed + seed):
                    head = fit(other.train, Stack.of(other.train), run.part(0.7, 0.7))
                    examples += shortlists.examples(head, other, _BLEND_USERS // 2, seed)
            if len(examples) >= _FEWEST_EXAMPLES:
                assert trial.blend
                learned = weights.fit_weights(examples, settings.seed)
                trial = replace(trial, blend=replace(trial.blend, weights=learned))
        listed = {name: array.tolist() for name, array in asdict(learned).items()}
        memory = {"recipe": recipe, "gains": gains, "inputs": list(INPUTS), "weights": listed}
    head = fit(data, stack, run.part(0.8 if validation else 0, 1))
    chosen = {name: float(f"{value:.3g}") for name, value in recipe.items()}
    used = {"factors": factors, "iterations": sweeps, **chosen, **given}
    return Ranking(head, trial, used, gains, memory)
