"""Merging a batch of events into the stored ones.

Most events are alone in their identity, and are either certainly new or stored just so already.
Those are handled in bulk. Only the others are taken apart and combined one by one.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
import sqlalchemy as sa

from braid.arrays import Array, Mask, packed
from braid.changes import UNDATED
from braid.errors import ConflictError
from braid.store import event_rows
from braid.store.columns import EventColumns, is_single, run_starts
from braid.store.compiled import CompiledQuery
from braid.store.dialects import Row, among, insert, listed
from braid.store.event_parts import (
    Part,
    WeightMode,
    merge_dated,
    merge_identified,
    merge_undated,
)
from braid.store.event_rows import NO_ID, SELECT_ROWS, UNKNOWN_PARTS, EventRow
from braid.store.schema import events, items, users
from braid.store.transaction import Tally, Transaction

CHUNK_SIZE = 5_000  # events; bounds the Python objects that an import makes

_PAIR = listed("pairs", sa.BigInteger())
_USER_FACTOR = int(packed(np.array(1), np.array(0)))
_FACTOR_IN_SQL = sa.literal_column(str(_USER_FACTOR), sa.BigInteger)
_STORED_ROWS = SELECT_ROWS.where(
    sa.tuple_(events.c.user_key, events.c.item_key).in_(
        sa.select(_PAIR // _FACTOR_IN_SQL, _PAIR % _FACTOR_IN_SQL)
    )
)
_IN_PERIOD = events.c.time.between(sa.bindparam("earliest"), sa.bindparam("latest"))
_STORED_IN_PERIOD = CompiledQuery(_STORED_ROWS.where(_IN_PERIOD))
_STORED_IN_PERIOD_OR_BY_ID = CompiledQuery(
    _STORED_ROWS.where(_IN_PERIOD | among(events.c.id, "ids"))
)


def merge_events(
    transaction: Transaction,
    keyed: EventColumns,
    certainly_new: Mask,
    mode: WeightMode | None = None,
    arrival: int = UNDATED,
) -> Tally:
    """Store events that are `grouped`, and whose users, items and types are keys.

    `certainly_new` marks the events of users or items that this transaction created. An event with
    an id and no time keeps the time that is stored, and otherwise gets `arrival`.
    """
    plain = _is_plain(keyed)
    counts = Counter(added=_insert_new(transaction, keyed, plain & certainly_new))

    for positions in _chunks(keyed, ~(plain & certainly_new)):
        chunk = keyed.take(positions)
        found = [] if certainly_new[positions].all() else _read_tuples(transaction, chunk, arrival)

        retried = np.zeros(len(chunk), np.bool_)
        if found and mode != "add":
            retried = plain[positions] & _is_stored(chunk, found)
            counts["present"] += int(retried.sum())
        if retried.all():
            continue

        stored = list(map(EventRow._make, found))
        new = plain[positions] & ~_has_stored_pair(chunk, stored)
        counts["added"] += _insert_new(transaction, chunk, new)

        remaining = ~(retried | new)
        if remaining.any():
            rows = _rows_with_origins(chunk.take(remaining))
            counts += _merge_rows(transaction, rows, stored, mode, arrival)

    return Tally(**counts, combined=len(keyed) - counts.total())


def add_if_new(transaction: Transaction, rows: Sequence[EventRow], arrival: int) -> bool:
    """Store a few events without NumPy, unless stored rows may bear on them. Returns if it did."""
    pairs = [row.user_key * _USER_FACTOR + row.item_key for row in rows]
    times = [arrival if row.time == UNDATED else row.time for row in rows]
    ids = [row.id for row in rows if row.id]
    if _read_pairs(transaction, pairs, min(times), max(times), ids):
        return False

    _merge_rows(transaction, rows, [], None, arrival)
    return True


def read_stored(transaction: Transaction, keyed: EventColumns, arrival: int) -> list[EventRow]:
    """Return at least the stored rows that share an identity or a time with these events."""
    return list(map(EventRow._make, _read_tuples(transaction, keyed, arrival)))


def _read_tuples(transaction: Transaction, keyed: EventColumns, arrival: int) -> list[Row]:
    """Return what `read_stored` does as plain tuples, which are enough to tell a retry."""
    times = np.where(keyed.time == UNDATED, arrival, keyed.time)
    pairs = packed(keyed.user, keyed.item).tolist()
    ids = [] if keyed.id is None else [id for id in keyed.id.tolist() if id]
    return _read_pairs(transaction, pairs, int(times.min()), int(times.max()), ids)


def rows_of(keyed: EventColumns) -> list[EventRow]:
    """Return each event as a row of its own."""
    return list(map(EventRow._make, _row_tuples(keyed)))


def _read_pairs(
    transaction: Transaction, pairs: list[int], earliest: int, latest: int, ids: list[str]
) -> list[Row]:
    """Return the rows of these `packed` users and items that lie in a period or have an id."""
    query = _STORED_IN_PERIOD_OR_BY_ID if ids else _STORED_IN_PERIOD
    return query.all(transaction.connection, pairs=pairs, earliest=earliest, latest=latest, ids=ids)


def _rows_with_origins(keyed: EventColumns) -> Iterator[EventRow]:
    """Yield each event as a row, which is marked if the event came under an alias."""
    origins = repeat(None) if keyed.origin is None else keyed.origin.tolist()
    for row, origin in zip(rows_of(keyed), origins, strict=False):
        if origin is None:
            yield row
        else:
            yield row.with_parts([part._replace(origin=origin) for part in row.read_parts()])


def _row_tuples(keyed: EventColumns) -> Iterator[Row]:
    """Yield each event's row as a plain tuple, which is quicker to make and compares equal."""
    given = _column_values(keyed)
    return zip(*(given.get(name, repeat(None)) for name in EventRow._fields), strict=False)


