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
from braid_trainer.models.default.rating.regression import BIAS_AXES
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import subject, words
from tests.trainer.models.planted import catalogue, serve, shelf

USERS = 200
ITEMS = 120
RATED_ITEMS = np.arange(100, dtype=np.int32)
UNRATED_ITEMS = np.arange(100, ITEMS, dtype=np.int32)
NOISE = 0.6


def true_ratings(user, items):
    return np.where(subject(items) == subject(user), 4.5, 2.5)


def to_stars(rating):
    return np.clip(np.round(rating), 1, 5)


def add_ratings(ledger, users, per_user, noise=NOISE, to_scale=to_stars):
    rng = np.random.default_rng(0)
    for user in users:
        items = rng.choice(RATED_ITEMS, per_user, replace=False)
        ratings = rng.normal(true_ratings(user, items), noise)
        for item, rating in zip(items.tolist(), ratings, strict=True):
            ledger.event(user, item, "rating", rating=to_scale(rating))


def add_content(ledger, source):
    """Give every item a source that shows its subject, or "noise", a text that does not."""
    rng = random.Random(0)
    for item in range(ITEMS):
        if source == "text":
            ledger.item(item, text=words(subject(item), rng))
        elif source == "tags":
            ledger.item(item, tags=[f"subject-{subject(item)}"])
        elif source == "links":
            ledger.item(item, rng.sample(shelf(item, len(RATED_ITEMS)), 5))
        else:
            ledger.item(item, text=" ".join(f"w{rng.randrange(300)}" for _ in range(20)))


def site(*sources):
    ledger = catalogue(ITEMS)
    for source in sources:
        add_content(ledger, source)
    add_ratings(ledger, range(USERS), per_user=30)
    return ledger


def train(records, iterations=60, **given):
    data = TrainingSet.of(records)
    head = fit_rating(data, Run(SERIAL, None), iterations=iterations, **given)
    return Fitted(data.snapshot(rating=head), {})


def rmse(ledger, fitted, users, items, unit=1):
    """Return the error against the true ratings, without noise. Predicting the mean gives 0.87."""
    recommender = serve(ledger, fitted)
    errors = [
        recommender.estimates(user, items)[1] / unit - true_ratings(user, items) for user in users
    ]
    return np.sqrt(np.mean(np.square(errors)))


def first_users_ratings(ledger, fitted, items):
    return serve(ledger, fitted).estimates(0, np.int32(items))[1]


@pytest.mark.parametrize("factors", [4, 14, 20])
def test_planted_preferences_are_recovered(factors):
    ledger = site()
    fitted = train(ledger.training_data(), factors=factors)
    assert rmse(ledger, fitted, range(40), RATED_ITEMS) < 0.35


def test_a_continuous_scale_is_learned_in_its_own_units():
    ledger = catalogue(ITEMS)
    add_ratings(ledger, range(USERS), 30, noise=0.1, to_scale=lambda rating: 1000 * rating)
    fitted = train(ledger.training_data())
    assert rmse(ledger, fitted, range(40), RATED_ITEMS, unit=1000) < 0.25


@pytest.mark.parametrize("source", ["text", "tags", "links"])
def test_content_places_items_without_ratings(source):
    ledger = site(source)
    assert rmse(ledger, train(ledger.training_data()), range(40), UNRATED_ITEMS) < 0.55


def test_an_item_added_after_training_is_rated_like_one_that_was_there():
    ledger = site("tags")
    fitted = train(ledger.training_data(), iterations=10)
    old_item = UNRATED_ITEMS[0]
    new_item = ITEMS
    ledger.item(new_item, tags=[f"subject-{subject(old_item)}"])

    old_rating, new_rating = first_users_ratings(ledger, fitted, [old_item, new_item])
    assert new_rating == pytest.approx(old_rating, abs=1e-3)


