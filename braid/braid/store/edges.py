"""Links and trust. Both are edges: ordered pairs of keys that belong to their source."""

from collections.abc import Iterable, Set

import sqlalchemy as sa

from braid.store.dialects import among, insert
from braid.store.schema import links
from braid.store.transaction import Tally, Transaction

Edge = tuple[int, int]

_ENDS = ("source", "target")


def add_edges(transaction: Transaction, table: sa.Table, edges: Set[Edge]) -> Set[Edge]:
    """Store edges, and return those that were new."""
    new = edges - _declared_by(transaction, table, {source for source, _ in edges})
    insert(transaction.connection, table, _ENDS, sorted(new))
    stamped = edges if transaction.may_repeat_an_import else new
    _stamp(transaction, table, (source for source, _ in stamped))
    return new


def tally_edges(given: int, distinct: int, added: int) -> Tally:
    return Tally(added=added, combined=given - distinct, present=distinct - added)


def replace_edges(
    transaction: Transaction, table: sa.Table, sources: Iterable[int], edges: Set[Edge]
) -> set[int]:
    """Make `edges` all that `sources` declare. Returns the sources for which that is a change."""
    changed = {source for source, _ in edges ^ _declared_by(transaction, table, sources)}

    outdated = table.delete().where(among(table.c.source, "keys"))
    transaction.connection.execute(outdated, {"keys": list(changed)})
    rows = sorted((source, target) for source, target in edges if source in changed)
    insert(transaction.connection, table, _ENDS, rows)

    _stamp(transaction, table, changed)
    return changed


def remove_edges(
    transaction: Transaction, table: sa.Table, *conditions: sa.ColumnElement[bool]
) -> int:
    """Remove the edges that meet all the conditions, and return how many there were."""
    sources = transaction.connection.scalars(sa.select(table.c.source).where(*conditions)).all()
    if sources:
        transaction.connection.execute(table.delete().where(*conditions))
        _stamp(transaction, table, sources)
    return len(sources)


def remove_edges_of(transaction: Transaction, table: sa.Table, key: int) -> None:
    """Remove the edges that have the key at either end."""
    remove_edges(transaction, table, table.c.source == key)
    remove_edges(transaction, table, table.c.target == key)


def _declared_by(transaction: Transaction, table: sa.Table, sources: Iterable[int]) -> set[Edge]:
    query = sa.select(*table.c[_ENDS]).where(among(table.c.source, "keys"))
    rows = transaction.connection.execute(query, {"keys": list(sources)}).all()
    return {(source, target) for source, target in rows}


def _stamp(transaction: Transaction, table: sa.Table, sources: Iterable[int]) -> None:
    if table is links:
        transaction.stamp_items(sources)
    else:
        transaction.reload_users(sources)
