from collections import Counter
from datetime import UTC, datetime
from statistics import mean

import pytest

from braid.store import Store
from braid_cli.demo import seed
from braid_cli.demo.catalogue import read_catalogue
from braid_cli.demo.simulation import HISTORY_LENGTH, NEW_BOOKS, simulate

END = datetime(2026, 6, 1, tzinfo=UTC)
SUBJECTS = {book.id: book.subject for book in read_catalogue()}


@pytest.fixture(scope="module")
def site():
    return simulate(END)


@pytest.fixture(scope="module")
def top_subjects(site):
    """Return each reader's most opened subject."""
    opened = {}
    for event in site.events:
        opened.setdefault(event["user"], Counter())[SUBJECTS[event["item"]]] += 1
    return {reader: counts.most_common(1)[0][0] for reader, counts in opened.items()}


def test_the_catalogue_has_twelve_subjects_and_links_only_to_its_own_books():
    books = read_catalogue()
    sizes = Counter(SUBJECTS.values())
    assert len(books) == len(SUBJECTS)
    assert len(sizes) == 12
    assert min(sizes.values()) >= 10
    assert {link for book in books for link in book.links} <= SUBJECTS.keys()


def test_the_seed_fixes_the_simulation(site):
    assert simulate(END) == site
    assert simulate(END, seed=1).events != site.events


def test_events_fall_within_the_history_and_name_no_new_book(site):
    times = [datetime.fromisoformat(event["timestamp"]) for event in site.events]
    assert END - HISTORY_LENGTH <= min(times) < max(times) <= END
    assert SUBJECTS.keys() - {event["item"] for event in site.events} == set(NEW_BOOKS)


def test_readers_rate_their_own_subject_higher(site, top_subjects):
    ratings = {True: [], False: []}
    for event in site.events:
        if "rating" in event:
            ratings[SUBJECTS[event["item"]] == top_subjects[event["user"]]].append(event["rating"])
    assert mean(ratings[True]) > mean(ratings[False]) + 0.5


def test_readers_trust_readers_of_their_subject_far_more_often_than_chance(site, top_subjects):
    same_subject_share = mean(
        top_subjects[pair["user"]] == top_subjects[pair["trusts"]] for pair in site.trust
    )
    assert same_subject_share > 3 / 12


def test_seeding_stores_every_kind_of_record(sqlite_url, site):
    with Store(sqlite_url) as store:
        seed(store)
        counts = store.counts()
        assert any(event["review"] for event in store.export("events"))

    assert counts.items == len(site.items)
    assert counts.events == len(site.events)
    assert counts.trust == len(site.trust)
    assert counts.links == sum(len(item["links"]) for item in site.items)