def test_trust_places_a_user_who_has_rated_nothing():
    ledger = site()
    rng = random.Random(0)
    for user in range(USERS):
        ledger.trusts(user, rng.sample(shelf(user, 60), 5))
    fitted = train(ledger.training_data())

    new_users = range(USERS, USERS + 20)
    for user in new_users:
        ledger.trusts(user, rng.sample(shelf(user, 60), 5))
    assert rmse(ledger, fitted, new_users, RATED_ITEMS) < 0.55


def test_new_users_do_nearly_as_well_folded_in_as_after_retraining():
    ledger = site()
    before = train(ledger.training_data())
    new_users = range(USERS, USERS + 40)
    add_ratings(ledger, new_users, per_user=12)
    after = train(ledger.training_data())

    retrained_rmse = rmse(ledger, after, new_users, RATED_ITEMS)
    assert retrained_rmse < 0.6
    assert rmse(ledger, before, new_users, RATED_ITEMS) < retrained_rmse + 0.05


def test_a_source_of_noise_costs_under_one_percent():
    def rmse_on_noisy_ratings(ledger):
        fitted = train(ledger.training_data(), iterations=120)
        return np.hypot(rmse(ledger, fitted, range(USERS), RATED_ITEMS), NOISE)

    assert rmse_on_noisy_ratings(site("noise")) < 1.01 * rmse_on_noisy_ratings(site())


def test_the_report_credits_the_source_that_carries_the_subjects():
    validation = hold_out(TrainingSet.of(site("noise", "tags").training_data()), 0)
    head = fit_rating(validation.train, Run(SERIAL, None), iterations=60)

    gains = rating_gains(head, validation)

    assert gains["tags"] > 0.05
    assert abs(gains["text"]) < 0.01


def test_reviews_place_items_that_have_few_ratings():
    ledger = site()
    for item in UNRATED_ITEMS.tolist():
        ledger.event(user=item, item=item, type="rating", rating=3)
    records = ledger.training_data()
    rng = random.Random(0)
    reviews = [
        Review(user, item, time, words(subject(item), rng))
        for user, item, time in records.events[["user", "item", "time"]].tolist()
    ]

    without_reviews = rmse(ledger, train(records), range(40), UNRATED_ITEMS)
    with_reviews = rmse(ledger, train(replace(records, reviews=reviews)), range(40), UNRATED_ITEMS)
    assert with_reviews < 0.85 * without_reviews


def test_compression_keeps_the_average_product_where_the_factors_have_rotated():
    rng = np.random.default_rng(0)
    factors = 4
    users, items = rng.standard_normal((2, 30, BIAS_AXES + factors), np.float32)
    rotations = [np.eye(BIAS_AXES + factors, dtype=np.float32) for _ in range(3)]
    for rotation in rotations:
        rotation[BIAS_AXES:, BIAS_AXES:] = np.linalg.qr(rng.standard_normal((factors, factors)))[0]
    user_windows = [users @ rotation for rotation in rotations]
    item_windows = [items @ rotation for rotation in rotations]

    user_axes, item_axes = Compression.pair(
        user_windows, item_windows, np.ones(30), np.arange(1, 31), rank=factors
    )

    products = user_axes.table(user_windows) @ item_axes.table(item_windows).T
    assert products == pytest.approx(users @ items.T, abs=1e-3)


def test_an_item_that_is_folded_in_again_keeps_what_training_learned_from_its_clicks():
    ledger = site()
    clicked, untouched = UNRATED_ITEMS[:2].tolist()
    for user in shelf(clicked, 32):
        ledger.event(user, clicked, "click")
    fitted = train(ledger.training_data(), iterations=20)
    before = first_users_ratings(ledger, fitted, [clicked, untouched])

    ledger.event(USERS, clicked, "click")
    after = first_users_ratings(ledger, fitted, [clicked, untouched])

    assert abs(before[0] - before[1]) > 0.01
    assert after == pytest.approx(before, abs=1e-3)
