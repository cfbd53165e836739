import threading
from datetime import timedelta
from decimal import Decimal

import pytest
from sqlalchemy import create_engine, update

from arena.settings import load_settings
from arena.store import LOCAL_USER, database_url, now
from arena.store.tables import calls
from arena.usage import Spend, call_history, spending
from tests.support.client import eventually
from tests.support.server import priced
from tests.support.stand_in import Answer


@pytest.fixture
def arena(each_engine, provider, serve):
    """Kestrel costs $0.001 of at worst one cent, and heron $0.004 of two."""
    provider.script("kestrel", Answer("Light scatters.", usage=(7, 100)))
    provider.script("heron", Answer("Waves bend.", usage=(9, 200)))
    return serve(models=[priced("kestrel"), priced("heron", 0, 20)], runtime={"max_output_tokens": 1000})


@pytest.fixture
def ledger(arena):
    """Runs a query in a transaction of its own."""
    engine = create_engine(database_url(load_settings()))

    def run(work, *arguments):
        with engine.begin() as connection:
            return work(connection, *arguments)

    yield run
    engine.dispose()


def change_calls(connection, values):
    connection.execute(update(calls).values(values))


def today(arena):
    spent = arena.get("/api/usage/today").json()
    assert spent["budgetUsd"] == 10
    return spent["spentUsd"], spent["isBound"]


def test_spend_is_summed_by_day_and_by_model(arena, ledger):
    yesterday = now().date() - timedelta(1)
    arena.answered_turn("kestrel", "heron")
    ledger(change_calls, {"day": yesterday})
    arena.answered_turn("kestrel")

    spent = ledger(spending)

    assert spent.by_day == {yesterday: Spend(2, Decimal("0.005")), now().date(): Spend(1, Decimal("0.001"))}
    assert [(each.contestant.model_id, each.spend, each.input_tokens) for each in spent.by_model] == [
        ("heron", Spend(1, Decimal("0.004")), 9),
        ("kestrel", Spend(2, Decimal("0.002")), 14),
    ]
    assert today(arena) == (0.001, False)
    assert ledger(spending, LOCAL_USER, now().date()).total.calls == 1
    assert ledger(spending, "someone else").total == Spend()
    assert ledger(call_history, 10, 1, "someone else").calls == []


def test_a_hidden_sum_stands_still_until_the_reveal(arena, provider, ledger):
    hold = threading.Event()
    provider.script("heron", Answer("Waves bend.", usage=(9, 200), hold=hold))
    turn = arena.turn("kestrel", "heron", blind=True)
    assert ledger(spending).hidden == Spend(0, Decimal("0.03"), True)

    def ended():
        return sum(arena.result(response)["status"] == "completed" for response in turn["responses"])

    for response in turn["responses"]:
        arena.start(response)
    eventually(lambda: ended() == 1)
    assert ledger(spending).hidden == Spend(2, Decimal("0.03"), True)
    assert today(arena) == (0.03, True)

    hold.set()
    eventually(lambda: ended() == 2)
    assert ledger(spending).hidden == ledger(spending).total == Spend(2, Decimal("0.03"), True)
    assert ledger(spending).by_model == ledger(call_history, 10).calls == []
    assert today(arena) == (0.03, True)
    page = arena.get("/usage").text
    assert "Hidden until the reveal" in page
    assert "kestrel" not in page
    assert "heron" not in page

    arena.reveal(turn)
    assert ledger(spending).hidden is None
    assert len(ledger(call_history, 10).calls) == 2
    assert today(arena) == (0.005, False)


@pytest.mark.parametrize("broken", ["kestrel", "heron"])
def test_a_hidden_sum_does_not_tell_whose_answer_broke_off_or_was_retried(arena, provider, ledger, broken):
    provider.script(broken, Answer("Half", break_off=True), Answer("Whole."))
    turn = arena.answered_turn("kestrel", "heron", blind=True)
    assert ledger(spending).hidden == Spend(2, Decimal("0.03"), True)

    arena.answer(
        next(response for response in turn["responses"] if arena.result(response)["status"] == "failed")
    )

    assert ledger(spending).hidden == Spend(3, Decimal("0.05"), True)


def test_a_lapsed_hold_counts_for_nothing(arena, ledger):
    arena.reveal(arena.turn("kestrel", "heron", blind=True))
    assert ledger(spending).total == Spend(0, Decimal("0.03"), True)
    assert ledger(call_history, 10).calls == []

    ledger(change_calls, {"held_until": now()})

    assert ledger(spending).by_day == {}
    assert today(arena) == (0, False)


def test_what_another_program_paid_is_not_spend(arena, ledger):
    arena.answered_turn("kestrel")

    ledger(change_calls, {"day": None})

    assert (ledger(spending).total, ledger(spending).by_model) == (Spend(), [])
    assert "No calls yet" in arena.get("/usage").text


def test_the_page_shows_bounds_and_titles_as_text_and_pages_the_calls(arena, provider):
    provider.script("heron", Answer("Waves", break_off=True))
    arena.answered_turn("heron", prompt="<script>alert(1)</script>")
    for _ in range(7):
        arena.answered_turn(*["kestrel"] * 4)

    newest, older = arena.get("/usage").text, arena.get("/usage?page=2&days=7").text

    assert "at most $0.048" in newest
    assert (newest.count('href="/?thread='), older.count('href="/?thread=')) == (25, 4)
    assert "Older calls" in newest
    assert "Older calls" not in older
    assert "&lt;script&gt;alert(1)" in older
    assert arena.get("/usage?page=0").status_code == 400
