"""Alembic's entry point. `arena.store.migrate` passes the connection."""

from alembic import context

from arena.store.migrate import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"], version_table=VERSION_TABLE, transactional_ddl=True
)
context.run_migrations()
