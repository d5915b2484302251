import numpy as np

from braid import times
from braid.lists.masks import ConditionMasks
from braid.live.state import State
from tests.ledger import DAY, Ledger


def listed_keys(masks):
    return np.flatnonzero(masks.listed()).tolist()


def test_records_are_required_only_while_most_items_with_events_have_a_title():
    ledger = Ledger()
    ledger.item(0, has_record=False)
    ledger.item(1, title="Used")
    ledger.item(2, title="Not used yet")
    ledger.event(0, 0)
    ledger.event(0, 1)
    state = State(ledger.training_data())
    masks = ConditionMasks(state.catalogue)
    assert listed_keys(masks) == [0, 1, 2]

    ledger.event(1, 2)
    state.apply(ledger.changes())
    assert listed_keys(masks) == [1, 2]

    ledger.delete_events(1)
    state.apply(ledger.changes())
    assert listed_keys(masks) == [0, 1, 2]


def test_publication_and_expiry_follow_the_clock_but_arrival_does_not(monkeypatch):
    ledger = Ledger()
    ledger.item(0, published=2 * DAY, expires=4 * DAY)
    ledger.item(1, published=3 * DAY)
    ledger.item(2, published=3 * DAY, published_given=False)
    masks = ConditionMasks(State(ledger.training_data()).catalogue)

    for day, keys in [(1, [2]), (2, [0, 2]), (3, [0, 1, 2]), (4, [1, 2]), (1, [2])]:
        monkeypatch.setattr(times, "now", lambda day=day: day * DAY)
        assert listed_keys(masks) == keys
