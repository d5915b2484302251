"""Whether a model is clearly worse than the plain baselines: by a margin, and beyond chance."""

import numpy as np

from braid.arrays import Array
from braid_trainer.evaluation.evaluator import Metrics

_NDCG_MARGIN = 0.15
_RMSE_MARGIN = 0.05
_STANDARD_ERRORS = 2.5
_FEWEST_ANSWERS = 10


def objection(marks: Metrics, baseline: Metrics) -> str | None:
    ours, plain = marks.summary(), baseline.summary()
    if (
        "ndcg@20" in ours
        and ours["ndcg@20"] < (1 - _NDCG_MARGIN) * plain["ndcg@20"]
        and _surely_positive(baseline.ndcg - marks.ndcg)
    ):
        return f"its nDCG@20 is {ours['ndcg@20']}, against {plain['ndcg@20']} for popularity"
    if (
        "rmse" in ours
        and ours["rmse"] > (1 + _RMSE_MARGIN) * plain["rmse"]
        and _surely_positive(marks.errors**2 - baseline.errors**2)
    ):
        return f"its RMSE is {ours['rmse']}, against {plain['rmse']} for user and item biases"
    return None


def _surely_positive(differences: Array) -> bool:
    count = len(differences)
    return count >= _FEWEST_ANSWERS and bool(
        differences.mean() > _STANDARD_ERRORS * differences.std(ddof=1) / np.sqrt(count)
    )