def _is_plain(keyed: EventColumns) -> Mask:
    """Mark the events that are stored as they are: alone in their identity, and with no origin."""
    pair_starts = run_starts(keyed.user, keyed.item)
    plain = is_single(pair_starts)

    has_id = np.zeros(len(keyed), np.bool_) if keyed.id is None else keyed.id.astype(np.bool_)
    if not plain.all():
        rows = np.flatnonzero(~plain)
        id_or_time = keyed.time[rows]
        if keyed.id is not None:  # two ids of one hash would only take the slower way
            hashes = np.fromiter(map(hash, keyed.id[rows]), np.int64)
            id_or_time = np.where(has_id[rows], hashes, id_or_time)
        identity = [id_or_time, keyed.type[rows], pair_starts.cumsum()[rows]]
        order = np.lexsort(identity)
        plain[rows[order]] = is_single(run_starts(*(column[order] for column in identity)))

    plain &= ~has_id | (keyed.time != UNDATED)
    if keyed.origin is not None:
        plain &= np.array([origin is None for origin in keyed.origin], np.bool_)
    return plain


def _chunks(keyed: EventColumns, chosen: Mask) -> Iterator[Array]:
    """Yield the positions of the chosen events, a chunk at a time. No pair is split."""
    positions = np.flatnonzero(chosen)
    if len(positions) > CHUNK_SIZE:
        pair_starts = np.flatnonzero(run_starts(keyed.user[positions], keyed.item[positions]))
        chunk_starts = pair_starts[run_starts(pair_starts // CHUNK_SIZE)]
        yield from np.split(positions, chunk_starts[1:])
    elif len(positions):
        yield positions


def _column_values(keyed: EventColumns) -> dict[str, Iterable[Any]]:
    """Return the events' values for each column of the table that they fill."""
    values: dict[str, Iterable[Any]] = {
        "user_key": keyed.user.tolist(),
        "item_key": keyed.item.tolist(),
        "time": keyed.time.tolist(),
        "type_key": keyed.type.tolist(),
        "id": repeat(NO_ID) if keyed.id is None else [id or NO_ID for id in keyed.id.tolist()],
        "weight": keyed.weight.tolist(),
    }
    for name in ("rating", "value"):
        if (numbers := getattr(keyed, name)) is not None:
            values[name] = np.where(np.isnan(numbers), np.array(None), numbers).tolist()
    for name in ("review", "recommendation"):
        if (texts := getattr(keyed, name)) is not None:
            values[name] = texts.tolist()
    return values


def _insert_new(transaction: Transaction, keyed: EventColumns, chosen: Mask) -> int:
    """Insert the chosen events without comparing them, and return how many there were."""
    count = int(chosen.sum())
    if not count:
        return 0

    # One stream of rows lets the database take in a chunk while the next is made ready.
    chunks = (_column_values(keyed.take(positions)) for positions in _chunks(keyed, chosen))
    first_chunk = next(chunks)
    rows = chain.from_iterable(
        zip(*values.values(), repeat(transaction.number), strict=False)
        for values in chain([first_chunk], chunks)
    )
    insert(transaction.connection, events, [*first_chunk, "change"], rows)

    transaction.stamp_users(keyed.user[chosen & (keyed.user < transaction.first_new_user)].tolist())
    transaction.event_count += count
    return count


def _has_stored_pair(keyed: EventColumns, stored: list[EventRow]) -> Mask:
    """Mark the events whose user and item are those of any of the rows."""
    if not stored:
        return np.zeros(len(keyed), np.bool_)
    user_keys = np.array([row.user_key for row in stored])
    item_keys = np.array([row.item_key for row in stored])
    return np.isin(packed(keyed.user, keyed.item), packed(user_keys, item_keys))


def _is_stored(keyed: EventColumns, stored: list[Row]) -> Mask:
    """Mark the events that are stored just so, as rows of their own."""
    rows = set(stored)
    rows.update((*row[:-1], None) for row in stored if row[-1] == UNKNOWN_PARTS)  # `parts` is last.
    return np.fromiter(map(rows.__contains__, _row_tuples(keyed)), np.bool_, len(keyed))


def _merge_rows(
    transaction: Transaction,
    rows: Iterable[EventRow],
    stored: list[EventRow],
    mode: WeightMode | None,
    arrival: int,
) -> Counter[str]:
    """Combine events with the stored rows, and count the identities by what became of them."""
    groups: dict[Row, list[EventRow]] = defaultdict(list)
    for row in rows:
        groups[row.identity].append(row)

    stored_by_identity = {row.identity: row for row in stored}
    added = []
    changed = []
    for identity, given in groups.items():
        old = stored_by_identity.get(identity)
        new = _merged_row(old, given, mode, arrival)
        if old is None:
            added.append(new)
        elif new != old:
            if mode is None and _lowers_a_total(old, new):
                raise _lowering_error(transaction, old, new)
            changed.append((old, new))

    _write(transaction, added, changed, stored)
    unchanged = len(groups) - len(added) - len(changed)
    return Counter(added=len(added), changed=len(changed), present=unchanged)


def _merged_row(
    old: EventRow | None, given: list[EventRow], mode: WeightMode | None, arrival: int
) -> EventRow:
    """Return what is to be stored for one identity."""
    row = given[-1]
    if old is None and len(given) == 1 and row.time != UNDATED:
        return row

    old_parts: list[Part] = old.read_parts() if old else []
    given_parts = [part for one in given for part in one.read_parts()]
    if row.id:
        parts = merge_identified(old_parts, given_parts)
        times = [old.time if old else arrival, *(one.time for one in given if one.time != UNDATED)]
        row = row._replace(time=times[-1])
    elif row.time == UNDATED:
        parts = merge_undated(old_parts, given_parts, mode)
    else:
        parts = merge_dated(old_parts, given_parts, mode)

    if old and parts == old_parts and row.time == old.time:
        return old
    return row.with_parts(parts)


def _write(
    transaction: Transaction,
    added: list[EventRow],
    changed: list[tuple[EventRow, EventRow]],
    stored: list[EventRow],
) -> None:
    """Write the new rows, and the changed ones, which are pairs of the old row and the new."""
    redated = [(old, new) for old, new in changed if old.time != new.time]
    event_rows.delete_rows(transaction, [old for old, _ in redated])
    event_rows.insert_rows(transaction, added + [new for _, new in redated])
    event_rows.replace_rows(transaction, [new for old, new in changed if old.time == new.time])

    written = added + [new for _, new in changed]
    transaction.stamp_users(row.user_key for row in written)

    # Followers get one sum for the rows that differ only by id, so they must read them all again.
    stored_ids = defaultdict(set)
    for row in stored:
        stored_ids[row.feed_key].add(row.id)
    transaction.reload_users(row.user_key for row in written if stored_ids[row.feed_key] - {row.id})


def _lowers_a_total(old: EventRow, new: EventRow) -> bool:
    """Return whether an undated weight would fall, by more than the rounding of a sum."""
    is_total = new.time == UNDATED and not new.id
    return is_total and new.weight < old.weight and not math.isclose(new.weight, old.weight)


def _lowering_error(transaction: Transaction, old: EventRow, new: EventRow) -> ConflictError:
    user = transaction.connection.scalar(sa.select(users.c.id).filter_by(key=old.user_key))
    item = transaction.connection.scalar(sa.select(items.c.id).filter_by(key=old.item_key))
    return ConflictError(
        f"the import would lower stored weights, such as that of user {user!r} and item {item!r} "
        f"from {old.weight:g} to {new.weight:g}. Nothing was stored; pass --add to add the file's "
        "weights to the stored ones, or --replace if they are the new totals"
    )
