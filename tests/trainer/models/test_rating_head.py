import random
from dataclasses import replace

import numpy as np
import pytest

from braid.changes import Review
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.default.rating.average import Compression
from braid_trainer.models.default.rating.fit import fit_rating
from braid_trainer.models.default.rating.gains import rating_gains
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import SUBJECTS, subject, words
from tests.trainer.models.planted import catalogue, serve, shelf

USERS, ITEMS = 200, 120
OLD, NEW = np.arange(100, dtype=np.int32), np.arange(100, ITEMS, dtype=np.int32)


def taste(user, items):
    return np.where(subject(items) == subject(user), 4.5, 2.5)


def rate(ledger, users, count, spread=0.6, as_given=lambda r: np.clip(np.round(r), 1, 5)):
    chance = np.random.default_rng(0)
    for user in users:
        items = chance.choice(OLD, count, replace=False)
        for item, rating in zip(items, chance.normal(taste(user, items), spread), strict=True):
            ledger.event(user, int(item), "rating", rating=as_given(rating))
    return ledger


def train(records, iterations=60, **given):
    data = TrainingSet.of(records)
    head = fit_rating(data, Run(SERIAL, None), iterations=iterations, **given)
    return Fitted(data.snapshot(rating=head), None, {})


def error(ledger, fitted, users, items, unit=1):
    """Against the planted taste, without its noise. Knowing only the mean gives 0.87."""
    recommender = serve(ledger, fitted)
    misses = [recommender.estimates(user, items)[1] / unit - taste(user, items) for user in users]
    return np.sqrt(np.mean(np.square(misses)))


def describe(ledger, source):
    chance = random.Random(0)
    for item in range(ITEMS):
        if source == "text":
            ledger.item(item, text=words(subject(item), chance))
        elif source == "tags":
            ledger.item(item, tags=[f"subject-{subject(item)}"])
        elif source == "links":
            ledger.item(item, chance.sample(shelf(item, len(OLD)), 5))
        else:
            ledger.item(item, text=" ".join(f"w{chance.randrange(300)}" for _ in range(20)))
    return ledger


@pytest.mark.parametrize("factors", [4, 14, 20])
def test_planted_tastes_are_recovered(factors):
    ledger = rate(catalogue(ITEMS), range(USERS), 30)
    assert error(ledger, train(ledger.training_data(), factors=factors), range(40), OLD) < 0.35


def test_a_continuous_scale_is_learned_in_its_own_units():
    ledger = rate(catalogue(ITEMS), range(USERS), 30, 0.1, lambda rating: 1000 * rating)
    assert error(ledger, train(ledger.training_data()), range(40), OLD, unit=1000) < 0.25


@pytest.mark.parametrize("source", ["text", "tags", "links"])
def test_content_places_items_without_ratings(source):
    ledger = rate(describe(catalogue(ITEMS), source), range(USERS), 30)
    assert error(ledger, train(ledger.training_data()), range(40), NEW) < 0.55


def test_an_item_posted_later_is_rated_as_if_it_had_been_there():
    ledger = rate(describe(catalogue(ITEMS), "tags"), range(USERS), 30)
    fitted = train(ledger.training_data(), 10)
    ledger.item(ITEMS, tags=[f"subject-{subject(NEW[0])}"])
    there, later = serve(ledger, fitted).estimates(0, np.int32([NEW[0], ITEMS]))[1]
    assert later == pytest.approx(there, abs=1e-3)


def test_trust_places_a_user_who_has_rated_nothing():
    ledger, chance = rate(catalogue(ITEMS), range(USERS), 30), random.Random(0)
    for user in range(USERS):
        ledger.trusts(user, chance.sample(shelf(user, 60), 5))
    fitted, newcomers = train(ledger.training_data()), range(USERS, USERS + 20)
    for user in newcomers:
        ledger.trusts(user, chance.sample(shelf(user, 60), 5))
    assert error(ledger, fitted, newcomers, OLD) < 0.55


def test_users_who_arrive_later_do_nearly_as_well_as_after_retraining():
    ledger, newcomers = rate(catalogue(ITEMS), range(USERS), 30), range(USERS, USERS + 40)
    before = train(ledger.training_data())
    after = train(rate(ledger, newcomers, 12).training_data())
    live, retrained = (error(ledger, fitted, newcomers, OLD) for fitted in (before, after))
    assert live < retrained + 0.05 < 0.65


def test_a_source_of_noise_costs_under_one_percent():
    plain = rate(catalogue(ITEMS), range(USERS), 30)
    noisy = rate(describe(catalogue(ITEMS), "noise"), range(USERS), 30)
    without, with_noise = (
        np.hypot(error(ledger, train(ledger.training_data(), 120), range(USERS), OLD), 0.6)
        for ledger in (plain, noisy)
    )
    assert with_noise < 1.01 * without


def test_the_report_credits_the_source_that_carries_the_subjects():
    ledger = rate(describe(describe(catalogue(ITEMS), "noise"), "tags"), range(USERS), 30)
    validation = hold_out(TrainingSet.of(ledger.training_data()), 0)
    gains = rating_gains(fit_rating(validation.train, Run(SERIAL, None), iterations=60), validation)
    assert gains["tags"] > 0.05
    assert abs(gains["text"]) < 0.01


def test_reviews_place_items_that_have_few_ratings():
    ledger, chance = rate(catalogue(ITEMS), range(USERS), 30), random.Random(0)
    for item in NEW.tolist():
        ledger.event(item, item, "rating", rating=3)
    records = ledger.training_data()
    events = records.events[["user", "item", "time"]].tolist()
    reviewed = replace(records, reviews=[Review(*e, words(subject(e[1]), chance)) for e in events])
    without, with_reviews = (error(ledger, train(c), range(40), NEW) for c in (records, reviewed))
    assert with_reviews < 0.85 * without


def test_compression_keeps_the_average_product_where_the_factors_have_turned():
    chance = np.random.default_rng(0)
    users, items = chance.standard_normal((2, 30, 2 + SUBJECTS), np.float32)
    turns = [np.eye(2 + SUBJECTS, dtype=np.float32) for _ in range(3)]
    for turn in turns:
        turn[2:, 2:] = np.linalg.qr(chance.standard_normal((SUBJECTS, SUBJECTS)))[0]
    stretches = [users @ turn for turn in turns], [items @ turn for turn in turns]
    left, right = Compression.pair(*stretches, (np.ones(30), np.arange(1, 31)), SUBJECTS)
    found = left.table(stretches[0]) @ right.table(stretches[1]).T
    assert found == pytest.approx(users @ items.T, abs=1e-3)


def test_an_item_that_is_solved_again_keeps_what_training_knew_of_who_touched_it():
    ledger, (clicked, blank) = rate(catalogue(ITEMS), range(USERS), 30), NEW[:2].tolist()
    for user in shelf(clicked, 32):
        ledger.event(user, clicked, "click")
    fitted = train(ledger.training_data(), 20)
    before = serve(ledger, fitted).estimates(0, np.int32([clicked, blank]))[1]
    ledger.event(USERS, clicked, "click")
    after = serve(ledger, fitted).estimates(0, np.int32([clicked, blank]))[1]
    assert abs(before[0] - before[1]) > 0.01
    assert after == pytest.approx(before, abs=1e-3)
