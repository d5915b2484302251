from copy import deepcopy
from random import Random

import numpy as np
import pytest

from braid.changes import EventType
from braid.live.lookup import counts
from braid.live.state import State
from braid.steps import finish
from tests.ledger import Ledger, write_at_random


def rows(events):
    """Return events as tuples, with the rating as text so that NaN equals itself."""
    return [(*row[:4], str(row[4]), row[5]) for row in events.tolist()]


def assert_same_records(state, ledger):
    events = [
        (*identity, str(float(rating)), weight)
        for identity, (rating, weight) in sorted(ledger.events.items())
    ]
    assert rows(state.events_of_users(np.arange(state.user_count, dtype=np.int32))) == events
    assert state.user_keys == {name: key for key, name in ledger.users.items() if name}

    for user in range(len(ledger.users) + 2):
        assert rows(state.events_of_user(user)) == [row for row in events if row[0] == user]
        trusted = [other for truster, other in ledger.trust if truster == user]
        assert state.trusts(user).tolist() == sorted(trusted)

    for key, item in ledger.items.items():
        assert state.item(key) == item
        ends = {end for link in ledger.links if key in link for end in link}
        assert state.links.neighbours(np.int32([key])).indices.tolist() == sorted(ends - {key})
        some = np.array([key, key // 2, key + 1], np.int32)
        assert rows(state.events_of_items(some)) == [row for row in events if row[1] in some]

    assert counts(state) == {
        "users": sum(name is not None for name in ledger.users.values()),
        "items": sum(item.presence == "present" for item in ledger.items.values()),
        "events": len(events),
        "links": len(ledger.links),
        "trust": len(ledger.trust),
    }


@pytest.mark.parametrize("seed", range(12))
def test_any_sequence_of_changes_gives_the_records_and_copies_stay_independent(seed):
    random = Random(seed)
    ledger = Ledger()
    for _ in range(random.choice([0, 300])):
        write_at_random(ledger, random, 0)

    branches = [(State(ledger.training_data()), ledger)]
    for _ in range(80):
        state, ledger = random.choice(branches)
        for _ in range(random.choice([0, 1, 1, 3, 20])):
            write_at_random(ledger, random, 0)
        state.apply(ledger.changes())
        if random.random() < 0.04:
            branches.append((finish(state.copy_steps()), deepcopy(ledger)))
        if random.random() < 0.04:
            state.compact()
        if random.random() < 0.1:
            assert_same_records(state, ledger)

    for state, ledger in branches:
        assert_same_records(state, ledger)


@pytest.fixture
def ledger():
    ledger = Ledger()
    for user in range(3):
        ledger.event(user, user)
        ledger.event(user, 3)
    ledger.item(4, links=[5, 6])
    return ledger


@pytest.mark.parametrize(
    ("write", "users", "items"),
    [
        (lambda ledger: ledger.event(1, 2), [1], [2]),
        (lambda ledger: ledger.event(1, 1), [], []),
        (lambda ledger: ledger.event(1, 1, weight=2), [1], [1]),
        (lambda ledger: ledger.delete_events(1, 3), [1], [3]),
        (lambda ledger: ledger.erase(2), [2], [2, 3]),
        (lambda ledger: ledger.trusts(0, [1]), [0], []),
        (lambda ledger: ledger.item(4, title="New"), [], [4]),
        (lambda ledger: ledger.item(4, links=[0, 5]), [], [0, 4, 6]),
        (lambda ledger: ledger.types.update(share=EventType(5, 2)), [], []),
        (lambda ledger: ledger.types.update(click=EventType(0, 2)), [0, 1, 2], [*range(7)]),
    ],
)
def test_a_change_touches_only_the_users_and_items_that_it_concerns(ledger, write, users, items):
    state = State(ledger.training_data())
    write(ledger)
    touched = state.apply(ledger.changes())
    assert (touched.users.tolist(), touched.items.tolist()) == (users, items)
    assert touched.users.dtype == touched.items.dtype == np.int32


def test_an_erased_id_can_pass_to_a_new_user_in_the_same_change(ledger):
    state = State(ledger.training_data())
    ledger.erase(1)
    ledger.event(3, 0)
    ledger.users[3] = "u1"
    state.apply(ledger.changes())
    assert state.user_keys["u1"] == 3
    assert state.user_ids() == ["u0", "u2", "u1"]
