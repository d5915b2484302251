import weakref
from dataclasses import replace

import numpy as np

from braid.changes import UNDATED, Review
from braid_trainer import event_set
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger
from tests.trainer.library import library


def reviewed_by_three():
    ledger = Ledger()
    for user in range(3):
        ledger.event(user, user % 2, "rating", rating=4)
    reviews = [Review(user, user % 2, 0, f"lovely secret{user} secret{user}") for user in range(3)]
    return TrainingSet.of(replace(ledger.training_data(), reviews=reviews))


def test_a_word_that_few_users_wrote_is_not_vocabulary():
    assert reviewed_by_three().encoding.words.terms == ("lovely",)


def test_a_held_out_pair_takes_its_review_with_it():
    data = reviewed_by_three()
    assert data.items("reviews").csr(1).toarray().tolist() == [[2], [1]]
    part = data.without(data.pairs["user"] == 1)
    assert part.items("reviews").csr(1).toarray().tolist() == [[2], [0]]
    assert part.events["user"].tolist() == [0, 2]


def test_a_large_part_of_a_part_keeps_its_arrays_only_while_they_are_in_use(monkeypatch):
    monkeypatch.setattr(event_set, "_MAX_KEPT_BYTES", 0)
    monkeypatch.setattr(event_set, "_EVENTS_PER_BLOCK", 2)
    data = reviewed_by_three()
    part = data.with_events(np.array([False, True, True])).with_events(np.array([False, True]))
    pairs = part.pairs
    assert part.pairs is pairs

    reference = weakref.ref(pairs)
    del pairs
    assert reference() is None
    assert part.pairs["user"].tolist() == part.events["user"].tolist() == [2]
    assert (part.event_count, part.pair_count) == (1, 1)


def test_dated_pairs_are_held_out_after_those_that_are_kept():
    validation = hold_out(TrainingSet.of(library().training_data()), 0)
    kept = validation.train.pairs
    held = validation.held
    assert not validation.new_items[kept["item"]].any()
    for user, item, time in held[["user", "item", "time"]].tolist():
        assert validation.new_items[item] or time >= kept["time"][kept["user"] == user].max()


def test_nothing_is_held_out_of_one_event_for_each_user():
    ledger = Ledger()
    for user in range(2000):
        ledger.event(user, user % 50, time=UNDATED)
    data = TrainingSet.of(ledger.training_data())
    assert hold_out(data, 0) is None
    assert np.array_equal(data.users("touched").lengths, np.ones(2000))
