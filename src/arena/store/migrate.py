"""Brings a database to the present schema, and refuses one that is not Arena's to change."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from arena.errors import SettingsError, StorageError

VERSION_TABLE = "arena_version"

_ORPHANS = text("PRAGMA foreign_key_check")
_TABLES_OF_EXTENSIONS = text(
    "SELECT relname FROM pg_class JOIN pg_depend ON objid = pg_class.oid "
    "WHERE classid = 'pg_class'::regclass AND deptype = 'e'"
)
_SCRIPTS = Path(__file__).parent / "migrations"


def known_revisions() -> list[str]:
    """Read from the file names, because importing Alembic takes half a second."""
    return sorted(path.name[:4] for path in (_SCRIPTS / "versions").glob("[0-9]*.py"))


def stored_revision(connection: Connection) -> str | None:
    """None for an empty database."""
    place = connection.engine.url.database
    names = set(inspect(connection).get_table_names())
    if connection.dialect.name == "postgresql":
        names -= set(connection.execute(_TABLES_OF_EXTENSIONS).scalars())  # such as PostGIS's
    if not names:
        return None
    if VERSION_TABLE not in names:
        raise SettingsError(
            f"The database {place} holds another program's tables, so Arena leaves it alone. "
            "Name an empty one with ARENA_DATABASE_URL."
        )
    revision: str = connection.execute(text(f"SELECT version_num FROM {VERSION_TABLE}")).scalar_one()
    if revision not in known_revisions():
        raise SettingsError(f"The database {place} was written by a newer Arena. Upgrade Arena to open it.")
    return revision


def upgrade(connection: Connection) -> None:
    """Runs in the caller's transaction, so a migration that is killed leaves nothing half done."""
    from alembic import command
    from alembic.config import Config

    revision = stored_revision(connection)
    if revision == known_revisions()[-1]:
        return  # another process was first
    if revision and connection.dialect.name == "sqlite":
        _back_up(str(connection.engine.url.database), revision)
    if connection.dialect.name == "postgresql":
        # A table with deferred triggers waiting cannot be altered, and one step's backfill leaves some.
        connection.execute(text("SET CONSTRAINTS ALL IMMEDIATE"))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    command.upgrade(config, "head")
    if connection.dialect.name == "sqlite" and (orphan := connection.execute(_ORPHANS).first()):
        raise StorageError(
            f"The database {connection.engine.url.database} is not migrated, because a row of {orphan.table} "
            f"refers to a row of {orphan.parent} that is missing. It is unchanged."
        )


def _back_up(path: str, revision: str) -> None:
    """The copy gets its name once it is whole, and is as private as the database."""
    backup, unfinished = Path(f"{path}.{revision}.bak"), Path(f"{path}.{revision}.tmp")
    try:
        unfinished.unlink(missing_ok=True)
        unfinished.touch(mode=0o600)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(unfinished)) as copy:
            source.backup(copy)
        unfinished.replace(backup)
    except (sqlite3.Error, OSError) as error:
        unfinished.unlink(missing_ok=True)
        raise StorageError(
            f"The database {path} is not migrated, because its backup cannot be written: {error}"
        ) from error
