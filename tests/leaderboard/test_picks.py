from collections import Counter
from itertools import combinations

import pytest

from arena.leaderboard import picks
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.voting import command, duels, vote_file

POOL = ("heron", "kestrel", "tern")


def estimate(arena, *models, **fields):
    body = {"prompt": "Why?", "threadId": None, "models": [{"id": model} for model in models], **fields}
    return arena.post("/api/arena/estimates", json=body).json()


def picked(arena, turn):
    arena.reveal(turn)
    return frozenset(response["modelId"] for response in arena.thread(turn)["rounds"][-1]["responses"])


def test_who_was_picked_is_secret_until_the_reveal(arena):
    turn = arena.answered_turn(*POOL, pick=2)

    assert [sorted(response) for response in turn["responses"]] == [["id", "label"]] * 2
    assert not any(model in str(turn) + str(arena.thread(turn)) for model in POOL)
    follow_up = {"prompt": "And?", "threadId": turn["threadId"]}
    assert arena.post("/api/arena/estimates", json=follow_up).json()["atMostUsd"] is None
    assert len(picked(arena, turn) & set(POOL)) == 2


@pytest.mark.slow
def test_the_two_that_may_be_best_are_picked_most(arena):
    rows = [*duels("heron", "kestrel", 9, 0, 9), *duels("heron", "tern", 30), *duels("kestrel", "tern", 30)]
    command("import", vote_file(rows))

    picks = Counter(picked(arena, arena.turn(*POOL, pick=2, maxTokens=10)) for _ in range(50))

    assert picks[frozenset({"heron", "kestrel"})] >= 30  # 43 are expected, and 17 by chance


def test_the_estimate_is_that_of_the_dearest_possible_pick(provider, serve):
    limits = {"dear": (90, 300), "long": (40, 8000), "mid": (20, 4000), "cheap": (1, 8000)}
    arena = serve(
        models=[priced(name, 2, rate, max_output_tokens=most) for name, (rate, most) in limits.items()]
    )

    for count in (2, 3, 4):
        every_pick = [
            estimate(arena, *combination, blind=True)["atMostUsd"]
            for combination in combinations(limits, count)
        ]

        shown = estimate(arena, *limits, pick=count)

        assert shown["atMostUsd"] == max(every_pick)
        assert shown["maxTokens"] == (300 if count == 4 else None)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"budget": {"daily_usd": 0.3}}, "OVER_DAILY_BUDGET"),
        ({"router": {"max_cost_usd": 0.02}}, "OVER_CEILING"),
    ],
)
def test_a_refusal_is_the_same_whoever_would_be_picked(serve, settings, code):
    arena = serve(models=[priced("heron", 0, 50), priced("kestrel", 0, 1), priced("tern", 0, 1)], **settings)

    replies = [arena.try_turn(*POOL, pick=2) for _ in range(12)]

    assert {(reply.status_code, reply.text) for reply in replies} == {(402, replies[0].text)}
    assert replies[0].json()["code"] == code
    assert estimate(arena, *POOL, pick=2)["refusal"] == replies[0].json()


@pytest.mark.parametrize(("limit", "code"), [(9000, "OVER_DAILY_BUDGET"), (90_000, "OVER_CEILING")])
def test_a_refused_follow_up_gives_no_figure_while_the_pick_is_hidden(serve, limit, code):
    arena = serve(models=[priced(name, 0, 20) for name in POOL], budget={"daily_usd": 0.1})
    turn = arena.turn(*POOL, pick=2, maxTokens=10)
    follow_up = {"prompt": "And?", "threadId": turn["threadId"], "blind": True, "maxTokens": limit}

    refusal = arena.try_turn(**follow_up).json()

    assert refusal["code"] == code
    assert "$" not in refusal["error"]
    assert arena.post("/api/arena/estimates", json=follow_up).json()["refusal"] == refusal
    arena.reveal(turn)
    assert "could cost $" in arena.try_turn(**follow_up).json()["error"]


def test_a_refused_retry_gives_no_figure_while_the_pick_is_hidden(provider, serve):
    for name in POOL:
        provider.script(name, Answer("Half", break_off=True))
    arena = serve(models=[priced(name) for name in POOL], budget={"daily_usd": 0.025})
    response = arena.answered_turn(*POOL, pick=2, maxTokens=1000)["responses"][0]

    retry = arena.answer(response)

    assert retry.status_code == 402
    assert "$" not in retry.text + arena.result(response)["error"]


@pytest.mark.parametrize("pair", list(combinations(POOL, 2)), ids="+".join)
def test_sums_and_refusals_are_those_of_the_dearest_pick_whoever_was_picked(
    each_engine, provider, serve, monkeypatch, pair
):
    rates = {"heron": 200, "kestrel": 50, "tern": 0}
    for name in POOL:
        provider.script(name, Answer(status=400))
    monkeypatch.setattr(
        picks, "pick", lambda _, pool, *__: [key for key, each in pool.items() if each.model_id in pair]
    )
    arena = serve(
        models=[priced(name, 0, rate) for name, rate in rates.items()],
        runtime={"max_output_tokens": 1000},
        budget={"daily_usd": 0.8},
    )

    def sums():
        return {arena.get("/api/usage/today").json()["spentUsd"], command("stats", "--json")["cost_usd"]}

    turn = arena.answered_turn(*POOL, pick=2)
    assert sums() == {0.25}
    follow_up = {"threadId": turn["threadId"], "blind": True}
    second = arena.answered_turn(**follow_up)
    assert sums() == {0.5}
    assert arena.answer(second["responses"][0]).status_code == 200
    assert sums() == {0.7}
    assert arena.try_turn(**follow_up).status_code == 402
    assert arena.try_turn(**follow_up, maxTokens=401).status_code == 402
    assert arena.try_turn(**follow_up, maxTokens=400).status_code == 201
    assert sums() == {0.8}


def test_a_pool_holds_a_hundred(serve):
    pool = [f"model-{number}" for number in range(100)]
    arena = serve(models=[priced(name) for name in pool])

    assert len(picked(arena, arena.turn(*pool, pick=4))) == 4
    assert arena.try_turn(*pool, "model-0", pick=4).status_code == 400


@pytest.mark.parametrize(
    ("models", "fields", "cause"),
    [
        (POOL, {"pick": 2, "blind": False}, "always blind"),
        (POOL, {"pick": 1}, "pick"),
        (POOL, {"pick": 5}, "pick"),
        (POOL, {"pick": 4}, "the pool has 3"),
        (("heron", "lab:heron"), {"pick": 2}, "the pool has 1"),
        ((), {"pick": 2}, "needs `models`"),
    ],
)
def test_a_bad_pick_is_refused_with_its_cause(arena, models, fields, cause):
    reply = arena.try_turn(*models, **fields)

    assert reply.status_code == 400
    assert cause in reply.json()["error"]
    assert arena.get("/api/arena/threads").json() == []
