"""Links and trust. Both are ordered pairs of keys that belong to their source."""

from collections.abc import Iterable

import sqlalchemy as sa

from braid.store.dialects import among, insert
from braid.store.schema import links
from braid.store.transaction import Tally, Transaction

Edge = tuple[int, int]


def add_edges(transaction: Transaction, table: sa.Table, edges: Iterable[Edge]) -> Tally:
    given = list(edges)
    distinct = set(given)
    new = distinct - _declared_by(transaction, table, {source for source, _ in distinct})
    insert(transaction.connection, table, sorted(new))
    _stamp(transaction, table, (source for source, _ in new))
    return Tally(len(new), combined=len(given) - len(distinct), present=len(distinct) - len(new))


def replace_edges(
    transaction: Transaction, table: sa.Table, sources: Iterable[int], edges: Iterable[Edge]
) -> set[int]:
    """Make `edges` all that `sources` declare. Returns the sources for which that is a change."""
    wanted = set(edges)
    changed = {source for source, _ in wanted ^ _declared_by(transaction, table, sources)}
    outdated = table.delete().where(among(table.c.source, "keys"))
    transaction.connection.execute(outdated, {"keys": list(changed)})
    insert(transaction.connection, table, sorted(edge for edge in wanted if edge[0] in changed))
    _stamp(transaction, table, changed)
    return changed


def remove_edges(
    transaction: Transaction, table: sa.Table, chosen: sa.ColumnElement[bool]
) -> list[Edge]:
    query = sa.select(table.c.source, table.c.target).where(chosen)
    removed = [(source, target) for source, target in transaction.connection.execute(query)]
    transaction.connection.execute(table.delete().where(chosen))
    _stamp(transaction, table, (source for source, _ in removed))
    return removed


def remove_edges_of(transaction: Transaction, table: sa.Table, key: int) -> list[Edge]:
    """Remove those that have the key at either end."""
    outgoing = remove_edges(transaction, table, table.c.source == key)
    return outgoing + remove_edges(transaction, table, table.c.target == key)


def _declared_by(transaction: Transaction, table: sa.Table, sources: Iterable[int]) -> set[Edge]:
    query = sa.select(table).where(among(table.c.source, "keys"))
    rows = transaction.connection.execute(query, {"keys": list(sources)}).all()
    return {(source, target) for source, target in rows}


def _stamp(transaction: Transaction, table: sa.Table, sources: Iterable[int]) -> None:
    if table is links:
        transaction.stamp_items(sources)
    else:
        transaction.reload_users(sources)
