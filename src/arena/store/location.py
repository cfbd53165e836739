"""Which database the settings mean."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from arena.errors import SettingsError
from arena.settings import Settings
from arena.store.migrate import VERSION_TABLE

logger = logging.getLogger(__name__)

_CLAUDE_ARENA_PATH = Path("~/.claude-arena/arena.db")
_PRISMA_OPTIONS = (
    *("schema", "pgbouncer", "connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size"),
)


def database_url(settings: Settings) -> URL:
    if settings.database_url:
        return _parse(settings.database_url)
    path, named = _database_file(settings), settings.runtime.history_path
    if named and named.expanduser() != path:
        logger.warning(
            "%s is Claude Arena's database, or another program's. Arena uses %s.", named.expanduser(), path
        )
    return URL.create("sqlite", database=str(path.absolute()))


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _without_prisma_options(url.set(drivername="postgresql+psycopg"))
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise SettingsError("The database URL must look like sqlite:///arena.db or postgresql://user@host/name.")


def _without_prisma_options(url: URL) -> URL:
    """Hosts hand out URLs that are written for Prisma, whose options PostgreSQL's driver refuses."""
    if url.query.get("schema", "public") != "public":
        raise SettingsError(
            "Arena does not read schema= in the database URL. Take it out, and choose the schema in "
            "PostgreSQL: ALTER ROLE user SET search_path = schema"
        )
    return url.difference_update_query(_PRISMA_OPTIONS)


def _database_file(settings: Settings) -> Path:
    """Where no URL names another database."""
    named = settings.runtime.history_path and settings.runtime.history_path.expanduser()
    return named if named and not _is_another_programs(named) else settings.home / "arena.db"


def _is_another_programs(path: Path) -> bool:
    if not path.exists():
        # Claude Arena would find Arena's tables there when it next ran.
        return path == _CLAUDE_ARENA_PATH.expanduser()
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error:
        return False  # opening it for use reports the cause
    return bool(names) and VERSION_TABLE not in names
