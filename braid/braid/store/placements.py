"""Storing placements, and reading them for followers."""

from collections.abc import Mapping

import sqlalchemy as sa

from braid.errors import InvalidError, NotFoundError
from braid.lists.placements import MAX_PLACEMENTS, Placement, Placements, StoredPlacement
from braid.records import check_declared
from braid.store.dialects import replace
from braid.store.event_types import read_types
from braid.store.exposures import note_placement_change
from braid.store.schema import exposures, placements, state
from braid.store.transaction import Transaction

_COLUMNS = ("name", "body", "started")
_INHERITED = sa.select(*exposures.c["placement", "user_id", "variant"]).where(
    exposures.c.origin.is_not(None), exposures.c.change > sa.bindparam("since")
)


def read_placements(connection: sa.Connection) -> dict[str, StoredPlacement]:
    """Return every placement, in the order of their names."""
    rows = connection.execute(sa.select(*placements.c[_COLUMNS]).order_by(placements.c.name))
    return {
        name: StoredPlacement(name, Placement.model_validate_json(body), started)
        for name, body, started in rows.all()
    }


def follow_placements(connection: sa.Connection, known: Placements | None) -> Placements:
    """Return the placements and inherited variants, reading only what is not known."""
    latest = connection.execute(sa.select(state)).one()
    if known is None or latest.last_placement_change > known.number:
        known = Placements(latest.secret, read_placements(connection))

    # The mapping is shared with the known placements, since copying it would cost each sign-in.
    for placement, user, variant in connection.execute(_INHERITED, {"since": known.number}).all():
        known.inherited[placement, user] = variant
    return Placements(known.secret, known.by_name, known.inherited, latest.number)


def put_placements(transaction: Transaction, given: Mapping[str, Placement]) -> int:
    """Add or replace placements, and return how many differ from the stored ones.

    An experiment starts afresh when its variants change, since its users could not be compared.
    """
    connection = transaction.connection
    stored = {row.name: row for row in connection.execute(sa.select(placements)).all()}
    if len(stored.keys() | given.keys()) > MAX_PLACEMENTS:
        raise InvalidError(f"name: there can be at most {MAX_PLACEMENTS:,} placements")

    declared = read_types(connection)
    for placement in given.values():
        for field, names in placement.event_types().items():
            check_declared(names, declared, field)

    rows = []
    for name, placement in given.items():
        old = stored.get(name)
        body = placement.text
        if old and old.body == body:
            continue

        if old and _have_same_variants(placement, Placement.model_validate_json(old.body)):
            rows.append((name, body, old.started))
        else:
            rows.append((name, body, transaction.number))
            connection.execute(exposures.delete().filter_by(placement=name))

    if rows:
        replace(connection, placements, _COLUMNS, rows)
        note_placement_change(transaction)
    return len(rows)


def _have_same_variants(first: Placement, second: Placement) -> bool:
    return list(first.variants.items()) == list(second.variants.items())


def delete_placement(transaction: Transaction, name: str) -> None:
    """Remove a placement and end its experiment. Its statistics stay."""
    if not transaction.connection.execute(placements.delete().filter_by(name=name)).rowcount:
        raise NotFoundError(f"name: there is no placement {name!r}")
    transaction.connection.execute(exposures.delete().filter_by(placement=name))
    note_placement_change(transaction)
