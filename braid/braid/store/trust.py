"""Trust between users."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from braid.records import Trust
from braid.store.aliases import find_aliases
from braid.store.edges import Edge, add_edges, remove_edges, remove_edges_of, tally_edges
from braid.store.schema import trust, users
from braid.store.transaction import Tally, Transaction, find_key
from braid.store.users import refused_users

_Origins = tuple[int | None, int | None]  # of an edge's source and of its target

_MARK_ORIGINS = trust.update().where(
    trust.c.source == sa.bindparam("truster"), trust.c.target == sa.bindparam("trusted")
)


def put_trust(transaction: Transaction, records: Sequence[Trust]) -> Tally:
    pairs = [(record.user, record.trusts) for record in records]
    refused = refused_users(transaction, {id for pair in pairs for id in pair})
    accepted = [pair for pair in pairs if refused.isdisjoint(pair)]
    ids = list(dict.fromkeys(id for pair in accepted for id in pair))
    aliases = find_aliases(transaction, ids)
    keys = dict(zip(ids, aliases.user_keys(transaction, ids), strict=True))

    edges: dict[Edge, _Origins] = {}
    for truster, trusted in accepted:
        within_one_person = truster != trusted and keys[truster] == keys[trusted]
        if not within_one_person:
            origins = aliases.origin(truster), aliases.origin(trusted)
            edges.setdefault((keys[truster], keys[trusted]), origins)

    added = _add_trust(transaction, edges)
    tally = tally_edges(len(accepted), len(edges), added)
    return replace(tally, ignored=len(pairs) - len(accepted))


def delete_trust(transaction: Transaction, truster: str, trusted: str) -> int:
    """Remove one user's trust in another, and return whether there was any as 1 or 0."""
    ids = truster, trusted
    own_keys = [find_key(transaction.connection, users, id) for id in ids]
    forwarded = find_aliases(transaction, ids).forwarded
    source, target = (forwarded.get(id, key) for id, key in zip(ids, own_keys, strict=True))
    return remove_edges(transaction, trust, trust.c.source == source, trust.c.target == target)


def move_trust(transaction: Transaction, old_key: int, new_key: int, origin: int) -> None:
    """Put one user in another's place at both ends of trust. Trust between the two is dropped."""
    columns = sa.select(*trust.c["source", "target", "source_origin", "target_origin"])
    outgoing = transaction.connection.execute(columns.filter_by(source=old_key)).all()
    incoming = transaction.connection.execute(columns.filter_by(target=old_key)).all()

    edges: dict[Edge, _Origins] = {}
    for row in outgoing:
        if row.target not in (old_key, new_key):
            edges[new_key, row.target] = row.source_origin or origin, row.target_origin
    for row in incoming:
        if row.source not in (old_key, new_key):
            edges[row.source, new_key] = row.source_origin, row.target_origin or origin

    remove_edges_of(transaction, trust, old_key)
    _add_trust(transaction, edges)


def _add_trust(transaction: Transaction, edges: Mapping[Edge, _Origins]) -> int:
    """Add the edges that are new, with their origins, and return how many those were."""
    added = add_edges(transaction, trust, edges.keys())
    marks = [
        {"truster": edge[0], "trusted": edge[1], "source_origin": source, "target_origin": target}
        for edge, (source, target) in edges.items()
        if (source or target) and edge in added
    ]
    if marks:
        transaction.connection.execute(_MARK_ORIGINS, marks)
    return len(added)
