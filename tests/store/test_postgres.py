"""What a real PostgreSQL does to its clients: deadlocks, restarts, poolers, timeouts and hosts' habits."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import text

from arena.errors import SettingsError
from arena.settings import load_settings
from arena.store import Database, database_url, lock, long_locks
from tests.support.client import eventually
from tests.support.server import priced
from tests.support.suites import SuiteApi, prompts_file, script_birds
from tests.support.terminal import running
from tests.support.voting import command

pytestmark = pytest.mark.anyio


@pytest.fixture
def url(postgres, monkeypatch):
    url = postgres.new_database()
    monkeypatch.setenv("ARENA_DATABASE_URL", url)
    return url


def opened():
    return closing(Database(database_url(load_settings())))


@pytest.fixture
async def database(url):
    with opened() as database:
        await database.prepare()
        yield database


@pytest.fixture
def from_another_machine(monkeypatch, tmp_path):
    """From here on, no holder's lock file can be seen."""
    return lambda: monkeypatch.setattr(long_locks, "_file_of", lambda holder: tmp_path / holder)


async def test_a_deadlock_is_tried_again(database):
    both_hold_one, attempts = threading.Barrier(2), []

    def take(connection, first, second):
        attempts.append(first)
        lock(connection, first)
        if attempts.count(first) == 1:
            both_hold_one.wait(30)
        lock(connection, second)
        return first

    assert await asyncio.gather(database.write(take, "a", "b"), database.write(take, "b", "a")) == ["a", "b"]
    assert len(attempts) == 3


async def test_a_lock_outlasts_a_restart_and_an_outage_longer_than_its_lease(
    postgres, url, database, from_another_machine, monkeypatch
):
    monkeypatch.setattr(long_locks, "_RENEWAL_SECONDS", 600)
    release = await database.try_lock("run")
    postgres.execute(url, "UPDATE locks SET renewed_at = renewed_at - interval '1 hour'")
    with postgres.restarting():
        pass

    assert await database.try_lock("run") is None
    from_another_machine()
    assert await database.try_lock("run") is None
    release()
    (await database.try_lock("run"))()


async def test_a_lock_is_renewed_and_one_that_is_not_lapses(url, database, from_another_machine, monkeypatch):
    def renewed_at(connection):
        return connection.scalar(text("SELECT renewed_at FROM locks"))

    monkeypatch.setattr(long_locks, "_RENEWAL_SECONDS", 0.01)
    release, first = await database.try_lock("run"), await database.read(renewed_at)
    async with asyncio.timeout(30):
        while await database.read(renewed_at) == first:
            pass
    from_another_machine()
    monkeypatch.setattr(long_locks, "LEASE", timedelta(seconds=-5))

    release_second = await database.try_lock("run")
    release()

    assert await database.try_lock("run") is None
    release_second()


async def test_locks_hold_no_connection_for_a_timeout_to_end(database):
    releases = [await database.try_lock(f"run {number}") for number in range(40)]
    idle = text(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND state = 'idle in transaction' AND query NOT LIKE 'UPDATE locks%' AND query != 'BEGIN'"
    )

    assert await database.read(lambda connection: connection.scalar(idle)) == 0
    for release in releases:
        release()


def test_a_command_that_loses_the_database_says_so(postgres, url, provider, configure):
    hold = threading.Event()
    script_birds(provider, hold=hold)
    configure()
    command("suite", "add", "Birds", prompts_file(4))
    with running("suite", "run", "Birds", "--models", "kestrel", "heron", "--yes") as process:
        eventually(lambda: len(provider.requests) == 4, 60)
        with postgres.restarting():
            hold.set()
            told = process.stderr.read()

    assert process.wait() == 1
    assert "cannot be used" in told
    assert "The same command carries on" in told
    assert "Traceback" not in told


def test_everything_works_through_pgbouncer(postgres, url, provider, serve, monkeypatch):
    script_birds(provider)
    body = {"model": "kestrel", "messages": [{"role": "user", "content": "Hello"}]}
    with postgres.pooled(url) as pooled, ThreadPoolExecutor(6) as clients:
        monkeypatch.setenv("ARENA_DATABASE_URL", f"{pooled}?pgbouncer=true&schema=public&connection_limit=1")
        arena = serve(models=[priced("kestrel")])

        replies = clients.map(lambda _: arena.post("/v1/chat/completions", json=body), range(60))

        assert {reply.status_code for reply in replies} == {200}
        # More runs than the pooler has connections.
        suites = [SuiteApi.made(arena, name=f"Birds {number}") for number in range(4)]
        assert {suite.start("kestrel", "heron").status_code for suite in suites} == {202}
        assert all("6 of 6 calls done" in suite.ending() for suite in suites)
        imported = arena.post("/api/import", content="model_a,model_b,winner\nx,y,tie\n")
        assert imported.json()["imported"] == 1


async def test_an_extensions_table_is_not_another_programs(postgres, url):
    postgres.execute(url, "CREATE TABLE spatial_ref_sys (srid integer)")
    postgres.execute(url, "ALTER EXTENSION plpgsql ADD TABLE spatial_ref_sys")

    with opened() as database:
        await database.prepare()

        assert await database.read(lambda connection: connection.scalar(text("SELECT count(*) FROM users")))


@pytest.mark.parametrize(("option", "cause"), [("schema=mine", "search_path"), ("colour=red", '"colour"')])
async def test_an_option_that_cannot_be_followed_is_named(url, monkeypatch, option, cause):
    monkeypatch.setenv("ARENA_DATABASE_URL", f"{url}?{option}")

    with pytest.raises(SettingsError, match=cause), opened() as database:
        await database.prepare()
