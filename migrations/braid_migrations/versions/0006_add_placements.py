"""Add placements, what is counted of their lists, and the secret that tokens and ids rest on."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("state", sa.Column("secret", sa.LargeBinary))
    state = sa.table("state", sa.column("secret", sa.LargeBinary))
    op.execute(state.update().values(secret=secrets.token_bytes(32)))
    for name in ("last_placement_change", "last_inheritance"):
        op.add_column("state", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))

    op.create_table(
        "placements",
        sa.Column("name", _ID, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("started", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "list_counts",
        sa.Column("placement", _ID, primary_key=True),
        sa.Column("variant", _ID, primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("lists", sa.BigInteger, nullable=False),
        sa.Column("users", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "viewers",
        sa.Column("user_id", _ID, primary_key=True),
        sa.Column("placement", _ID, primary_key=True),
        sa.Column("variant", _ID, primary_key=True),
        sa.Column("last_day", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "exposures",
        sa.Column("user_id", _ID, primary_key=True),
        sa.Column("placement", _ID, primary_key=True),
        sa.Column("variant", _ID, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("origin", sa.BigInteger),
        sa.Column("change", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    _create_partial_index("inherited_exposures", "exposures", "change", "origin IS NOT NULL")
    _create_partial_index("credited_events", "events", "user_key", "recommendation IS NOT NULL")


def _create_partial_index(name: str, table: str, column: str, condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, [column], sqlite_where=where, postgresql_where=where)
