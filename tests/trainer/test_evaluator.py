from math import log2

import numpy as np
import pytest

from braid_trainer.evaluation.evaluator import Evaluator, Metrics
from braid_trainer.evaluation.gate import Verdict, shortfall
from braid_trainer.evaluation.metrics import ndcg, recall
from braid_trainer.evaluation.validation import with_future, without_pairs
from braid_trainer.training_set import TrainingSet
from tests.ledger import DAY, Ledger


def baselines_of(ledger, pairs):
    data = TrainingSet.of(ledger.training_data())
    held = np.array([pair in pairs for pair in data.pairs[["user", "item"]].tolist()])
    return Evaluator(without_pairs(data, held, "random"), 100).compare({}).baselines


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
    metrics = baselines_of(ledger, {(0, 2), (9, 3)})["popularity"]
    assert metrics.summary() == {"ndcg@20": round(1 / log2(3), 4), "recall@50": 1, "coverage": 0.75}


def test_a_low_rating_is_no_hit_and_biases_follow_the_items():
    ledger = Ledger()
    for user in range(90):
        ledger.event(user, 0, "rating", rating=5)
        ledger.event(user, 1, "rating", rating=1)
    baselines = baselines_of(ledger, {(0, 0), (1, 1)})
    assert len(baselines["popularity"].ndcg) == 1
    shrinkage = 2 * 10 / (89 + 10)
    assert baselines["biases"].errors == pytest.approx([-shrinkage, shrinkage], abs=0.05)


@pytest.mark.parametrize(
    ("worse", "count", "objects"), [(0.5, 500, True), (0.5, 12, False), (0.03, 50_000, False)]
)
def test_the_gate_objects_only_to_what_is_much_worse_beyond_chance(worse, count, objects):
    model, baseline = np.random.default_rng(1).exponential(0.1, (2, count))
    lists = Metrics(model * (1 - worse), model), Metrics(baseline, baseline)
    ratings = Metrics(errors=model * (1 + worse)), Metrics(errors=baseline)
    assert bool(shortfall(*lists, "popularity")) == objects
    assert bool(shortfall(*ratings, "biases")) == objects


@pytest.mark.parametrize(
    ("verdict", "active_was_poor", "without_erasure", "after_erasure"),
    [
        (Verdict(None, "active", was_compared=True), False, "active", None),
        (Verdict("baseline", None, was_compared=True), False, "baseline", None),
        (Verdict("baseline", "active", was_compared=True), False, "baseline", "baseline"),
        (Verdict("baseline"), False, "baseline", "baseline"),
        (Verdict("baseline"), True, "baseline", None),
        (Verdict("baseline", None, True, active_is_poor=True), False, None, None),
        (Verdict("baseline", "active", True, active_is_poor=True), False, "active", "baseline"),
    ],
)
def test_after_an_erasure_the_gate_stops_only_a_broken_model(
    verdict, active_was_poor, without_erasure, after_erasure
):
    assert verdict.objection(False, active_was_poor) == without_erasure
    assert verdict.objection(True, active_was_poor) == after_erasure


def test_a_replay_asks_for_each_next_item_given_only_the_past():
    ledger = Ledger()
    for user in range(3):
        ledger.event(user, 0, time=DAY)
    ledger.event(0, 1, time=DAY)
    for user in range(3, 8):
        ledger.event(user, 2, time=DAY + user)
    ledger.event(7, 0, time=DAY + 8)
    ledger.event(7, 0, time=DAY + 9)  # A repeat is not asked for.

    data = TrainingSet.of(ledger.training_data())
    is_past = data.events["time"] == DAY
    validation = with_future(data.with_events(is_past), data.events[~is_past])
    ndcgs = Evaluator(validation, 100).compare({}).baselines["popularity"].ndcg

    # Item 2 climbs as it gets its votes, and then leaves the list of a user who has had it.
    assert ndcgs == pytest.approx([1 / log2(rank + 1) for rank in (3, 2, 2, 1, 1, 1)])


def test_the_active_snapshot_wins_only_twice_in_a_row_unless_the_new_model_is_poor():
    worse = Verdict(None, "active", was_compared=True)
    assert [worse.objection(False, False, count) for count in range(3)] == [
        "active",
        "active",
        None,
    ]
    assert Verdict("baseline", "active", True).objection(False, False, 2) == "baseline"
