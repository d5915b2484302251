"""Adding the lists that a worker has counted to the database."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from braid.measurement.counting import Counts, Group
from braid.store.aliases import find_aliases
from braid.store.dialects import among
from braid.store.erasures import erasure_times
from braid.store.exposures import Exposure, Viewer, note_exposures, note_viewers
from braid.store.schema import list_counts, placements, users
from braid.store.transaction import Transaction
from braid.store.users import absent_after_erasure

_STARTS = sa.select(placements.c.name, placements.c.started)
_USER_IDS = sa.select(users.c.key, users.c.id).where(among(users.c.key, "keys"))


class _Merged(NamedTuple):
    into: str
    origin: int | None


def add_counts(transaction: Transaction, counts: Counts) -> None:
    """Add lists and their users. Those of an erased user count, but leave no trace of them."""
    ids = {user for count in counts.values() for user in count.users}
    erased_at = erasure_times(transaction, ids)
    absent = absent_after_erasure(transaction, erased_at)
    merged = _merged_users(transaction, ids)
    starts = dict(transaction.connection.execute(_STARTS).all())

    lists: Counter[Group] = Counter()
    viewers_by_day: dict[int, list[Viewer]] = defaultdict(list)
    exposed = []
    for (day, (placement, variant, started)), count in counts.items():
        lists[Group(day, placement, variant)] += count.lists
        is_running = variant and starts.get(placement) == started
        for id, time in count.users.items():
            if id in absent or time <= erased_at.get(id, 0):
                continue
            user, origin = merged.get(id, (id, None))
            viewers_by_day[day].append(Viewer(user, placement, variant))
            if is_running:
                exposed.append(Exposure(user, placement, variant, time, origin))

    new_users: Counter[Group] = Counter()
    for day, seen in sorted(viewers_by_day.items()):
        new = note_viewers(transaction, dict.fromkeys(seen, day))
        new_users.update(Group(day, viewer.placement, viewer.variant) for viewer in new)
    note_exposures(transaction, exposed)

    for group, list_count in lists.items():
        _add_to_row(transaction.connection, group, list_count, new_users[group])


def _merged_users(transaction: Transaction, ids: set[str]) -> Mapping[str, _Merged]:
    """Return the user whom each id stands for, for those that were merged."""
    aliases = find_aliases(transaction, ids)
    keys = list(aliases.forwarded.values())
    owners = dict(transaction.connection.execute(_USER_IDS, {"keys": keys}).all())
    return {id: _Merged(owners[key], aliases.origin(id)) for id, key in aliases.forwarded.items()}


def _add_to_row(connection: sa.Connection, group: Group, lists: int, users: int) -> None:
    sums = {"lists": list_counts.c.lists + lists, "users": list_counts.c.users + users}
    if not connection.execute(
        list_counts.update().filter_by(**group._asdict()).values(sums)
    ).rowcount:
        connection.execute(list_counts.insert().values(**group._asdict(), lists=lists, users=users))
