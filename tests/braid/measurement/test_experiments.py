"""Simulated experiments, each looked at daily for a month."""

import numpy as np
import pytest

from braid.measurement.experiments import Arm, compare, split_warning
from braid.measurement.intervals import Sample, lift

DAYS = 30


def sample(outcomes):
    converted = np.count_nonzero(outcomes)
    return Sample(len(outcomes), converted, float(outcomes.sum()), float(outcomes @ outcomes))


def daily_arms(rng, name, daily_users, purchase_rate, returning=False):
    """Yield a variant as it stands at the end of each day.

    Users differ widely in how active they are, and order values have a long tail. New users come
    every day and act once, unless all are `returning`: there from the start, and acting every day.
    """
    user_count = DAYS * daily_users
    activity = rng.gamma(0.5, 2, user_count)
    totals = {goal: np.zeros(user_count) for goal in ("value", "purchase", "click")}
    for day in range(DAYS):
        seen = user_count if returning else (day + 1) * daily_users
        acting = slice(0 if returning else day * daily_users, seen)
        rates = activity[acting] / (DAYS if returning else 1)

        purchases = rng.poisson(purchase_rate * rates)
        totals["purchase"][acting] += purchases
        totals["value"][acting] += purchases * rng.lognormal(3, 1.2, len(rates))
        totals["click"][acting] += rng.poisson(0.5 * rates)
        yield Arm(name, 0.5, seen, {goal: sample(one[:seen]) for goal, one in totals.items()})


def first_winner(control, variant):
    winners = (compare(*arms, 2)["winner"] for arms in zip(control, variant, strict=True))
    return next(filter(None, winners), None)


@pytest.mark.parametrize(
    ("daily_users", "returning"), [((100, 100), False), ((180, 20), False), ((20, 20), True)]
)
def test_equal_variants_name_a_winner_in_at_most_a_twentieth_of_experiments(daily_users, returning):
    rng = np.random.default_rng(0)
    winners = [
        first_winner(
            daily_arms(rng, "a", daily_users[0], 0.05, returning),
            daily_arms(rng, "b", daily_users[1], 0.05, returning),
        )
        for _ in range(200)
    ]
    assert winners.count(None) >= 0.95 * len(winners)


def test_a_real_lift_is_found():
    rng = np.random.default_rng(0)
    winners = [
        first_winner(daily_arms(rng, "a", 500, 0.05), daily_arms(rng, "b", 500, 0.065))
        for _ in range(50)
    ]
    assert winners.count("b") >= 0.85 * len(winners)
    assert "a" not in winners


def test_the_interval_holds_the_true_lift_at_every_look():
    rng = np.random.default_rng(0)

    def always_holds():
        looks = zip(daily_arms(rng, "a", 100, 0.1), daily_arms(rng, "b", 100, 0.15), strict=True)
        found = [lift(a.samples["purchase"], b.samples["purchase"], 0.05) for a, b in looks]
        assert found[-1].high - found[-1].low < 1.5
        return all(one.low <= 0.5 <= (np.inf if one.high is None else one.high) for one in found)

    assert sum(always_holds() for _ in range(60)) >= 57


def converting(name, users, buyers, share=0.5):
    return Arm(name, share, users, {"purchase": Sample(users, buyers, buyers, buyers)})


@pytest.mark.parametrize(
    ("buyers", "winner", "words"),
    [
        ((100, 200), "b", "b is better than a: it brings more purchase events per user. The lift"),
        ((200, 100), "a", "b is worse than a: it brings fewer purchase events"),
        ((0, 100), "b", "is at least +"),
        ((100, 110), None, "It is too early to tell b from a. The lift"),
        ((0, 0), None, "It is too early to tell b from a."),
    ],
)
def test_the_verdict_and_the_interval_agree(buyers, winner, words):
    found = compare(converting("a", 1_000, buyers[0]), converting("b", 1_000, buyers[1]), 2)
    assert found["winner"] == winner
    assert words in found["verdict"]
    if all(buyers):
        assert found["low"] < found["estimate"] == pytest.approx(buyers[1] / buyers[0] - 1)
        assert (found["low"] < 0 < found["high"]) == (winner is None)


def test_only_a_split_that_chance_cannot_explain_is_warned_of():
    def warning(first, second):
        return split_warning([converting("a", first, 0, 0.9), converting("b", second, 0, 0.1)])

    daily = np.random.default_rng(0).multinomial(300, [0.9, 0.1], (100, DAYS))
    assert not any(warning(*users) for users in daily.cumsum(1).reshape(-1, 2).tolist())
    assert warning(0, 0) is None
    assert "b has 7.2% of the users, not 10.0%" in warning(9_000, 700)
