import io
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from braid.errors import ConflictError
from braid.records import Event, Item, Link, Trust, User
from braid.store import RestoredError, transaction, writes
from braid.store.database import Lock
from braid.store.schema import commits, events, metadata
from braid.times import MINUTE, now


class Follower:
    """The plainest reading of what `Changes` promises."""

    def __init__(self, store):
        self.number = 0
        self.users = {}
        self.user_attributes = {}
        self.items = {}
        self.events = {}
        self.links = set()
        self.trust = set()
        self.follow(store)

    def follow(self, store):
        changes = store.changes(self.number)
        identities = [row[:4] for row in changes.events.tolist()]
        assert identities == sorted(set(identities))

        items = {item.key: item for item in changes.items}
        reloaded = set(changes.reloaded.tolist())
        self.number = changes.number
        self.users |= changes.users
        self.user_attributes |= changes.user_attributes
        self.items |= items
        self.events = {key: row for key, row in self.events.items() if key[0] not in reloaded}
        self.events |= {row[:4]: repr(row) for row in changes.events.tolist()}
        self.links = {link for link in self.links if link[0] not in items}
        self.links |= set(map(tuple, changes.links.tolist()))
        self.trust = {edge for edge in self.trust if edge[0] not in reloaded}
        self.trust |= set(map(tuple, changes.trust.tolist()))


def random_write(generator):
    user, other = generator.choices("uvwxyz", k=2)
    item, related = generator.choices("abcdef", k=2)
    records = [
        Event(
            user=user,
            item=generator.choice([item, "a"]),
            timestamp=generator.choice([None, 1, 2]),
            weight=generator.choice([1, 2.5]),
            id=generator.choice([None, "x", "y"]),
        )
        for _ in range(generator.randint(1, 3))
    ]
    return generator.choice(
        [
            *[writes.PutEvents(records)] * 12,
            writes.PutRecords(
                "users", [User(id=user, attributes={item: generator.choice([other, None])})]
            ),
            writes.PutItems([Item(id=item, title=user, links=[related])]),
            writes.PutRecords("links", [Link(item=item, related=related)]),
            *[writes.PutRecords("trust", [Trust(user=user, trusts=other)])] * 3,
            writes.DeleteEvents(user=user, item=item),
            writes.DeleteEvents(before=1_500_000),
            writes.DeleteItem(item),
            writes.DeleteLink(item, related),
            writes.DeleteTrust(user, other),
            writes.EraseUser(user),
            writes.MergeUsers(user, other),
        ]
    )


def count_rows(store, table):
    with store.database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def click(store, user="u", item="i"):
    return store.commit([writes.PutEvents([Event(user=user, item=item)])]).number


def test_following_changes_ends_where_a_fresh_start_does(store):
    generator = random.Random(0)
    follower = Follower(store)
    for _ in range(50):
        for _ in range(generator.randint(1, 2)):
            store.commit([random_write(generator) for _ in range(generator.randint(1, 4))])
        follower.follow(store)
        assert vars(follower) == vars(Follower(store))
        assert store.poll().events == count_rows(store, events)
    assert sorted(follower.users) == list(range(len(follower.users)))
    assert sorted(follower.items) == list(range(len(follower.items)))


def test_a_follower_misses_nothing_of_concurrent_writers(store):
    follower = Follower(store)
    with ThreadPoolExecutor(4) as pool:
        for done in [pool.submit(click, store, n % 9, n) for n in range(60)]:
            done.result()
            follower.follow(store)
    assert len(follower.events) == 60
    assert sorted(follower.items) == list(range(60))


def test_changes_hold_only_what_is_new(store):
    click(store, "v")
    number = click(store)
    click(store)
    changes = store.changes(number)
    assert (changes.users, changes.items, len(changes.events)) == ({1: "u"}, [], 1)


def test_a_restore_is_noticed_even_after_later_writes(store):
    shared = click(store)
    with store.database.reading() as connection:
        backup = {
            t: connection.execute(t.select()).mappings().all() for t in metadata.sorted_tables
        }
    lost = click(store)
    with store.database.writing(Lock.RECORDS) as connection:
        for table, rows in backup.items():
            connection.execute(table.delete())
            for row in rows:
                connection.execute(table.insert().values(row))
    for _ in range(3):
        assert store.poll(lost).restored
        assert not store.poll(shared).restored
        with pytest.raises(RestoredError):
            store.changes(lost)
        with pytest.raises(ConflictError, match="restored during training"):
            store.snapshots.publish(io.BytesIO(b"keys"), model="m", change_number=lost, report={})
        click(store)
    assert store.poll().number > lost


def test_old_commits_are_forgotten_without_upsetting_an_idle_follower(store, monkeypatch):
    first = click(store)
    idle = click(store)
    monkeypatch.setattr(transaction, "now", lambda: now() + 60 * MINUTE)
    click(store)
    assert count_rows(store, commits) == 1
    assert not store.poll(idle).restored
    assert store.poll(first).restored
    assert store.snapshots.publish(
        io.BytesIO(b"slow"), model="m", change_number=first, report={}
    ).active


def test_following_gives_the_status_and_only_then_any_changes(store):
    since = store.commit([writes.PutItems([Item(id="a")])]).number
    assert store.follow(since) == (store.poll(since), None)

    number = store.commit([writes.PutItems([Item(id="b", hidden=True)])]).number
    status, changes = store.follow(since, lambda: store.write(writes.PutItems([Item(id="late")])))
    [item] = changes.items
    assert status.number == changes.number == number
    assert (item.id, item.hidden, item.has_record, item.published_given) == ("b", True, True, False)
    assert {type(item.hidden), type(item.has_record), type(item.published_given)} == {bool}
