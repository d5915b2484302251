"""Placements, and what is counted of their lists, in both databases."""

from collections import Counter

import pytest
import sqlalchemy as sa

from braid.errors import InvalidError
from braid.lists.placements import Placement
from braid.measurement.counting import ListCounter, Source
from braid.measurement.statistics import statistics
from braid.records import Event
from braid.store import Deletion, Store, writes
from braid.store.schema import exposures, viewers
from braid.times import DAY, MINUTE, SECOND, format_time, now
from braid_migrations import prepare

HALVES = {"a": {"share": 0.5}, "b": {"share": 0.5, "kind": "trending"}}


def put(store, name="home", **body):
    return store.write(writes.PutPlacements({name: Placement.model_validate(body)}))


def count(store, users, name="home", time=0):
    """Return the unsaved counts of a list for each user, and the lists' ids."""
    placements = store.placements()
    counter = ListCounter()
    ids = [
        counter.count(placements.choose(name, user)[0], user, placements.secret, time)
        for user in users
    ]
    return counter.take(), ids


def serve(store, users, name="home", time=0):
    counts, ids = count(store, users, name, time)
    store.write(writes.AddCounts(counts))
    return ids


def send(store, *events):
    store.write(writes.PutEvents([Event(**{"item": "kettle", **event}) for event in events]))


def rows(store, **options):
    return statistics(store.measurements(**options))["stats"]


def variant(store, user):
    return store.placements().choose("home", user)[0].variant


def users_of(store, wanted, how_many=1, prefix="user"):
    home = store.placements().get("home")
    ids = (f"{prefix}-{number}" for number in range(10 * how_many + 50))
    return [id for id in ids if home.assign(id) == wanted][:how_many]


def kept_ids(store):
    with store.database.reading() as connection:
        query = sa.union(sa.select(viewers.c.user_id), sa.select(exposures.c.user_id))
        return set(connection.scalars(query))


def test_figures_add_up_over_workers_and_days(store):
    put(store)
    put(store, "other")
    yesterday = now() - DAY
    [old, _] = serve(store, ["ann", "bob"], time=yesterday)
    [new, *_] = serve(store, ["ann", "ann", None])
    serve(store, ["ann", "cy"])
    [elsewhere] = serve(store, ["ann"], "other")

    order = {"user": "ann", "type": "purchase", "id": "order-1", "recommendation": new}
    send(store, {"user": "ann", "recommendation": old}, order | {"value": 20})
    send(store, order | {"value": 12.5})  # a correction
    send(store, *({"user": id, "recommendation": id} for id in (elsewhere, "junk", f"{new}0")))

    [row] = rows(store, placement="home")
    figures = ("lists", "users", "clicks", "purchases", "value")
    assert [row[name] for name in figures] == [7, 3, 1, 1, 12.5]
    assert [[day[name] for name in figures] for day in row["days"]] == [
        [2, 2, 1, 0, 0],
        [5, 2, 0, 1, 12.5],
    ]
    assert row["days"][0]["day"] == format_time(yesterday)[:10]

    today, other = rows(store, since=now())
    assert [today[name] for name in figures] == [5, 2, 0, 1, 12.5]
    assert (other["placement"], other["clicks"]) == ("other", 1)


def test_lists_without_a_placement_are_counted_but_their_users_are_not_kept(store):
    counter = ListCounter()
    counter.count(Source(), "ann", store.secret())
    counter.put_back(counter.take())
    counter.count(Source(), "ann", store.secret())
    store.write(writes.AddCounts(counter.take()))

    [row] = rows(store)
    assert (row["placement"], row["lists"], row["users"]) == (None, 2, None)
    assert kept_ids(store) == set()


