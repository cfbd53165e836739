from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from arena.accounts import count_public_read
from arena.errors import RateLimitError
from arena.store import now
from arena.store.tables import public_reads
from tests.support.client import eventually
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.team import in_database

HELLO = {"model": "kestrel", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1000}


def calls_left(client):
    return client.get("/api/usage/today").json()["callsLeft"]


def refusal(reply):
    assert 0 < int(reply.headers["retry-after"]) <= 86_400
    return reply.status_code, reply.json()["code"]


def test_three_models_use_three_calls_and_a_retry_one_more(each_engine, provider, serve_team):
    provider.script("tern", Answer(status=400), Answer("Now it works."))
    team = serve_team()

    turn = team.ann.answered_turn("kestrel", "heron", "tern")
    assert calls_left(team.ann) == 47
    team.ann.answer(turn["responses"][2])

    assert (calls_left(team.ann), calls_left(team.bob)) == (46, 50)


def test_a_call_past_the_quota_fails_its_response_and_reaches_no_provider(each_engine, provider, serve_team):
    team = serve_team(budget={"user_daily_calls": 1})
    first, second = team.ann.turn("kestrel", "heron")["responses"]
    team.ann.answer(first)

    assert refusal(team.ann.answer(second)) == (429, "RATE_LIMITED")
    assert team.ann.result(second)["errorCode"] == "RATE_LIMITED"
    assert team.ann.answer(first).status_code == 409
    assert len(provider.requests) == 1
    assert team.bob.answered_turn("kestrel")


def test_a_blind_turn_meets_the_quota_as_a_whole(each_engine, serve_team):
    team = serve_team(budget={"user_daily_calls": 2})

    assert refusal(team.ann.try_turn("kestrel", "heron", "tern", blind=True)) == (429, "RATE_LIMITED")
    assert team.ann.get("/api/arena/threads").json() == []


def test_a_hold_uses_no_quota_until_it_is_used(each_engine, provider, serve_team):
    team = serve_team(budget={"user_daily_calls": 7})
    held = [
        response for _ in range(10) for response in team.ann.turn("kestrel", "heron", blind=True)["responses"]
    ]
    assert calls_left(team.ann) == 7

    with ThreadPoolExecutor(20) as pool:
        statuses = sorted(reply.status_code for reply in pool.map(team.ann.answer, held))

    assert statuses == [200] * 7 + [429] * 13
    assert len(provider.requests) == 7


def test_racing_calls_stay_within_a_persons_dollars(each_engine, provider, serve_team):
    provider.script("kestrel", Answer("Dear.", usage=(0, 1000)))
    team = serve_team(models=[priced("kestrel")], budget={"user_daily_usd": 0.03})
    responses = [team.ann.turn("kestrel", maxTokens=1000)["responses"][0] for _ in range(8)]

    with ThreadPoolExecutor(8) as pool:
        refused = [refusal(each) for each in pool.map(team.ann.answer, responses) if not each.is_success]

    assert refused == [(402, "OVER_USER_BUDGET")] * 5
    assert team.ann.get("/api/usage/today").json()["budgetUsd"] == 0.03
    assert team.bob.answered_turn("kestrel", maxTokens=1000)


def test_v1_is_bounded_by_dollars_and_not_by_the_count(provider, serve_team):
    provider.script("kestrel", Answer("Dear.", usage=(0, 1000)))
    team = serve_team(models=[priced("kestrel")], budget={"user_daily_usd": 0.03, "user_daily_calls": 1})

    replies = [team.admin.post("/v1/chat/completions", json=HELLO) for _ in range(4)]

    assert [reply.status_code for reply in replies] == [200, 200, 200, 402]
    assert "retry-after" in replies[-1].headers
    assert calls_left(team.admin) == 1


def test_what_is_left_is_the_same_whichever_hidden_answer_ended(provider, serve_team):
    provider.script("tern", Answer(status=400))
    team = serve_team(models=[priced("kestrel", 0, 30), priced("heron", 0, 1), priced("tern")])
    seen = []

    for at in range(3):
        member = team.join(f"voter {at}")
        turn = member.turn("kestrel", "heron", "tern", blind=True, maxTokens=1000)
        member.answer(turn["responses"][at])
        seen.append(member.get("/api/usage/today").json())

    assert seen == [{"spentUsd": 0.05, "budgetUsd": 2, "isBound": True, "callsLeft": 49}] * 3


