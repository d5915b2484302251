"""Let a database hold erasures that another database hashed under its own key."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("state", sa.Column("other_erasure_keys", sa.Text))
    op.add_column("erasures", sa.Column("key", sa.LargeBinary))
    op.execute("UPDATE erasures SET key = (SELECT erasure_key FROM state)")
