import asyncio
import threading

import pytest
from sqlalchemy import insert, make_url, select
from sqlalchemy.exc import IntegrityError

from arena.errors import StorageError
from arena.store import LOCAL_USER, Database, now
from arena.store.tables import users

pytestmark = pytest.mark.anyio


@pytest.fixture
async def sqlite(tmp_path):
    database = Database(make_url(f"sqlite:///{tmp_path}/arena.db"))
    await database.prepare()
    yield database
    database.close()


@pytest.fixture(autouse=True)
def gathers_however_slow_the_machine(monkeypatch):
    monkeypatch.setattr("arena.store.database._LONGEST_GATHERING_SECONDS", 60)


def adding(*names):
    def add(connection):
        for name in names:
            connection.execute(insert(users), {"id": name, "name": name, "created_at": now()})
        return connection.get_transaction()

    return add


def added(connection):
    return set(connection.execute(select(users.c.id)).scalars()) - {LOCAL_USER}


async def queued_together(database, *works):
    all_queued = threading.Event()
    writes = [asyncio.create_task(database.write(each)) for each in (lambda _: all_queued.wait(10), *works)]
    await asyncio.sleep(0)
    all_queued.set()
    return (await asyncio.gather(*writes, return_exceptions=True))[1:]


async def test_queued_writes_share_a_commit_and_a_refused_one_is_undone_alone(sqlite):
    first, refused, last = await queued_together(sqlite, adding("a"), adding("b", "a"), adding("c"))
    assert first is last
    assert isinstance(refused, IntegrityError)
    assert await sqlite.read(added) == {"a", "c"}


async def test_an_outage_acknowledges_none_of_the_writes_that_it_undid(sqlite):
    def fill_the_disk(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        try:
            adding("x" * 100_000)(connection)
        finally:
            connection.exec_driver_sql("PRAGMA max_page_count = 1000000")

    undone, failed, _ = await queued_together(sqlite, adding("a"), fill_the_disk, adding("c"))
    assert isinstance(undone, StorageError)
    assert isinstance(failed, StorageError)
    assert await sqlite.read(added) == {"c"}
