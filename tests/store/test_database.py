import asyncio
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, insert, select, text

from arena.errors import SettingsError, StorageError
from arena.settings import load_settings
from arena.store import Database, database_url
from arena.store.migrate import VERSION_TABLE
from arena.store.tables import metadata, prices, users

pytestmark = pytest.mark.anyio


@pytest.fixture
def database(each_engine):
    with closing(Database(database_url(load_settings()))) as opened:
        yield opened


def run(statement):
    return lambda connection: connection.execute(statement)


async def test_the_migrations_make_the_tables_that_the_code_expects(database):
    await database.prepare()

    def differences(connection):
        return compare_metadata(
            MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}), metadata
        )

    assert await database.read(differences) == []


async def test_servers_that_start_together_migrate_once(database):
    others = [Database(database.url) for _ in range(3)]

    await asyncio.gather(*(each.prepare() for each in [database, *others]))

    assert (
        await database.read(lambda connection: connection.scalar(select(func.count()).select_from(users)))
        == 1
    )
    for other in others:
        other.close()


async def test_money_is_summed_exactly(database):
    await database.prepare()
    rows = [
        {"provider": "lab", "model_id": str(at), "input": Decimal("0.1"), "output": Decimal("1e-13")}
        for at in range(3)
    ]
    await database.write(run(insert(prices).values(rows)))

    sums = await database.read(
        lambda db: db.execute(select(func.sum(prices.c.input), func.sum(prices.c.output))).one()
    )

    assert tuple(sums) == (Decimal("0.3"), Decimal("3e-12"))


async def test_another_programs_database_is_refused(database):
    await database.write(run(text("CREATE TABLE invoices (id integer)")))

    with pytest.raises(SettingsError, match="another program"):
        await database.prepare()


async def test_a_database_from_a_newer_release_is_refused(database):
    await database.prepare()
    await database.write(run(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")))

    with pytest.raises(SettingsError, match="newer Arena"):
        await database.prepare()


def foreign_file(name):
    with closing(sqlite3.connect(name)) as connection:
        connection.execute("CREATE TABLE runs (id integer)")
    return Path(name).read_bytes()


async def test_another_programs_file_keeps_every_byte(monkeypatch):
    before = foreign_file("theirs.db")
    monkeypatch.setenv("ARENA_DATABASE_URL", "sqlite:///theirs.db")

    with closing(Database(database_url(load_settings()))) as database, pytest.raises(SettingsError):
        await database.prepare()

    assert await asyncio.to_thread(Path("theirs.db").read_bytes) == before


def test_a_history_path_that_is_claude_arenas_gives_way_to_the_home(monkeypatch, tmp_path, caplog):
    foreign_file("theirs.db")
    monkeypatch.setenv("ARENA_RUNTIME_HISTORY_PATH", "theirs.db")

    assert database_url(load_settings()).database == str(tmp_path / "home" / "arena.db")
    assert "Claude Arena's database" in caplog.text


async def test_a_file_that_is_no_database_gets_a_clear_error(monkeypatch):
    await asyncio.to_thread(Path("notes.db").write_text, "Not a database, but long enough to look at. " * 9)
    monkeypatch.setenv("ARENA_RUNTIME_HISTORY_PATH", "notes.db")

    with (
        closing(Database(database_url(load_settings()))) as database,
        pytest.raises(StorageError, match="not a database"),
    ):
        await database.prepare()


def test_a_bad_url_is_reported_without_its_password():
    with pytest.raises(SettingsError) as refusal:
        database_url(load_settings(environment={"ARENA_DATABASE_URL": "mysql://me:hunter2@127.0.0.1/db"}))

    assert "hunter2" not in refusal.value.message
