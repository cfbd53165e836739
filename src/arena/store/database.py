"""Runs transactions off the event loop."""

import asyncio
import random
import sqlite3
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar, TypeVarTuple

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError

from arena.errors import SettingsError, StorageError
from arena.store import migrate
from arena.store.long_locks import Release, try_lock

Returned = TypeVar("Returned")
Arguments = TypeVarTuple("Arguments")

_READERS = 4
_POSTGRES_WRITERS = 8
_BUSY_SECONDS = 30
# Up to 32 MB of pages, and no file for undoing a single statement.
_WRITER_MEMORY = ("cache_size = -32000", "temp_store = MEMORY")
# Without these, a database host that vanishes holds a thread for minutes or hours.
_POSTGRES_PATIENCE = {"connect_timeout": "10", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
# A serialization failure and a deadlock: PostgreSQL has undone the transaction, and asks for it again.
_TRY_AGAIN = ("40001", "40P01")
_ATTEMPTS = 5

_LONGEST_GATHERING_SECONDS = 0.05


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self.has_one_writer = url.get_backend_name() == "sqlite"
        if self.has_one_writer:
            _create_private_file(Path(str(url.database)))
            # A transaction that reads and then writes must hold the write lock from its start.
            self._writer, self._reader = _sqlite(url, "BEGIN IMMEDIATE"), _sqlite(url, "BEGIN")
            self._writes = ThreadPoolExecutor(1, "arena-write")
            self._submit = SharedCommits(self._writes, partial(_transaction, self._writer)).submit
        else:
            self._writer = _postgres(url)
            # One snapshot for a whole read, as SQLite gives: a reveal must not land between two queries.
            self._reader = self._writer.execution_options(isolation_level="REPEATABLE READ")
            self._writes = ThreadPoolExecutor(_POSTGRES_WRITERS, "arena-write")
            self._submit = lambda work: self._writes.submit(_transact, self._writer, work)
        self._reads = ThreadPoolExecutor(_READERS, "arena-read")

    async def prepare(self) -> None:
        """Creates or migrates the schema."""
        revision = await self.read(migrate.stored_revision)
        if revision == migrate.known_revisions()[-1]:
            return
        if revision is None and self._writer.dialect.name == "sqlite":
            await asyncio.to_thread(_use_write_ahead_log, str(self.url.database))
        await asyncio.to_thread(self._migrate)

    def _migrate(self) -> None:
        if self._writer.dialect.name != "sqlite":
            return _transact(self._writer, _upgrade)
        # A rebuild needs foreign keys off, and SQLite ignores that request inside a transaction.
        engine = _sqlite(self.url, "BEGIN IMMEDIATE", foreign_keys="OFF")
        try:
            return _transact(engine, _upgrade)
        finally:
            engine.dispose()

    async def read(
        self, work: Callable[[Connection, *Arguments], Returned], *arguments: *Arguments
    ) -> Returned:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(
            self._reads, _transact, self._reader, _as_the_caller(work, *arguments)
        )

    async def write(
        self, work: Callable[[Connection, *Arguments], Returned], *arguments: *Arguments
    ) -> Returned:
        """All or nothing. It runs to its end even if the caller is cancelled, and again after a deadlock."""
        done = asyncio.wrap_future(self._submit(_as_the_caller(work, *arguments)))
        return await asyncio.shield(done)

    async def rehearse(
        self, work: Callable[[Connection, *Arguments], Returned], *arguments: *Arguments
    ) -> Returned:
        """Gives what a write would give, and then undoes it."""

        def undone(connection: Connection) -> Returned:
            connection.exec_driver_sql("SAVEPOINT rehearsal")
            found = work(connection, *arguments)
            connection.exec_driver_sql("ROLLBACK TO rehearsal")
            return found

        return await self.write(undone)

    async def try_lock(self, name: str) -> Release | None:
        """For work that outlasts a transaction. None if another holds it."""
        try:
            with outages_explained(self.url):
                return await asyncio.to_thread(try_lock, self._writer, name)
        except (OSError, sqlite3.Error) as error:
            raise StorageError(f"A lock file cannot be written: {error}.") from error

    def close(self) -> None:
        self._writes.shutdown()
        self._reads.shutdown(cancel_futures=True)
        self._reader.dispose()
        self._writer.dispose()


def lock(connection: Connection, name: str) -> None:
    """Makes write transactions that name the same thing take turns. On SQLite all of them already do."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that takes an ON CONFLICT clause."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _as_the_caller(
    work: Callable[[Connection, *Arguments], Returned], *arguments: *Arguments
) -> Callable[[Connection], Returned]:
    """In its thread the work still knows which request it serves."""
    context = copy_context()
    return lambda connection: context.run(lambda: work(connection, *arguments))


def _upgrade(connection: Connection) -> None:
    lock(connection, "migration")
    migrate.upgrade(connection)


@contextmanager
def _transaction(engine: Engine) -> Iterator[Connection]:
    with outages_explained(engine.url), engine.begin() as connection:
        # Not in a listener for "begin": an engine that has one consults its listeners at every statement.
        if begin := engine.get_execution_options().get("begin_with"):
            connection.exec_driver_sql(begin)
        yield connection


def _transact(engine: Engine, work: Callable[[Connection], Returned]) -> Returned:
    attempt = 1
    while True:
        try:
            with _transaction(engine) as connection:
                return work(connection)
        except StorageError as error:
            state = getattr(getattr(error.__cause__, "orig", None), "sqlstate", None)
            if state not in _TRY_AGAIN or attempt == _ATTEMPTS:
                raise
        time.sleep(random.uniform(0, 0.02 * attempt))
        attempt += 1


def _create_private_file(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise SettingsError(f"The database {path} cannot be created: {error.strerror}.") from None


def _use_write_ahead_log(path: str) -> None:
    # SQLite does not wait for the lock that this switch needs, and processes may start together.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        connection = sqlite3.connect(path)
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise StorageError(f"The database {path} cannot be used: {error}") from error
            time.sleep(0.05)
        finally:
            connection.close()


def _sqlite(url: URL, begin: str, foreign_keys: str = "ON") -> Engine:
    engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, hide_parameters=True)
    engine.update_execution_options(begin_with=begin)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None
        # SQLite's own lower() knows only ASCII, and searches are typed in every script.
        connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)
        # With NORMAL a power cut can undo a commit: a vote that was acknowledged, or money that was spent.
        safety = (f"foreign_keys = {foreign_keys}", "synchronous = FULL", "secure_delete = ON")
        for pragma in (*safety, *(_WRITER_MEMORY if begin == "BEGIN IMMEDIATE" else ())):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(url: URL) -> Engine:
    url = url.update_query_dict(_POSTGRES_PATIENCE | dict(url.query))
    try:
        return create_engine(
            url,
            pool_size=_READERS + _POSTGRES_WRITERS,
            pool_pre_ping=True,
            hide_parameters=True,
            # A prepared statement belongs to a session, and a pooler gives each transaction any session.
            connect_args={"prepare_threshold": None},
        )
    except ImportError:
        raise SettingsError('PostgreSQL needs the postgres extra: pip install ".[postgres]"') from None


class SharedCommits:
    """A write that raises is undone alone. No write's result is given out before the commit."""

    def __init__(self, thread: Executor, begin: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._thread = thread
        self._begin = begin
        self._waiting: deque[tuple[Callable[[Connection], Any], Future[Any]]] = deque()

    def submit(self, work: Callable[[Connection], Returned]) -> Future[Returned]:
        future: Future[Returned] = Future()
        self._waiting.append((work, future))
        self._thread.submit(self._commit_waiting)
        return future

    def _commit_waiting(self) -> None:
        if not self._waiting:
            return
        work, first = self._waiting.popleft()
        taken: list[Future[Any]] = [first]
        try:
            with self._begin() as connection:
                deadline = monotonic() + _LONGEST_GATHERING_SECONDS
                # If the first fails there is nothing to keep, so it needs no savepoint.
                outcomes: list[tuple[Any, Exception | None]] = [(work(connection), None)]
                while self._waiting and monotonic() < deadline:
                    work, future = self._waiting.popleft()
                    taken.append(future)
                    outcomes.append(_attempt(connection, work))
        except BaseException as error:  # noqa: BLE001 - handed to those who wait
            for future in taken:
                future.set_exception(error)
            return
        for future, (result, failure) in zip(taken, outcomes, strict=True):
            if failure is None:
                future.set_result(result)
            else:
                future.set_exception(failure)


def _attempt(connection: Connection, work: Callable[[Connection], Any]) -> tuple[Any, Exception | None]:
    outcome: tuple[Any, Exception | None]
    connection.exec_driver_sql("SAVEPOINT work")
    try:
        outcome = work(connection), None
    except Exception as error:
        if is_outage(error):
            raise  # SQLite may have undone the whole transaction
        connection.exec_driver_sql("ROLLBACK TO work")
        outcome = None, error
    connection.exec_driver_sql("RELEASE work")
    return outcome


def is_outage(error: Exception) -> bool:
    return isinstance(error, DBAPIError) and not isinstance(error, IntegrityError | ProgrammingError)


@contextmanager
def outages_explained(url: URL) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        if "invalid connection option" in str(error.orig):
            raise SettingsError(f"The database URL has an {str(error.orig).strip()}. Take it out.") from None
        if not is_outage(error):
            raise
        cause = str(error.orig).partition("\n")[0]
        raise StorageError(f"The database {url.database} cannot be used: {cause}") from error
