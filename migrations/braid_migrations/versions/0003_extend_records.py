"""Add items' vectors, users' attributes, events' ids, values and parts, and aliases' origins."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_EVENT_KEY = ["user_key", "item_key", "time", "type_key", "id"]
_UNKNOWN_PARTS = "'[]'"  # Any stored event may be a sum, of events that were not remembered.


def upgrade() -> None:
    op.add_column("users", sa.Column("attributes", sa.Text))
    op.add_column("users", sa.Column("attribute_origins", sa.Text))
    op.add_column(
        "aliases", sa.Column("is_traced", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("aliases", sa.Column("former_keys", sa.Text, nullable=False, server_default="[]"))
    op.create_index("ix_aliases_id", "aliases", ["id"])
    op.add_column("trust", sa.Column("source_origin", sa.BigInteger))
    op.add_column("trust", sa.Column("target_origin", sa.BigInteger))
    _extend_items()

    if op.get_context().dialect.name == "sqlite":
        _rebuild_events()
    else:
        _alter_events()


def _extend_items() -> None:
    op.add_column("items", sa.Column("vector", sa.LargeBinary))
    op.add_column(
        "items", sa.Column("has_record", sa.Boolean, nullable=False, server_default=sa.false())
    )
    where = sa.text("vector IS NOT NULL")
    op.create_index(
        "items_with_a_vector", "items", ["key"], sqlite_where=where, postgresql_where=where
    )

    # An item had a record if it holds anything that only a record gives, or if no event names it.
    op.execute("""
        UPDATE items SET has_record = TRUE
        WHERE presence = 'present' AND (
            title IS NOT NULL OR text IS NOT NULL OR tags <> '[]' OR attributes <> '{}'
            OR expires IS NOT NULL OR published <> arrived OR (hidden AND NOT missing)
        )
    """)
    op.execute("""
        UPDATE items SET has_record = TRUE
        WHERE key IN (
            SELECT key FROM items WHERE presence = 'present' AND NOT has_record
            EXCEPT SELECT item_key FROM events
        )
    """)


def _rebuild_events() -> None:
    """SQLite cannot change a primary key in place."""
    op.rename_table("events", "old_events")
    op.create_table(
        "events",
        sa.Column("user_key", sa.Integer, primary_key=True),
        sa.Column("item_key", sa.Integer, primary_key=True),
        sa.Column("time", sa.BigInteger, primary_key=True),
        sa.Column("type_key", sa.Integer, primary_key=True),
        sa.Column("rating", sa.Double),
        sa.Column("weight", sa.Double, nullable=False),
        sa.Column("review", sa.Text),
        sa.Column("change", sa.BigInteger, nullable=False),
        sa.Column("id", _ID, primary_key=True),
        sa.Column("value", sa.Double),
        sa.Column("recommendation", sa.Text),
        sa.Column("parts", sa.Text),
        sqlite_with_rowid=False,
    )
    kept = "user_key, item_key, time, type_key, rating, weight, review, change"
    op.execute(
        f"INSERT INTO events ({kept}, id, parts) "
        f"SELECT {kept}, '', {_UNKNOWN_PARTS} FROM old_events"
    )
    op.drop_table("old_events")


def _alter_events() -> None:
    """A default gives the stored rows their value without rewriting them."""
    op.add_column("events", sa.Column("id", _ID, nullable=False, server_default=""))
    op.add_column("events", sa.Column("value", sa.Double))
    op.add_column("events", sa.Column("recommendation", sa.Text))
    op.add_column("events", sa.Column("parts", sa.Text, server_default=sa.text(_UNKNOWN_PARTS)))
    for name in ("id", "parts"):
        op.alter_column("events", name, server_default=None)

    op.drop_constraint("events_pkey", "events")
    op.create_primary_key("events_pkey", "events", _EVENT_KEY)
