"""Run by Alembic, inside the locked transaction that `braid_migrations` has opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
