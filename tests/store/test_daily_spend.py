"""The running totals equal the ledger's sums, whoever writes to it."""

import asyncio
import random
import shutil
import threading
from collections import Counter
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from sqlalchemy import delete, insert, select, update

from arena.calls import limits
from arena.core import Contestant
from arena.settings import load_settings
from arena.store import LOCAL_USER, Database, database_url, new_id, now
from arena.store.bulk import insert_rows
from arena.store.contestants import contestant_id
from arena.store.tables import calls, daily_spend
from tests.support.voting import command

pytestmark = pytest.mark.anyio

FIXTURE = Path(__file__).parents[1] / "stored" / "0004"
CHOICES = {
    "day": [date(2026, 1, 1), date(2026, 1, 2), None],
    "user_id": [LOCAL_USER, None],
    "state": ["held", "sent", "completed", "failed"],
    "cost": [Decimal(0), Decimal("1e-12"), Decimal("0.1"), Decimal(7)],
}


@pytest.fixture
async def database(each_engine):
    with closing(Database(database_url(load_settings()))) as opened:
        await opened.prepare()
        yield opened


def call_row(connection, **values):
    contestant = contestant_id(connection, Contestant("lab", "kestrel", None, "Kestrel"))
    fixed = {"source": "v1", "worst_case": Decimal(7), "cost_is_bound": False, "created_at": now()}
    return {"id": new_id(), "contestant_id": contestant, **fixed, **values}


def totals_and_sums(connection):
    totals, sums = Counter(), Counter()
    for row in connection.execute(select(daily_spend)):
        totals[row.day, row.user_id] += row.cost
    for row in connection.execute(select(calls).where(calls.c.day.is_not(None), calls.c.state != "held")):
        sums[row.day, row.user_id or ""] += row.cost
    return totals, sums


def change_at_random(connection, seed):
    rng = random.Random(seed)

    def values():
        return {name: rng.choice(choices) for name, choices in CHOICES.items()}

    insert_rows(connection, calls, [call_row(connection, **values()) for _ in range(rng.randint(1, 3))])
    ids = connection.scalars(select(calls.c.id)).all()
    changed = dict(rng.sample(list(values().items()), rng.randint(1, 4)))
    connection.execute(update(calls).where(calls.c.id == rng.choice(ids)).values(changed))
    if rng.random() < 0.3:
        connection.execute(delete(calls).where(calls.c.id == rng.choice(ids)))
    if rng.random() < 0.2:
        raise InterruptedError


async def test_any_writes_at_once_keep_them_exact(database):
    writes = (database.write(change_at_random, seed) for seed in range(150))

    failures = {type(outcome) for outcome in await asyncio.gather(*writes, return_exceptions=True)}

    assert failures == {type(None), InterruptedError}
    totals, sums = await database.read(totals_and_sums)
    assert totals == sums
    assert len(sums) == 4


@pytest.mark.parametrize("way", ["migrated", "restored twice"])
async def test_they_hold_what_an_older_release_stored(way):
    if way == "migrated":
        await asyncio.to_thread(shutil.copytree, FIXTURE, "home")
    else:
        for _ in range(2):
            command("import", FIXTURE / "backup.jsonl")

    with closing(Database(database_url(load_settings()))) as database:
        await database.prepare()
        totals, sums = await database.read(totals_and_sums)

    assert totals == sums
    assert sums.total() > 0


async def test_on_postgresql_a_long_write_holds_up_no_booking(postgres, monkeypatch):
    monkeypatch.setenv("ARENA_DATABASE_URL", postgres.new_database())
    has_booked, may_end = threading.Event(), threading.Event()

    def book(connection):
        values = {"day": now().date(), "user_id": LOCAL_USER, "state": "sent", "cost": Decimal(1)}
        connection.execute(insert(calls), call_row(connection, **values))

    def book_and_linger(connection):
        book(connection)
        has_booked.set()
        assert may_end.wait(30)

    with closing(Database(database_url(load_settings()))) as database:
        await database.prepare()
        await database.write(book)
        lingering = asyncio.create_task(database.write(book_and_linger))
        await asyncio.to_thread(has_booked.wait, 30)
        await database.write(book)
        may_end.set()
        await lingering

        assert (await database.read(totals_and_sums))[0].total() == 3


async def test_the_budgets_check_reads_no_settled_call():
    def plan(connection):
        query = limits._COMMITTED.compile(connection)
        explained = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}", ("",) * len(query.positiontup))
        return [row.detail for row in explained if " calls " in f"{row.detail} "]

    with closing(Database(database_url(load_settings()))) as database:
        await database.prepare()

        assert all("calls_held" in step for step in await database.read(plan) or [""])