def test_without_a_team_the_personal_limits_do_not_apply(serve):
    arena = serve(models=[priced("kestrel")], budget={"user_daily_usd": 0, "user_daily_calls": 0})

    assert arena.answered_turn("kestrel")
    assert "callsLeft" not in arena.get("/api/usage/today").json()
    assert arena.get("/admin").status_code == 404


def test_only_an_admin_lifts_the_ceiling(serve_team):
    team = serve_team(models=[priced("kestrel")], router={"max_cost_usd": 0.001})

    assert team.ann.try_turn("kestrel", allowOverBudget=True).status_code == 403
    assert team.admin.answered_turn("kestrel", allowOverBudget=True)


@pytest.mark.parametrize(
    "setting", [{"free_models_only": True}, {"allowed_models": ["HERON", "lab:t*"]}], ids=["free", "list"]
)
def test_a_server_can_be_limited_to_some_models(provider, serve_team, setting):
    team = serve_team(models=[priced("kestrel")], team=setting)

    refused = team.admin.try_turn("kestrel")

    assert (refused.status_code, "allows" in refused.text) == (400, True)
    assert team.admin.post("/v1/chat/completions", json=HELLO).is_client_error
    assert {model["id"] for model in team.ann.get("/api/models").json()["models"]} == {"heron", "tern"}
    assert not provider.requests


def test_public_reads_are_limited_for_strangers_only(each_engine, serve_team):
    team = serve_team(team={"public_reads_per_minute": 5})
    address = f"/api/arena/threads?id={team.ann.turn('kestrel', shared=True)['threadId']}"

    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(team.stranger.get, [address] * 12))

    assert [refusal(reply) for reply in replies if not reply.is_success] == [(429, "RATE_LIMITED")] * 7
    assert team.stranger.get("/api/arena/threads?id=").status_code == 429
    assert team.bob.get(address).is_success
    assert team.stranger.get("/healthz").is_success


def test_the_window_slides_and_old_reads_are_pruned(team):
    for address in ("2001:db8::1", "192.0.2.1"):
        in_database(count_public_read, address, 1)
    for same in ("2001:db8::2", "::ffff:192.0.2.1"):
        with pytest.raises(RateLimitError):
            in_database(count_public_read, same, 1)
    in_database(lambda db: db.execute(update(public_reads).values(read_at=now() - timedelta(seconds=61))))

    in_database(count_public_read, "192.0.2.1", 1)

    assert in_database(lambda db: db.scalar(select(func.count()).select_from(public_reads))) == 1


@pytest.mark.parametrize(("proxies", "second"), [([], 429), (["192.0.2.0/24"], 429), ("127.0.0.1, ::1", 200)])
def test_a_forwarded_address_counts_only_from_a_trusted_proxy(serve_team, proxies, second):
    stranger = serve_team(team={"public_reads_per_minute": 1, "trusted_proxies": proxies}).stranger

    def read(forwarded):
        return stranger.get("/", headers={"x-forwarded-for": forwarded}).status_code

    assert [read("203.0.113.1"), read("203.0.113.2")] == [200, second]
    assert read("203.0.113.9, 203.0.113.1") == 429  # only what the proxy itself added is believed


def test_a_suite_is_bounded_by_dollars_and_not_by_the_count(provider, serve_team):
    provider.script("kestrel", Answer("Dear.", usage=(0, 1000)))
    admin = serve_team(
        models=[priced("kestrel")], budget={"user_daily_usd": 0.03, "user_daily_calls": 1}
    ).admin
    suite = admin.post("/api/suites", json={"name": "Five", "text": "a\nb\nc\nd\ne"}).json()["suite"]
    address = f"/api/suites/{suite['id']}"

    assert admin.post(f"{address}/run", json={"models": ["kestrel"], "maxTokens": 1000}).is_success
    eventually(lambda: not admin.get(address).json()["isRunning"])

    assert (len(provider.requests), calls_left(admin)) == (3, 1)
    assert admin.patch(f"/api/arena/threads/{suite['id']}", json={"shared": True}).status_code == 404
