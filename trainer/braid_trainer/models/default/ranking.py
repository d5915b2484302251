"""The ranking head: search its recipe, learn its blend, and fit it on everything."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from braid.arrays import Mask
from braid.model.blend import INPUTS, Reranker
from braid.model.head import Head
from braid_trainer.evaluation.validation import Validation, with_others
from braid_trainer.models.contract import Run
from braid_trainer.models.default import shortlists, tables, trials, tuning, weights
from braid_trainer.models.default.factors import Recipe, fit_factors
from braid_trainer.models.default.settings import DefaultSettings
from braid_trainer.models.default.stack import Stack
from braid_trainer.training_set import TrainingSet

_SWEEPS = 8
_SIZES = ((1000, 32), (4000, 128), (100_000, 256), (250_000, 128), (np.inf, 64))  # by rows
_FEWEST_EXAMPLES = 50


class Ranking(NamedTuple):
    head: Head
    trial: Head | None
    settings: dict[str, Any]
    gains: Mapping[str, float]
    notes: list[str]
    memory: dict[str, Any]


def _size(data: TrainingSet) -> int:
    """More factors rank better, up to what the data can fill and what memory should hold."""
    rows = data.user_count + data.item_count
    return next(size for most, size in _SIZES if rows < most)


def _recalled(run: Run, start: Recipe) -> Mapping[str, Any] | None:
    """What the last training chose, if that was for the same sources and inputs."""
    memory: Mapping[str, Any] | None = (run.previous or {}).get("ranking")
    fits = memory and set(memory["recipe"]) == set(start) and memory["inputs"] == list(INPUTS)
    return memory if fits else None


@dataclass(frozen=True)
class _Plan:
    """All that a fit needs beside its data."""

    recipe: Recipe
    weights: Reranker
    factors: int
    sweeps: int
    seed: int
    described: tables.Described

    def fit(self, data: TrainingSet, run: Run, withheld: Mask | None = None) -> Head:
        def progress(fraction: float) -> None:
            run.progress(fraction, "fitting the ranking head")

        size, on = (self.factors, self.sweeps, self.seed), run.executor
        head = fit_factors(Stack.of(data), self.recipe, *size, on, progress)
        return replace(
            head, blend=tables.build(data, head, self.described, self.weights, on, withheld)
        )

    def trial(self, validation: Validation, run: Run) -> Head:
        return self.fit(validation.train, run, validation.new_items)


def _learn_blend(plan: _Plan, parts: list[Validation], run: Run) -> tuple[_Plan, Head]:
    """The plan with learned weights, and its head on the first part."""
    trial = plan.trial(parts[0], run.part(0, 1 / len(parts)))
    examples = shortlists.examples(trial, parts[0], plan.seed)
    for at, part in enumerate(parts[1:], 1):
        head = plan.trial(part, run.part(at / len(parts), (at + 1) / len(parts)))
        examples += shortlists.examples(head, part, plan.seed + at)
    run.progress(1, "learning the blend")
    if len(examples) < _FEWEST_EXAMPLES:
        return plan, trial
    assert trial.blend
    learned = weights.fit_weights(examples, plan.seed)
    return replace(plan, weights=learned), replace(
        trial, blend=replace(trial.blend, weights=learned)
    )


def fit_ranking(data: TrainingSet, settings: DefaultSettings, run: Run) -> Ranking:
    validation, start = run.validation, tuning.untuned(Stack.of(data))
    present = data.content.present
    given = settings.model_dump(include=set(start), exclude_none=True)
    plan = _Plan(
        {**start, **given},
        weights.untrained(
            data.encoding.user_counts[present], data.content.links.lengths[present] > 0
        ),
        settings.factors or _size(data),
        settings.iterations or _SWEEPS,
        settings.seed,
        tables.Described.of(data, run.executor),
    )
    trial, gains, notes = None, {}, []
    if validation and (recalled := _recalled(run, start)):
        learned = Reranker(**{name: np.array(v, "f4") for name, v in recalled["weights"].items()})
        plan = replace(plan, recipe={**recalled["recipe"], **given}, weights=learned)
        brief = replace(plan, factors=min(plan.factors, trials.FACTORS), sweeps=trials.SWEEPS)
        trial, gains = brief.trial(validation, run.part(0, 0.3)), recalled["gains"]
        notes.append("The last training's settings were kept, and a smaller fit was validated.")
    elif validation:
        free = [name for name in start if name not in given]
        parts = with_others(validation, data, plan.seed)
        recipe, gains = tuning.search(parts, plan.recipe, free, plan.seed, run.part(0, 0.5))
        plan, trial = _learn_blend(replace(plan, recipe=recipe), parts, run.part(0.5, 0.8))
    head = plan.fit(data, run.part(0.8 if validation else 0, 1))
    chosen = {name: float(f"{value:.3g}") for name, value in plan.recipe.items()}
    listed = {name: array.tolist() for name, array in asdict(plan.weights).items()}
    memory = {"recipe": plan.recipe, "gains": gains, "inputs": list(INPUTS), "weights": listed}
    used = {"factors": plan.factors, "iterations": plan.sweeps, **chosen, **given}
    return Ranking(head, trial, used, gains, notes, memory if validation else {})
