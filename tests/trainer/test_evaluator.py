from math import log2

import numpy as np
import pytest

from braid_trainer.evaluation.evaluator import Evaluator, Metrics
from braid_trainer.evaluation.gate import objection
from braid_trainer.evaluation.metrics import ndcg, recall
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger


def evaluator_of(ledger, pairs):
    data = TrainingSet.of(ledger.training_data())
    held = np.array([pair in pairs for pair in data.pairs[["user", "item"]].tolist()])
    return Evaluator(data.without(held), data.pairs[held], np.ones(data.item_count, bool), 100)


def test_metrics_match_a_case_worked_by_hand():
    hits = np.array([False, True, False, True])
    assert ndcg(hits, 3, 20) == pytest.approx((1 / log2(3) + 1 / log2(5)) / (1.5 + 1 / log2(3)))
    assert ndcg(hits, 3, 2) == pytest.approx(1 / log2(3) / (1 + 1 / log2(3)))
    assert (recall(hits, 3, 2), recall(hits, 3, 50)) == (1 / 3, 2 / 3)


def test_popularity_is_evaluated_on_unseen_items_even_if_they_are_hidden_by_now():
    ledger = Ledger()
    for item in range(4):
        for user in range(1, 6 - item):
            ledger.event(user, item)
    ledger.event(0, 0)
    ledger.event(0, 2)
    ledger.event(9, 3)  # This user has no history left, and so is not evaluated.
    ledger.item(2, hidden=True, expires=1)
    metrics = evaluator_of(ledger, {(0, 2), (9, 3)}).popularity()
    assert metrics.summary() == {"ndcg@20": round(1 / log2(3), 4), "recall@50": 1, "coverage": 0.75}


def test_a_low_rating_is_no_hit_and_biases_follow_the_items():
    ledger = Ledger()
    for user in range(90):
        ledger.event(user, 0, "rating", rating=5)
        ledger.event(user, 1, "rating", rating=1)
    evaluator = evaluator_of(ledger, {(0, 0), (1, 1)})
    assert len(evaluator.popularity().ndcg) == 1
    assert evaluator.biases().errors == pytest.approx([-0.2, 0.2], abs=0.05)  # 2 x 10 / (89 + 10)


@pytest.mark.parametrize(
    ("worse", "count", "objects"), [(0.5, 500, True), (0.5, 12, False), (0.03, 50_000, False)]
)
def test_the_gate_objects_only_to_what_is_much_worse_beyond_chance(worse, count, objects):
    model, baseline = np.random.default_rng(1).exponential(0.1, (2, count))
    lists = Metrics(model * (1 - worse), model), Metrics(baseline, baseline)
    ratings = Metrics(errors=model * (1 + worse)), Metrics(errors=baseline)
    assert ("popularity" in (objection(*lists) or "")) == objects
    assert ("biases" in (objection(*ratings) or "")) == objects
