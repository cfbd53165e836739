"""Makes a database as an earlier release would have."""

from pathlib import Path

from alembic import command
from alembic.config import Config

from arena.store import migrate


def migrate_to(connection, revision):
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(migrate.__file__).parent / "migrations"))
    command.upgrade(config, revision)
