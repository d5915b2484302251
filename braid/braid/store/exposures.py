"""What is kept about the users who got a placement's lists.

`viewers` tells distinct users from repeat visits. `exposures` holds when each user entered a
running experiment, and in which variant. Both name users by id, since many have no events.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from braid.store.aliases import origin_of
from braid.store.database import Database, Lock
from braid.store.dialects import among, insert, replace, slices
from braid.store.schema import exposures, state, users, viewers
from braid.store.transaction import Transaction
from braid.times import DAY

_VIEWERS_PER_PURGE_STEP = 5_000
_VIEWER_COLUMNS = ("user_id", "placement", "variant", "last_day")
_VIEWERS = sa.select(*viewers.c[_VIEWER_COLUMNS]).where(among(viewers.c.user_id, "ids"))
_EXPOSED = sa.select(*exposures.c["user_id", "placement"]).where(among(exposures.c.user_id, "ids"))


class Viewer(NamedTuple):
    user_id: str
    placement: str
    variant: str


class Exposure(NamedTuple):
    user_id: str
    placement: str
    variant: str
    time: int
    origin: int | None = None
    """That of the alias from which the user inherited the variant, if they did."""


def note_viewers(transaction: Transaction, days: Mapping[Viewer, int]) -> list[Viewer]:
    """Store the day on which each viewer came. Returns those for whom it is a later one."""
    ids = list({viewer.user_id for viewer in days})
    stored = transaction.connection.execute(_VIEWERS, {"ids": ids}).all()
    last_days = {(user, placement, variant): day for user, placement, variant, day in stored}

    later = [viewer for viewer, day in days.items() if day > last_days.get(viewer, -1)]
    replace(transaction.connection, viewers, _VIEWER_COLUMNS, [(*one, days[one]) for one in later])
    return later


def note_exposures(transaction: Transaction, given: Collection[Exposure]) -> None:
    """Store each user's first exposure to an experiment. One that is stored stays."""
    if not given:
        return

    ids = list({exposure.user_id for exposure in given})
    known = set(map(tuple, transaction.connection.execute(_EXPOSED, {"ids": ids}).all()))
    latest_first = sorted(given, key=lambda exposure: -exposure.time)
    first = {(one.user_id, one.placement): one for one in latest_first}
    new = [exposure for key, exposure in first.items() if key not in known]

    rows = [(*exposure, transaction.number) for exposure in new]
    insert(transaction.connection, exposures, (*Exposure._fields, "change"), rows)
    if any(exposure.origin is not None for exposure in new):
        transaction.connection.execute(state.update().values(last_inheritance=transaction.number))
        transaction.changed = True


def move_exposures(transaction: Transaction, source: str, into_key: int) -> None:
    """Give a merged visitor's variants to the user, in the experiments that are new to them."""
    connection = transaction.connection
    seen = connection.execute(_VIEWERS, {"ids": [source]}).all()
    if not seen:
        return

    into = connection.execute(sa.select(users.c.id).filter_by(key=into_key)).scalar_one()
    exposed = connection.execute(sa.select(exposures).filter_by(user_id=source)).all()
    for table in (viewers, exposures):
        connection.execute(table.delete().filter_by(user_id=source))

    days = {Viewer(into, row.placement, row.variant): row.last_day for row in seen}
    note_viewers(transaction, days)
    origin = origin_of(source)
    inherited = [
        Exposure(into, row.placement, row.variant, row.time, row.origin or origin)
        for row in exposed
    ]
    note_exposures(transaction, inherited)


def erase_exposures(
    transaction: Transaction, ids: Collection[str], origin: int | None = None
) -> None:
    """Remove all that is kept about these users, and the variants inherited from one alias."""
    connection = transaction.connection
    is_theirs = exposures.c.user_id.in_(ids)
    is_inherited = exposures.c.origin.is_not(None)
    inherited = exposures.delete().where(is_inherited, is_theirs | (exposures.c.origin == origin))
    if connection.execute(inherited).rowcount:
        note_placement_change(transaction)  # Followers hold these in memory.

    connection.execute(exposures.delete().where(is_theirs))
    connection.execute(viewers.delete().where(viewers.c.user_id.in_(ids)))


def purge_viewers(database: Database, before: int) -> Iterator[None]:
    """Forget the viewers who were last seen before a time, and of whom nothing else is stored.

    Those in a running experiment stay, since it would be wrong without the users who did nothing.
    """
    is_stale = sa.and_(
        viewers.c.last_day < before // DAY,
        ~sa.exists().where(users.c.id == viewers.c.user_id),
        ~sa.exists().where(exposures.c.user_id == viewers.c.user_id),
    )
    with database.reading() as connection:
        ids = connection.scalars(sa.select(viewers.c.user_id).where(is_stale).distinct()).all()

    for batch in slices(ids, _VIEWERS_PER_PURGE_STEP):
        with database.writing(Lock.RECORDS) as connection:
            stale = viewers.delete().where(among(viewers.c.user_id, "ids"), is_stale)
            connection.execute(stale, {"ids": batch})
        yield


def note_placement_change(transaction: Transaction) -> None:
    """Have followers read the placements and the inherited variants afresh."""
    transaction.connection.execute(state.update().values(last_placement_change=transaction.number))
    transaction.changed = True
