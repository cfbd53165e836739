"""An older SQLite file is copied before it is changed, and a newer one is left alone."""

import asyncio
import signal
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import NullPool, create_engine

from arena.settings import load_settings
from arena.store import Database, database_url, migrate
from tests.support.faults import database_path, killed_after, linux_only, run, stored
from tests.support.schema import migrate_to

pytestmark = linux_only

*OLDER, LATEST = migrate.known_revisions()
REVISION = "SELECT version_num FROM arena_version"


def with_database(work):
    with closing(Database(database_url(load_settings()))) as database:
        return asyncio.run(work(database))


def make_database(revision):
    database_path().parent.mkdir()
    with create_engine(database_url(load_settings()), poolclass=NullPool).begin() as connection:
        migrate_to(connection, revision)
    stored("PRAGMA journal_mode = WAL")
    stored("INSERT INTO prices VALUES ('lab', 'kestrel', 1, 2)")
    return dump(database_path())


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def copies():
    return sorted(database_path().parent.glob("arena.db.*"))


@pytest.mark.parametrize("revision", OLDER)
def test_a_private_copy_is_made_first(revision):
    before = make_database(revision)

    with_database(Database.prepare)

    (copy,) = copies()
    assert (copy.name, copy.stat().st_mode & 0o777) == (f"arena.db.{revision}.bak", 0o600)
    assert dump(copy) == before
    assert stored(REVISION) == [LATEST]
    assert stored("SELECT model_id FROM prices") == ["kestrel"]


def test_a_new_or_current_file_is_not_copied():
    with_database(Database.prepare)
    with_database(Database.prepare)

    assert copies() == []


def test_a_kill_in_the_last_migration_undoes_them_all():
    before = make_database(OLDER[0])

    result = run("stats", command=killed_after("UPDATE arena_version", len(OLDER)))

    assert result.returncode == -signal.SIGKILL
    assert dump(database_path()) == before
    with_database(Database.prepare)
    assert stored(REVISION) == [LATEST]
    assert [dump(copy) for copy in copies()] == [before]


@pytest.mark.usefixtures("each_engine")
def test_a_kill_in_the_first_migration_leaves_an_empty_database():
    assert run("stats", command=killed_after("CREATE TABLE", 5)).returncode == -signal.SIGKILL

    assert with_database(lambda database: database.read(migrate.stored_revision)) is None


def test_without_room_for_the_copy_nothing_is_migrated():
    before = make_database(OLDER[0])

    result = run("stats", file_bytes=64_000)

    assert result.returncode == 1
    assert "backup cannot be written" in result.stderr
    assert (dump(database_path()), copies()) == (before, [])


def test_a_newer_file_is_refused_and_keeps_every_byte():
    make_database(LATEST)
    stored("UPDATE arena_version SET version_num = '9999'")
    before = database_path().read_bytes()

    result = run("stats")

    assert result.returncode == 2
    assert "newer Arena" in result.stderr
    assert (database_path().read_bytes(), copies()) == (before, [])


def test_each_commit_is_synced_to_the_disk():
    def setting(connection):
        return connection.exec_driver_sql("PRAGMA synchronous").scalar()

    assert with_database(lambda database: database.write(setting)) == 2  # FULL
