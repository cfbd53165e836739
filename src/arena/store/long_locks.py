"""A lock for long work. It ends with the process that holds it, so nobody waits for a dead one."""

import os
import sqlite3
import tempfile
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Connection, DateTime, Engine, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import SQLAlchemyError

from arena.store.columns import new_id
from arena.store.tables import locks

Release = Callable[[], None]

LEASE = timedelta(seconds=20)
_RENEWAL_SECONDS = 2

# By the database's clock, which every machine shares.
_NOW = func.timezone("UTC", func.now(), type_=DateTime)
_STARTED = func.timezone("UTC", func.pg_postmaster_start_time(), type_=DateTime)


def try_lock(engine: Engine, name: str) -> Release | None:
    """None if someone holds it, in this process or another."""
    if engine.dialect.name == "sqlite":
        return _lock_file(Path(f"{engine.url.database}.locks") / f"{zlib.crc32(name.encode()):08x}")
    return _Lease(engine, name).take()


def _lock_file(path: Path) -> Release | None:
    """An empty database, because SQLite knows how to lock a file on every system."""
    path.parent.mkdir(exist_ok=True)
    connection = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        connection.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
        raise
    return connection.close


class _Lease:
    """A row that its holder renews. Unlike a lock on a connection, no restart, pooler or timeout frees it.

    The holder also locks a file, which tells others on the same machine at once whether it is alive.
    """

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self._name, self._holder = engine, name, new_id()
        self._is_ours = (locks.c.name == name) & (locks.c.holder == self._holder)
        self._released = threading.Event()

    def take(self) -> Release | None:
        with self._engine.begin() as connection:
            if not self._claim(connection):
                return None
            self._unlock_file = _lock_file(_file_of(self._holder))
        threading.Thread(target=self._renew, name="arena-lease", daemon=True).start()
        return self._release

    def _claim(self, connection: Connection) -> bool:
        # Nobody could renew while the database was down, so a restart begins every lease again.
        has_lapsed = func.greatest(locks.c.renewed_at, _STARTED, type_=DateTime) < _NOW - LEASE
        held = select(locks.c.holder, has_lapsed).where(locks.c.name == self._name).with_for_update()
        if other := connection.execute(held).first():
            if not _has_ended(*other):
                return False
            connection.execute(delete(locks).where(locks.c.name == self._name))
        ours = insert(locks).values(name=self._name, holder=self._holder, renewed_at=_NOW)
        return connection.execute(ours.on_conflict_do_nothing().returning(locks.c.name)).first() is not None

    def _renew(self) -> None:
        while not self._released.wait(_RENEWAL_SECONDS):
            with suppress(SQLAlchemyError), self._engine.begin() as connection:
                connection.execute(update(locks).where(self._is_ours).values(renewed_at=_NOW))

    def _release(self) -> None:
        self._released.set()
        if self._unlock_file:
            self._unlock_file()
        # If the database is away, the unlocked file stays to say that the row is stale.
        with suppress(SQLAlchemyError):
            with self._engine.begin() as connection:
                connection.execute(delete(locks).where(self._is_ours))
            _file_of(self._holder).unlink(missing_ok=True)


def _file_of(holder: str) -> Path:
    return Path(tempfile.gettempdir()) / f"arena-lock-{holder}"


def _has_ended(holder: str, has_lapsed: bool) -> bool:
    path = _file_of(holder)
    # Another machine's file is not here, and another user's cannot be tried.
    if not os.access(path, os.W_OK):
        return has_lapsed
    unlock = _lock_file(path)
    if unlock:
        unlock()
        with suppress(OSError):
            path.unlink()
    return unlock is not None