def test_an_experiment_compares_what_users_did_after_their_first_list(store):
    put(store, variants=HALVES)
    control = users_of(store, "a", 200)
    treated = users_of(store, "b", 200)
    start = now() - 10 * MINUTE
    serve(store, control + treated, time=start)
    serve(store, control + treated)

    def bought(users, time):
        return [{"user": id, "type": "purchase", "value": 10, "timestamp": time} for id in users]

    send(store, *bought(control, start // SECOND - 60))
    send(store, *bought(control[:40] + treated[:120] + ["unexposed"], start // SECOND + 60))

    first, second = rows(store)
    assert (first["variant"], first["exposed"], first["lift"]) == ("a", 200, None)
    found = second["lift"]
    assert (found["goal"], found["baseline"], found["mean"]) == ("value", 2, 6)
    assert 0 < found["low"] < found["estimate"] == 2 < found["high"]
    assert (found["winner"], second["warning"], second["purchases"]) == ("b", None, 0)

    serve(store, users_of(store, "a", 300, "more"))
    assert "not the one asked for" in rows(store)[0]["warning"]


def test_users_are_split_by_the_shares_and_apart_for_each_placement(sqlite_url):
    shares = {"off": 0, "a": 0.2, "b": 0.8}
    with Store(sqlite_url) as store:
        for name in ("home", "cart"):
            put(store, name, variants={key: {"share": share} for key, share in shares.items()})
        home, cart = map(store.placements().get, ("home", "cart"))

    pairs = Counter(home.assign(str(id)) + cart.assign(str(id)) for id in range(10_000))
    assert pairs == pytest.approx({"aa": 400, "ab": 1_600, "ba": 1_600, "bb": 6_400}, abs=130)
    assert home.assign(None) == "a"


def test_only_a_change_of_the_variants_starts_an_experiment_afresh(store):
    put(store, variants=HALVES)
    serve(store, users_of(store, "a"))
    assert put(store, variants=HALVES) == 0
    put(store, n=3, variants=HALVES)
    assert rows(store)[0]["exposed"] == 1

    late, _ = count(store, users_of(store, "a", prefix="late"))
    put(store, variants={"a": {"share": 0.9}, "b": {"share": 0.1}})
    store.write(writes.AddCounts(late))
    assert (rows(store)[0]["exposed"], rows(store)[0]["lists"]) == (0, 2)


@pytest.mark.parametrize("is_saved_before_the_merge", [True, False])
def test_a_customer_keeps_their_own_variant_or_else_the_guests(store, is_saved_before_the_merge):
    put(store, variants=HALVES)
    newcomer, regular = users_of(store, "a", 2)
    guests = users_of(store, "b", 2, "guest")
    serve(store, [regular])
    followed = store.placements()

    counts, _ = count(store, guests)
    steps = [writes.MergeUsers(guests[0], newcomer), writes.MergeUsers(guests[1], regular)]
    steps.insert(0 if is_saved_before_the_merge else 2, writes.AddCounts(counts))
    for step in steps:
        store.write(step)

    assert store.poll().last_placement_change > followed.number
    assert store.placements(followed).inherited == {("home", newcomer): "b"}
    assert (variant(store, newcomer), variant(store, regular)) == ("b", "a")
    assert [row["exposed"] for row in rows(store)] == [1, 1]
    assert kept_ids(store) == {newcomer, regular}

    store.write(writes.EraseUser(guests[0]))
    assert store.placements(followed).inherited == {}


def test_erasure_covers_saved_and_unsaved_lists_and_reaches_another_database(store, tmp_path):
    put(store, variants=HALVES)
    serve(store, ["private", "other"])
    unsaved, _ = count(store, ["private"])
    store.write(writes.EraseUser("private"))
    store.write(writes.AddCounts(unsaved))
    serve(store, ["private"])
    assert kept_ids(store) == {"other"}
    assert sum(row["lists"] for row in rows(store)) == 4

    with Store(f"sqlite:///{tmp_path / 'other.db'}") as other:
        prepare(other)
        put(other, variants=HALVES)
        serve(other, ["private"])
        other.import_records("deleted", [Deletion(**record) for record in store.export("deleted")])
        assert kept_ids(other) == set()


def test_retention_forgets_idle_viewers_outside_running_experiments(store):
    put(store, variants=HALVES)
    put(store, "plain")
    serve(store, ["in-experiment"], time=now() - 9 * DAY)
    serve(store, ["idle", "customer"], "plain", time=now() - 9 * DAY)
    serve(store, ["recent"], "plain")
    send(store, {"user": "customer", "type": "purchase"})

    list(store.purge({"view": 7 * DAY}))
    assert kept_ids(store) == {"in-experiment", "customer", "recent"}


def test_a_placement_may_name_only_declared_event_types(store):
    with pytest.raises(InvalidError, match=r"^goals: .*'signup'"):
        put(store, goals=["signup"])
    assert store.placements().by_name == {}
