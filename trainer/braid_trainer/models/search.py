"""Coordinate search over hyperparameters, which every model uses to tune itself.

The search changes one hyperparameter at a time. It tries a step up and a step down, and keeps
walking in the better direction for as long as each step clearly improves the validation score.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from braid.arrays import Array

Hyperparameters = Mapping[str, float]


@dataclass(frozen=True)
class SearchRange:
    """The values that one hyperparameter may take, and how the search moves among them."""

    steps: tuple[float, ...]
    """The size of a step in each round of the search, usually from coarse to fine."""
    low: float = 0
    high: float = math.inf
    additive: bool = False
    """Whether a step is added and subtracted. Otherwise it multiplies and divides."""

    def moved(self, value: float, round_number: int, direction: int) -> float:
        """Return the value that is one step up (`direction` 1) or down (-1), within the range."""
        step = self.steps[round_number]
        value = value + direction * step if self.additive else value * step**direction
        return float(min(max(value, self.low), self.high))


Coordinate = Mapping[str, SearchRange]
"""What one step changes: a single hyperparameter, or several whose best values rise together."""


@dataclass(frozen=True)
class Trial:
    """Some hyperparameters, and how well a model that was fitted with them did."""

    hyperparameters: Hyperparameters
    scores: Array
    """Each validation user's contribution to the metric. Higher is better."""

    @property
    def score(self) -> float:
        return float(self.scores.sum())


@dataclass(frozen=True)
class Margin:
    """How far ahead a trial must be to count as better, so that noise is not tuned for."""

    standard_errors: float = 0
    """In standard errors of the difference, which is paired by user."""
    relative_gain: float = 0
    """As a share of the other trial's score."""

    def is_better(self, trial: Trial, other: Trial) -> bool:
        """Return whether `trial` is ahead of `other` by more than both margins."""
        gain = trial.score - other.score
        standard_error = float(np.linalg.norm(trial.scores - other.scores))
        is_significant = gain > self.standard_errors * standard_error
        is_worthwhile = gain > self.relative_gain * abs(other.score)
        return is_significant and is_worthwhile


AnyTrial = TypeVar("AnyTrial", bound=Trial)


def coordinate_search(
    start: Hyperparameters,
    coordinates: Sequence[Coordinate],
    evaluate: Callable[[list[Hyperparameters]], Sequence[AnyTrial]],
    margin: Margin,
    *,
    max_trials: float = math.inf,
    max_steps: float = math.inf,
    progress: Callable[[float], None] = lambda fraction: None,
) -> AnyTrial:
    """Return the best trial that a search from `start` finds.

    `evaluate` returns a trial for each of some candidates, which it may fit in parallel. A walk
    along one coordinate takes at most `max_steps`, and no step begins after `max_trials` trials.
    `progress` is told what share of `max_trials` has been used.
    """
    [best] = evaluate([start])
    trial_count = 0

    for round_number, coordinate in _walks(coordinates):
        directions = [1, -1]
        step_count = 0

        while step_count < max_steps and trial_count < max_trials:
            progress(trial_count / max_trials)
            candidates = [
                _moved(best.hyperparameters, coordinate, round_number, direction)
                for direction in directions
            ]
            trials = evaluate(candidates)
            trial_count += len(trials)

            winner = int(np.argmax([trial.score for trial in trials]))
            if not margin.is_better(trials[winner], best):
                break
            best = trials[winner]
            directions = [directions[winner]]
            step_count += 1

    return best


def _walks(coordinates: Sequence[Coordinate]) -> list[tuple[int, Coordinate]]:
    """Return the round and the coordinate of each walk: a coordinate has one for each step size."""
    walks = []
    for coordinate in coordinates:
        round_count = min(len(search_range.steps) for search_range in coordinate.values())
        walks += [(round_number, coordinate) for round_number in range(round_count)]
    return sorted(walks, key=lambda walk: walk[0])


def _moved(
    hyperparameters: Hyperparameters, coordinate: Coordinate, round_number: int, direction: int
) -> Hyperparameters:
    changed = {
        name: search_range.moved(hyperparameters[name], round_number, direction)
        for name, search_range in coordinate.items()
    }
    return {**hyperparameters, **changed}
