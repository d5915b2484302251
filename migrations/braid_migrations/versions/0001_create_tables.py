"""Create the tables, the state row and the built-in event types."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_STRENGTHS = {
    "view": 0.5,
    "click": 1.0,
    "read": 1.5,
    "play": 1.0,
    "like": 2.0,
    "save": 2.0,
    "share": 2.0,
    "cart": 2.0,
    "purchase": 3.0,
    "rating": 1.0,
    "impression": 0.0,
    "dislike": -1.0,
    "return": -1.0,
}


def upgrade() -> None:
    _create_state()
    _create_users_and_items()
    _create_events()
    _create_edges()
    _create_jobs()
    _create_snapshots()


def _create_state() -> None:
    state = op.create_table(
        "state",
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("last_erasure", sa.BigInteger, nullable=False),
        sa.Column("next_user", sa.Integer, nullable=False),
        sa.Column("next_item", sa.Integer, nullable=False),
        sa.Column("event_count", sa.BigInteger, nullable=False),
        sa.Column("erasure_key", sa.LargeBinary, nullable=False),
        sa.Column("admin_key_hash", sa.Text),
    )
    op.execute(state.insert().values((0, 0, 0, 0, 0, secrets.token_bytes(32), None)))
    op.create_table(
        "commits",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("previous", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )


def _create_users_and_items() -> None:
    op.create_table(
        "users",
        sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("id", _ID, unique=True, index=True),
        sa.Column("change", sa.BigInteger, nullable=False, index=True),
        sa.Column("last_reload", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "aliases",
        sa.Column("user_key", sa.Integer, primary_key=True),
        sa.Column("id", _ID, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "erasures",
        sa.Column("digest", _ID, primary_key=True),
        sa.Column("time", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "items",
        sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("id", _ID, nullable=False, unique=True, index=True),
        sa.Column("change", sa.BigInteger, nullable=False, index=True),
        sa.Column("presence", sa.Text, nullable=False),
        sa.Column("arrived", sa.BigInteger, nullable=False),
        sa.Column("published", sa.BigInteger, nullable=False),
        sa.Column("expires", sa.BigInteger),
        sa.Column("hidden", sa.Boolean, nullable=False),
        sa.Column("missing", sa.Boolean, nullable=False),
        sa.Column("title", sa.Text),
        sa.Column("tags", sa.Text, nullable=False),
        sa.Column("attributes", sa.Text, nullable=False),
        sa.Column("text", sa.Text),
    )


def _create_events() -> None:
    types = op.create_table(
        "event_types",
        sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False, unique=True, index=True),
        sa.Column("strength", sa.Double, nullable=False),
    )
    op.execute(types.insert().values([(key, *type) for key, type in enumerate(_STRENGTHS.items())]))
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
        sqlite_with_rowid=False,
    )


def _create_edges() -> None:
    for name in ("links", "trust"):
        op.create_table(
            name,
            sa.Column("source", sa.Integer, primary_key=True),
            sa.Column("target", sa.Integer, primary_key=True, index=True),
            sqlite_with_rowid=False,
        )


def _create_jobs() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("force", sa.Boolean, nullable=False),
        sa.Column("scheduled", sa.Boolean, nullable=False),
        sa.Column("request_digest", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("stage", sa.Text),
        sa.Column("snapshot", sa.Integer),
        sa.Column("error", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("lease", sa.Text),
        sa.Column("heartbeat", sa.BigInteger),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("started", sa.BigInteger),
        sa.Column("finished", sa.BigInteger),
        sqlite_autoincrement=True,
    )
    _unique_where(
        "one_equal_job_waits", "jobs", "request_digest", "status = 'queued' AND started IS NULL"
    )
    _unique_where("one_job_runs_per_model", "jobs", "model", "status = 'running'")


def _create_snapshots() -> None:
    op.create_table(
        "snapshots",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("cut", sa.BigInteger, nullable=False),
        sa.Column("checksum", sa.Text),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("active", sa.Boolean, nullable=False),
        sa.Column("held", sa.Boolean, nullable=False),
        sa.Column("report", sa.JSON, nullable=False),
        sa.Column("resume", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    _unique_where("one_active_snapshot_per_model", "snapshots", "model", "active")
    op.create_table(
        "chunks",
        sa.Column("snapshot", sa.Integer, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if op.get_context().dialect.name == "postgresql":  # vectors do not compress
        op.execute("ALTER TABLE chunks ALTER content SET STORAGE EXTERNAL")


def _unique_where(name: str, table: str, column: str, condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, [column], unique=True, sqlite_where=where, postgresql_where=where)
