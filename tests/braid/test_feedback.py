from dataclasses import replace

import numpy as np
import pytest

from braid.feedback import Interest, Scale, pairs
from braid.present import latest_time
from tests.ledger import STRENGTHS, Ledger


def reduced(ledger):
    return pairs(ledger.training_data().events, np.float32(list(STRENGTHS.values())))


def rated(ratings):
    ledger = Ledger()
    for user, rating in enumerate(ratings):
        ledger.event(user, 0, "rating", time=user, rating=rating)
    return reduced(ledger)


def test_a_pair_has_the_summed_interest_and_the_latest_rating():
    ledger = Ledger()
    ledger.event(0, 0, "rating", time=5, rating=0)
    ledger.event(0, 0, "rating", time=2, rating=4)
    ledger.event(0, 0, "purchase", time=3, weight=1.25)
    ledger.event(0, 0, "impression", time=9)
    ledger.event(0, 1, "impression")
    ledger.event(0, 2, "dislike", time=1)
    ledger.event(0, 2, "click", time=2)
    rows = reduced(ledger)
    assert rows[["item", "time", "amount"]].tolist() == [(0, 5, 3), (2, 2, -1)]
    np.testing.assert_array_equal(rows["rating"], [0, np.nan])


@pytest.mark.parametrize(
    ("ratings", "ends"),
    [
        ([1, 2, 3, 4, 5] * 4 + [9999], (1, 5)),
        ([1, 2, 3, 4, 5] * 4 + [-50], (1, 5)),
        ([4, 5] * 10 + [1], (1, 5)),
        ([-1, 1] * 5, (-1, 1)),
        ([3], (3, 3)),
    ],
)
def test_the_scale_takes_rare_ratings_but_not_wild_ones(ratings, ends):
    scale = Scale.learn(rated(ratings))
    assert (scale.low, scale.high) == ends


@pytest.mark.parametrize(
    ("ratings", "signs"),
    [([1, 3, 5], [-1, 1, 1]), ([4, 5], [1, 1]), ([0, 1], [-1, 1]), ([2, 2], [1, 1])],
)
def test_only_a_low_rating_is_no_liking(ratings, signs):
    rows = rated(ratings)
    assert np.sign(Interest.learn(rows, Scale.learn(rows)).of(rows)).tolist() == signs


@pytest.mark.parametrize(
    ("later_type", "time", "is_liked"),
    [("purchase", 2, True), ("click", 2, False), ("purchase", 1, False), ("purchase", 0, False)],
)
def test_only_a_later_and_stronger_event_outweighs_a_dislike(later_type, time, is_liked):
    ledger = Ledger()
    ledger.event(0, 0, "dislike", time=1)
    ledger.event(0, 0, later_type, time=time)
    assert (reduced(ledger)["amount"] > 0).tolist() == [is_liked]


@pytest.mark.parametrize("contrast", [0, 0.5, 1])
def test_a_poor_rating_is_never_a_liking(contrast):
    rows = rated([1, 2, 3, 4, 5] * 4)
    interest = replace(Interest.learn(rows, Scale.learn(rows)), contrast=contrast)
    assert (interest.of(rows)[:5] > 0).tolist() == [False, False, True, True, True]


def test_a_wild_weight_counts_as_a_few_usual_ones():
    ledger = Ledger()
    for user, weight in enumerate([1, 1, 1, 1e30]):
        ledger.event(user, 0, weight=weight)
    rows = reduced(ledger)
    assert Interest.learn(rows, None).of(rows).tolist() == [1, 1, 1, 3]


def test_one_clock_in_the_future_does_not_move_the_present():
    rows = rated([3] * 20)
    rows["time"][4] = 10**17
    assert latest_time(rows["user"], rows["time"], now=10**15) == 19
