import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from sqlalchemy import create_engine, select

from arena.calls import ledger, limits
from arena.settings import load_settings
from arena.store import database_url, now
from arena.store.tables import calls
from tests.support.client import eventually
from tests.support.server import priced
from tests.support.stand_in import Answer

pytestmark = pytest.mark.usefixtures("each_engine")


def booked():
    engine = create_engine(database_url(load_settings()))
    with engine.connect() as connection:
        rows = connection.execute(
            select(calls.c.cost, calls.c.cost_is_bound)
            .where(calls.c.state != "held")
            .order_by(calls.c.created_at)
        ).all()
    engine.dispose()
    return [tuple(row) for row in rows]


def test_of_ten_racing_calls_the_budget_admits_two(provider, serve):
    provider.script("kestrel", Answer("Hello.", hold=threading.Event()))
    servers = [serve(models=[priced("kestrel")], budget={"daily_usd": 0.05}) for _ in range(2)]
    responses = [servers[0].turn("kestrel", maxTokens=2000)["responses"][0] for _ in range(10)]

    with ThreadPoolExecutor(10) as pool:
        statuses = sorted(pool.map(lambda at: servers[at % 2].start(responses[at]), range(10)))

    assert statuses == [200] * 2 + [402] * 8
    eventually(lambda: len(provider.requests) == 2)
    assert booked() == [(Decimal("0.02"), True)] * 2


@pytest.mark.parametrize(
    ("answer", "cost", "is_bound"),
    [
        (Answer("Hello.", usage=(100, 7)), "0.00007", False),
        (Answer("Hello.", cost="0.000123"), "0.000123", False),
        (Answer("", usage=(100, 7)), "0.00007", False),
        (Answer(status=400), "0", False),
        (Answer(status=503), "0", False),
        (Answer("Hello.", usage=None), "0.01", True),
        (Answer("Hello.", break_off=True), "0.01", True),
        (Answer("On and on. " * 2000), "0.01", True),
    ],
    ids=["usage", "reported", "empty", "refused", "refused thrice", "no usage", "broken", "runaway"],
)
def test_what_a_call_books(provider, serve, answer, cost, is_bound):
    provider.script("kestrel", answer)

    serve(models=[priced("kestrel")]).answered_turn("kestrel", maxTokens=1000)

    assert booked() == [(Decimal(cost), is_bound)]


def test_a_stopped_call_stays_booked_after_its_retry_and_its_thread(provider, serve):
    provider.script("kestrel", Answer("Hello.", hold=threading.Event()), Answer("Hello.", usage=(1, 1)))
    arena = serve(models=[priced("kestrel")])
    turn = arena.turn("kestrel", maxTokens=1000)
    (response,) = turn["responses"]
    arena.start(response)
    eventually(lambda: provider.requests)

    arena.post(f"/api/model-responses/{response['id']}/cancel")
    arena.answer(response)
    arena.delete(f"/api/arena/threads/{turn['threadId']}")

    assert booked() == [(Decimal("0.01"), True), (Decimal("0.00001"), False)]


def test_the_ceiling_can_be_lifted_and_the_daily_budget_cannot(provider, serve):
    provider.script("kestrel")
    arena = serve(models=[priced("kestrel")], router={"max_cost_usd": 0.01}, budget={"daily_usd": 0.03})

    def attempt(**fields):
        return arena.answer(arena.turn("kestrel", **fields)["responses"][0])

    over_ceiling, over_budget = attempt(maxTokens=2000), attempt(maxTokens=4000, allowOverBudget=True)

    assert (over_ceiling.status_code, over_ceiling.json()["code"]) == (402, "OVER_CEILING")
    assert all(fact in over_ceiling.json()["error"] for fact in ("$0.02", "$0.01", "router.max_cost_usd"))
    assert (over_budget.status_code, over_budget.json()["code"]) == (402, "OVER_DAILY_BUDGET")
    assert all(fact in over_budget.json()["error"] for fact in ("$0.04", "$0.03", "budget.daily_usd"))
    assert provider.requests == booked() == []
    assert attempt(maxTokens=2000, allowOverBudget=True).status_code == 200


