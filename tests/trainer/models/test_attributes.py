import io
import random

import pytest

from braid.lists.options import ListOptions
from braid.model import format as snapshot_format
from braid.model.sources.attributes import MIN_SEGMENT_SIZE
from tests.trainer.library import subject
from tests.trainer.models.planted import catalogue, serve, shelf, train

SIZE = 40
USERS = 240
NEWCOMER = USERS
COUNTRIES = ["de", "fr", "jp", "br"]

DESCRIPTIONS = {
    "text": lambda user: {"country": COUNTRIES[subject(user)]},
    "list": lambda user: {"languages": ["en", COUNTRIES[subject(user)]]},
    "code": lambda user: {"store": float(subject(user))},
    "number": lambda user: {"age": 20 + 15 * subject(user) + user * 7 % 11 / 2},
}


def site(describe):
    ledger = catalogue(SIZE)
    chance = random.Random(0)
    for user in range(USERS):
        ledger.user(user, **describe(user))
        for item in chance.sample(shelf(user, SIZE), 3):
            ledger.event(user, item)
    return ledger


def first_list(recommender):
    return recommender.recommend(f"u{NEWCOMER}", ListOptions(n=5, explain=True))


def subjects(answer):
    return {subject(int(entry["id"][1:])) for entry in answer["items"]}


@pytest.mark.parametrize("kind", DESCRIPTIONS)
def test_a_user_without_events_gets_what_users_like_them_like_at_once(kind):
    ledger = site(DESCRIPTIONS[kind])
    recommender = serve(ledger, train("braid", ledger))

    for like in (1, 2):
        ledger.user(NEWCOMER, **DESCRIPTIONS[kind](like))
        recommender.apply(ledger.changes())
        answer = first_list(recommender)
        assert (answer["strategy"], subjects(answer)) == ("attributes", {like})
        assert answer["items"][0]["because"][0]["source"] == "attributes"

    ledger.user(NEWCOMER)
    recommender.apply(ledger.changes())
    assert first_list(recommender)["strategy"] == "popular"


def test_attributes_of_noise_change_no_list():
    chance = random.Random(1)
    ledger = site(lambda user: {"plan": chance.choice("abc"), "age": chance.uniform(18, 80)})
    ledger.user(NEWCOMER, plan="a", age=30.0)
    plain = site(lambda user: {})
    recommenders = [serve(each, train("braid", each)) for each in (ledger, plain)]

    for user in ("u0", f"u{NEWCOMER}"):
        noisy, expected = (each.recommend(user, ListOptions()) for each in recommenders)
        assert noisy == expected


def test_attributes_still_count_after_a_first_click_on_an_item_that_says_nothing():
    ledger = site(DESCRIPTIONS["text"])
    recommender = serve(ledger, train("braid", ledger))
    ledger.user(NEWCOMER, country="JP")
    ledger.event(NEWCOMER, SIZE)
    recommender.apply(ledger.changes())

    answer = first_list(recommender)
    assert (answer["strategy"], subjects(answer)) == ("personal", {2})


def test_a_snapshot_holds_no_value_that_an_erasure_has_made_rare():
    def describe(user):
        village = {"village": "ittoqqortoormiit"} if user < MIN_SEGMENT_SIZE else {}
        return {"email": f"{user}@example.org", **DESCRIPTIONS["text"](user), **village}

    def stored(ledger):
        file = io.BytesIO()
        snapshot_format.write(train("braid", ledger).snapshot, file)
        return file.getvalue()

    ledger = site(describe)
    before = stored(ledger)
    assert b"ittoqqortoormiit" in before
    assert b"example.org" not in before

    ledger.erase(0)
    assert b"ittoqqortoormiit" not in stored(ledger)
