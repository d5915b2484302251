"""The quality gate, which keeps the active snapshot if a new model is clearly worse."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array
from braid_trainer.evaluation.evaluator import Metrics

_NDCG_MARGIN = 0.15
_RMSE_MARGIN = 0.05
_STANDARD_ERRORS = 2.5
_MIN_ANSWERS = 10
_MAX_REFUSALS = 2


class Verdict(NamedTuple):
    """How a new model compares with the baselines and with the active snapshot."""

    below_baseline: str | None = None
    below_active: str | None = None
    """Each says by how much the new model is clearly worse, if it is."""
    was_compared: bool = False
    """Whether there were enough new events to compare it with the active snapshot."""
    active_is_poor: bool = False
    """Whether the active snapshot is clearly worse than a baseline on those events."""

    def objection(
        self, active_predates_erasure: bool, active_was_poor: bool, earlier_refusals: int = 0
    ) -> str | None:
        """Return why the active snapshot should stay, or None if the new model may replace it.

        Being worse than a baseline is no reason where the active snapshot now is too, as after a
        change in what users do. The site would otherwise never get another model. For the same
        reason, the active snapshot wins only so many times in a row: users choose among what it
        lists, so the newest events flatter it.

        A snapshot that predates an erasure stays only if the new model is broken, which is to say
        clearly worse than both a baseline and that snapshot. Where the two were not compared,
        `active_was_poor` tells whether that snapshot was below a baseline too.
        """
        if not active_predates_erasure:
            below_baseline = None if self.active_is_poor else self.below_baseline
            below_active = self.below_active if earlier_refusals < _MAX_REFUSALS else None
            return below_baseline or below_active

        active_is_better = bool(self.below_active) if self.was_compared else not active_was_poor
        return self.below_baseline if active_is_better else None


def shortfall(model: Metrics, other: Metrics, other_name: str) -> str | None:
    """Return a clause that says how a model is worse than another, by a margin and beyond chance.

    Returns None if it is not. Only what was measured for both is compared.
    """
    ours = model.summary()
    theirs = other.summary()
    measured = ours.keys() & theirs.keys()

    def clause(metric: str, label: str) -> str:
        return (
            f"the new model's {label} is {ours[metric]}, against {theirs[metric]} for {other_name}"
        )

    if "ndcg@20" in measured:
        is_much_worse = ours["ndcg@20"] < (1 - _NDCG_MARGIN) * theirs["ndcg@20"]
        if is_much_worse and _is_surely_positive(other.ndcg - model.ndcg):
            return clause("ndcg@20", "nDCG@20")

    if "rmse" in measured:
        is_much_worse = ours["rmse"] > (1 + _RMSE_MARGIN) * theirs["rmse"]
        if is_much_worse and _is_surely_positive(model.errors**2 - other.errors**2):
            return clause("rmse", "RMSE")
    return None


def _is_surely_positive(differences: Array) -> bool:
    """Return whether the mean of paired differences is further above 0 than chance explains."""
    if len(differences) < _MIN_ANSWERS:
        return False
    standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
    return bool(differences.mean() > _STANDARD_ERRORS * standard_error)