def test_the_budget_starts_anew_each_utc_day(provider, serve, monkeypatch):
    provider.script("kestrel", Answer("Hello.", usage=(1, 1000)))
    arena = serve(models=[priced("kestrel")], budget={"daily_usd": 0.01})
    arena.answered_turn("kestrel", maxTokens=1000)
    (response,) = arena.turn("kestrel", maxTokens=1000)["responses"]
    assert arena.answer(response).status_code == 402

    for module in (ledger, limits):
        monkeypatch.setattr(module, "now", lambda: now() + timedelta(days=1))

    assert arena.answer(response).status_code == 200


def test_a_model_with_no_price_is_refused_until_it_is_given_one(provider, serve):
    provider.script("kestrel", Answer("Hello.", usage=(10, 5)))
    arena = serve(providers={"lab": {"base_url": provider.url, "free": False}})
    (response,) = arena.turn("kestrel")["responses"]
    refusal = arena.answer(response)
    assert (refusal.status_code, refusal.json()["code"], provider.requests) == (402, "UNKNOWN_PRICE", [])
    assert (
        arena.put(
            "/api/models/price", json={"id": "kestrel", "inputPerMtok": -1, "outputPerMtok": 2}
        ).status_code
        == 400
    )

    arena.put("/api/models/price", json={"id": "kestrel", "inputPerMtok": 0.1, "outputPerMtok": 2})

    assert arena.answer(response).status_code == 200
    assert booked() == [(Decimal("0.000011"), False)]


@pytest.fixture
def uneven(provider, serve):
    """With 1,000 tokens, a call to `cheap` can cost one cent and a call to `dear` four. The budget is six."""
    provider.script("cheap", Answer("Short.", usage=None))
    provider.script("dear", Answer("A much longer answer. " * 20, usage=None))
    return serve(models=[priced("cheap"), priced("dear", output_rate=40)], budget={"daily_usd": 0.06})


def test_a_blind_turn_is_admitted_or_refused_as_a_whole(uneven, provider):
    admitted = uneven.turn("cheap", "dear", blind=True, maxTokens=1000)

    refused = uneven.try_turn("cheap", "dear", blind=True, maxTokens=1000)

    assert refused.status_code == 402
    assert len(uneven.get("/api/arena/threads").json()) == 1
    assert [uneven.answer(response).status_code for response in admitted["responses"]] == [200, 200]
    assert sum(cost for cost, _ in booked()) == Decimal("0.05")


def test_a_hold_that_is_never_used_lapses(uneven, monkeypatch):
    unused = uneven.turn("cheap", "dear", blind=True, maxTokens=1000)
    for module in (ledger, limits):
        monkeypatch.setattr(module, "now", lambda: now() + ledger.HOLD_TIME)

    uneven.answered_turn("dear", maxTokens=1000)

    # Two cents are left: enough for the cheap one, but admitting it would tell which one it is.
    refusals = [uneven.answer(response) for response in unused["responses"]]
    assert [refusal.status_code for refusal in refusals] == [402, 402]
    assert refusals[0].json() == refusals[1].json()
    assert booked() == [(Decimal("0.04"), True)]


def test_an_estimate_is_the_worst_case_and_stores_nothing(uneven):
    body = {"prompt": "Hi", "threadId": None, "models": [{"id": "cheap"}, {"id": "dear"}], "maxTokens": 1000}

    assert uneven.post("/api/arena/estimates", json=body).json() == {
        "atMostUsd": 0.05,
        "maxTokens": 1000,
        "refusal": None,
    }
    too_dear = uneven.post("/api/arena/estimates", json={**body, "maxTokens": 2000}).json()
    assert too_dear["refusal"]["code"] == "OVER_DAILY_BUDGET"
    assert booked() == uneven.get("/api/arena/threads").json() == []


@pytest.mark.parametrize("lineup", [{}, {"models": [{"id": "dear"}]}])
def test_a_follow_ups_estimate_does_not_tell_who_wrote_more(provider, serve, lineup):
    provider.script("cheap", Answer("Short."), Answer("Long. " * 500))
    provider.script("dear", Answer("Long. " * 500), Answer("Short."))
    arena = serve(models=[priced("cheap", 1), priced("dear", 30)])

    def estimate():
        body = {
            "prompt": "More",
            "threadId": arena.answered_turn("cheap", "dear", blind=True)["threadId"],
            "blind": True,
            **lineup,
        }
        return arena.post("/api/arena/estimates", json=body).json()["atMostUsd"]

    assert estimate() == estimate() > 0
