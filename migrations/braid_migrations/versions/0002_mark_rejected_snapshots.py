"""Mark the snapshots that the quality gate rejected, and number each model's activations."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.alter_column("snapshots", "cut", new_column_name="change_number")
    op.add_column(
        "snapshots", sa.Column("rejected", sa.Boolean, nullable=False, server_default=sa.false())
    )
    for table in ("snapshots", "jobs"):
        op.add_column(
            table, sa.Column("activation", sa.Integer, nullable=False, server_default="0")
        )

    # Only the gate makes a job fail after it has stored a snapshot.
    op.execute(
        "UPDATE snapshots SET rejected = TRUE "
        "WHERE NOT active AND id IN (SELECT snapshot FROM jobs WHERE status = 'failed')"
    )
