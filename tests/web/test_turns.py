import re

import pytest

from tests.support.server import priced
from tests.support.stand_in import Answer


def sent_to(provider, model):
    return [request.body for request in provider.requests if request.body["model"] == model]


def test_a_new_turn_calls_no_model(arena, provider):
    turn = arena.turn({"id": "kestrel", "name": "Anything"}, "heron", prompt="  Why?  ")

    assert turn["threadTitle"] == "Why?"
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", turn["threadUpdatedAt"])
    assert [
        (response["label"], response["modelId"], response["modelName"]) for response in turn["responses"]
    ] == [
        ("A", "kestrel", "kestrel"),
        ("B", "heron", "heron"),
    ]
    assert provider.requests == []


def test_the_prompt_goes_out_unaltered_and_alone(arena, provider):
    arena.answered_turn("kestrel", prompt="    indented\u2028code\n")

    (request,) = provider.requests
    assert request.body["messages"] == [{"role": "user", "content": "    indented\u2028code\n"}]
    assert request.body["max_tokens"] == 8192


def test_a_long_title_is_cut(arena):
    assert arena.turn("kestrel", prompt="a" * 78 + " bcd")["threadTitle"] == "a" * 78 + "…"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"prompt": " \n"}, "empty"),
        ({"prompt": "a\0b"}, "not plain text"),
        ({"prompt": "a" * 1_000_001}, "longer than"),
        ({"prompt": 7}, "prompt"),
        ({"models": []}, "models"),
        ({"models": [{"id": "kestrel"}] * 5}, "at most 4"),
        ({"models": [{"id": "kestrl"}]}, "Did you mean kestrel"),
        ({"models": [{"id": "kestrel", "effort": "huge"}]}, "effort"),
        ({"models": None}, "at least one model"),
        ({"maxTokens": 0}, "maxTokens"),
        ({"blind": "yes"}, "blind"),
        ({"temperature": 1}, '"temperature" is not a key'),
    ],
)
def test_a_bad_turn_is_refused_with_its_cause(provider, serve, change, cause):
    provider.script("kestrel")
    arena = serve()

    reply = arena.try_turn("kestrel", **change)

    assert (reply.status_code, reply.json()["code"]) == (400, "INVALID_INPUT")
    assert cause in reply.json()["error"]
    assert arena.get("/api/arena/threads").json() == []


def test_a_follow_up_to_an_unknown_thread_is_not_found(arena):
    assert arena.try_turn("kestrel", threadId="nope").status_code == 404


def test_each_seat_sees_only_its_own_history(arena, provider):
    provider.script("tern", Answer(status=400), Answer("Second try."))
    first = arena.answered_turn("kestrel", "heron", "tern", prompt="One", systemPrompt="Be brief.")

    arena.answered_turn(prompt="Two", threadId=first["threadId"])

    def contents(model):
        return [message["content"] for message in sent_to(provider, model)[-1]["messages"]]

    assert contents("kestrel") == ["Be brief.", "One", "Light scatters.", "Two"]
    assert contents("heron") == ["Be brief.", "One", "Short waves bend most.", "Two"]
    assert contents("tern") == ["Be brief.", "Two"]


def test_history_follows_the_seat_when_one_model_sits_twice(arena, provider):
    provider.script("kestrel", Answer(lambda body: f"At {body['reasoning_effort']}."))
    low, high = {"id": "kestrel", "effort": "low"}, {"id": "kestrel", "effort": "high"}
    first = arena.answered_turn(low, high)

    arena.answered_turn(high, "heron", low, threadId=first["threadId"])

    histories = [
        (body["reasoning_effort"], body["messages"][1]["content"])
        for body in sent_to(provider, "kestrel")[2:]
    ]
    assert histories == [("high", "At high."), ("low", "At low.")]
    assert len(sent_to(provider, "heron")[0]["messages"]) == 1


def test_a_refused_turn_is_left_out_of_the_history(arena, provider):
    provider.script("kestrel", Answer("I cannot", finish="content_filter"), Answer("Yes."))
    first = arena.answered_turn("kestrel")

    arena.answered_turn(prompt="Two", threadId=first["threadId"])

    assert provider.requests[-1].body["messages"] == [{"role": "user", "content": "Two"}]


def test_all_contestants_get_the_smallest_output_limit(provider, serve):
    provider.script("big")
    provider.script("small")
    arena = serve(models=[priced("small", max_output_tokens=700)])

    arena.answered_turn("big", "small")
    arena.answered_turn("big", "small", maxTokens=50)

    assert [request.body["max_tokens"] for request in provider.requests] == [700, 700, 50, 50]


def test_the_output_limit_leaves_room_for_the_prompt(provider, serve):
    provider.script("small")
    arena = serve(models=[priced("small", max_context_tokens=4096)])

    arena.answered_turn("small", prompt="word " * 1000)

    assert 1000 < provider.requests[0].body["max_tokens"] < 3096
