"""The tables, the same on SQLite and PostgreSQL. docs/database.md explains them.

There are no foreign keys: checking them would cost an import more than the rest of its work.
A `change` column holds the number of the write that last touched the row.
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _primary(name: str, kind: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _edges(name: str, *columns: sa.Column[Any]) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        _primary("source"),
        _primary("target"),
        *columns,
        sa.Index(f"ix_{name}_target", "target"),
        sqlite_with_rowid=False,
    )


def _index_where(name: str, column: str, condition: str, unique: bool = False) -> sa.Index:
    where = sa.text(condition)
    return sa.Index(name, column, unique=unique, sqlite_where=where, postgresql_where=where)


def _unique_where(name: str, column: str, condition: str) -> sa.Index:
    return _index_where(name, column, condition, unique=True)


state = sa.Table(
    "state",
    metadata,
    _required("number", sa.BigInteger),
    _required("last_erasure", sa.BigInteger),  # its change number
    _required("next_user", sa.Integer),
    _required("next_item", sa.Integer),
    _required("event_count", sa.BigInteger),
    _required("erasure_key", sa.LargeBinary),
    sa.Column("admin_key_hash", sa.Text),
    sa.Column("other_erasure_keys", sa.Text),  # of erasures from other databases: hex, with spaces
    sa.Column("secret", sa.LargeBinary),  # random; tokens and the ids of lists are signed with it
    _required("last_placement_change", sa.BigInteger, server_default="0"),  # its change number
    _required("last_inheritance", sa.BigInteger, server_default="0"),  # of a variant, by a merge
    _required("pending_import", sa.BigInteger, server_default="0"),  # the change that accepted it
    _required("last_import", sa.BigInteger, server_default="0"),  # the change that ended it
)

commits = sa.Table(
    "commits",
    metadata,
    _primary("number", sa.BigInteger),
    _required("previous", sa.BigInteger),
    sqlite_with_rowid=False,
)

users = sa.Table(
    "users",
    metadata,
    _primary("key"),
    sa.Column("id", _ID, unique=True, index=True),  # null once erased, merged or purged
    _required("change", sa.BigInteger, index=True),
    _required("last_reload", sa.BigInteger),  # the last write that removed events or changed trust
    sa.Column("attributes", sa.Text),  # JSON; null if there are none
    sa.Column("attribute_origins", sa.Text),  # JSON: the origins of those that came under aliases
)

aliases = sa.Table(  # the ids that were merged into each user
    "aliases",
    metadata,
    _primary("user_key"),
    _primary("id", _ID),
    _required("is_traced", sa.Boolean, server_default=sa.false()),  # its records have its origin
    _required(
        "former_keys", sa.Text, server_default="[]"
    ),  # JSON: its users whom merges moved here
    sa.Index("ix_aliases_id", "id"),
    sqlite_with_rowid=False,
)

items = sa.Table(
    "items",
    metadata,
    _primary("key"),
    _required("id", _ID, unique=True, index=True),
    _required("change", sa.BigInteger, index=True),
    _required("presence", sa.Text),
    _required("arrived", sa.BigInteger),
    _required("published", sa.BigInteger),
    sa.Column("expires", sa.BigInteger),
    _required("hidden", sa.Boolean),
    _required("missing", sa.Boolean),  # hidden only because a catalogue file lacked it
    sa.Column("title", sa.Text),
    _required("tags", sa.Text),  # JSON
    _required("attributes", sa.Text),  # JSON
    sa.Column("text", sa.Text),
    sa.Column("vector", sa.LargeBinary),  # little-endian float32
    _required("has_record", sa.Boolean, server_default=sa.false()),
    _index_where("items_with_a_vector", "key", "vector IS NOT NULL"),
)

event_types = sa.Table(
    "event_types",
    metadata,
    _primary("key"),
    _required("name", sa.Text, unique=True, index=True),
    _required("strength", sa.Double),
)

events = sa.Table(
    "events",
    metadata,
    _primary("user_key"),
    _primary("item_key"),
    _primary("time", sa.BigInteger),
    _primary("type_key"),
    sa.Column("rating", sa.Double),
    _required("weight", sa.Double),
    sa.Column("review", sa.Text),
    _required("change", sa.BigInteger),
    _primary("id", _ID),  # the sender's own; empty if the event has none
    sa.Column("value", sa.Double),
    sa.Column("recommendation", sa.Text),
    sa.Column("parts", sa.Text),  # JSON: the events that this row sums; see event_parts.py
    _index_where("credited_events", "user_key", "recommendation IS NOT NULL"),
    sqlite_with_rowid=False,
)

links = _edges("links")
trust = _edges(
    "trust",
    sa.Column("source_origin", sa.BigInteger),  # null unless that end was named by an alias
    sa.Column("target_origin", sa.BigInteger),
)

erasures = sa.Table(
    "erasures",
    metadata,
    _primary("digest", _ID),
    _required("time", sa.BigInteger),
    sa.Column("key", sa.LargeBinary),  # the one that the id was hashed under
    sqlite_with_rowid=False,
)

placements = sa.Table(
    "placements",
    metadata,
    _primary("name", _ID),
    _required("body", sa.Text),  # JSON, as it was given
    _required("started", sa.BigInteger),  # the write that last changed its variants
)

list_counts = sa.Table(
    "list_counts",
    metadata,
    _primary("placement", _ID),  # empty for lists without one, as is `variant`
    _primary("variant", _ID),
    _primary("day"),
    _required("lists", sa.BigInteger),
    _required("users", sa.BigInteger),
    sqlite_with_rowid=False,
)

viewers = sa.Table(  # who got each placement's lists
    "viewers",
    metadata,
    _primary("user_id", _ID),
    _primary("placement", _ID),
    _primary("variant", _ID),
    _required("last_day", sa.Integer),
    sqlite_with_rowid=False,
)

exposures = sa.Table(  # when each user entered a running experiment
    "exposures",
    metadata,
    _primary("user_id", _ID),
    _primary("placement", _ID),
    _required("variant", _ID),
    _required("time", sa.BigInteger),
    sa.Column("origin", sa.BigInteger),  # null unless the variant was inherited from an alias
    _required("change", sa.BigInteger),
    _index_where("inherited_exposures", "change", "origin IS NOT NULL"),
    sqlite_with_rowid=False,
)

imports = sa.Table(  # the large ones that are under way
    "imports",
    metadata,
    _primary("id", sa.BigInteger),
    _required("status", sa.Text),  # checking, accepted or finished
    sa.Column("fingerprint", sa.Text),  # of its records, if storing them twice would count twice
    _required("heartbeat", sa.BigInteger),
    _required("block", sa.Integer),
    _required("position", sa.Integer),
    _required("tally", sa.Text),  # JSON
)

import_blocks = sa.Table(  # the journal: what imports have yet to store
    "import_blocks",
    metadata,
    _primary("import_id", sa.BigInteger),
    _primary("block"),
    _required("content", sa.LargeBinary),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _required("model", sa.Text),
    _required("settings", sa.JSON),
    _required("force", sa.Boolean),
    _required("scheduled", sa.Boolean),
    _required("request_digest", sa.Text),  # of the four above
    _required("status", sa.Text),
    _required("progress", sa.Double),
    sa.Column("stage", sa.Text),
    sa.Column("snapshot", sa.Integer),
    sa.Column("error", sa.Text),
    _required("attempts", sa.Integer),
    sa.Column("lease", sa.Text),
    sa.Column("heartbeat", sa.BigInteger),
    _required("created", sa.BigInteger),
    sa.Column("started", sa.BigInteger),
    sa.Column("finished", sa.BigInteger),
    _required("activation", sa.Integer, server_default="0"),  # the latest when it was asked for
    _unique_where("one_equal_job_waits", "request_digest", "status = 'queued' AND started IS NULL"),
    _unique_where("one_job_runs_per_model", "model", "status = 'running'"),
    sqlite_autoincrement=True,
)

snapshots = sa.Table(
    "snapshots",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _required("model", sa.Text),
    _required("change_number", sa.BigInteger),  # when its training read the records
    sa.Column("checksum", sa.Text),  # null until the last chunk is in
    _required("size", sa.BigInteger),
    _required("created", sa.BigInteger),
    _required("active", sa.Boolean),
    _required("held", sa.Boolean),
    _required("report", sa.JSON),
    _required("resume", sa.JSON),  # what the next training of the model may reuse
    _required("rejected", sa.Boolean, server_default=sa.false()),
    _required("activation", sa.Integer, server_default="0"),  # counts its model's activations
    _unique_where("one_active_snapshot_per_model", "model", "active"),
    sqlite_autoincrement=True,
)

chunks = sa.Table(
    "chunks",
    metadata,
    _primary("snapshot"),
    _primary("position"),
    _required("content", sa.LargeBinary),
)

TABLES_TO_SCRUB = (users, aliases, events, trust, viewers, exposures, import_blocks)
"""Their pages may hold an erased user's data."""
