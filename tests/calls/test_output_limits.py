"""Where no limit was given, every entry point fits it to the ceiling and says so."""

import pytest

from tests.support.server import priced
from tests.support.suites import SuiteApi

MODELS = [priced("kestrel", 15, 75), priced("heron", 1, 5), priced("tern", 1, 2)]


@pytest.fixture
def arena(provider, serve):
    for model in MODELS:
        provider.script(model["name"])
    return serve(models=MODELS)


def limits_sent(provider):
    return {request.body["max_tokens"] for request in provider.requests}


def turn_body(*names, **more):
    return {"prompt": "Hi", "threadId": None, "models": [{"id": name} for name in names], **more}


def test_a_turn(arena, provider):
    estimate = arena.post("/api/arena/estimates", json=turn_body("kestrel", "heron")).json()
    turn = arena.answered_turn("kestrel", "heron", prompt="Hi", blind=True)

    assert estimate["refusal"] is None
    assert limits_sent(provider) == {turn["fittedTokens"]} == {estimate["fittedTokens"]} == {6611}


def test_a_limit_that_was_given_is_refused_and_not_lowered(arena):
    body = turn_body("kestrel", "heron", blind=True, maxTokens=8192)

    assert arena.post("/api/arena/turns", json=body).status_code == 402


@pytest.mark.slow
def test_every_pick_gets_the_limit_of_the_dearest_in_the_pool(arena, provider):
    for _ in range(12):
        turn = arena.answered_turn("kestrel", "heron", "tern", prompt="Hi", pick=2)
        assert turn["fittedTokens"] == 6611
    assert limits_sent(provider) == {6611}

    provider.requests.clear()
    assert arena.answered_turn(prompt="More", threadId=turn["threadId"], blind=True)["fittedTokens"] == 6603
    assert limits_sent(provider) == {6603}


def test_a_suite_keeps_the_limit_of_its_first_run(arena, provider):
    suite = SuiteApi.made(arena)
    quote = arena.post(f"{suite.address}/quote", json={"models": ["kestrel"]}).json()

    suite.run("kestrel")
    suite.run("heron")

    (limit,) = limits_sent(provider)
    assert f"The output limit is {limit:,} tokens, to fit the ceiling of $0.50" in quote["description"]
    assert {request.body["model"] for request in provider.requests} == {"kestrel", "heron"}


@pytest.mark.parametrize("stream", [False, True])
def test_the_endpoint(arena, provider, stream):
    body = {"model": "kestrel", "messages": [{"role": "user", "content": "Hi"}], "stream": stream}

    reply = arena.post("/v1/chat/completions", json=body)

    assert limits_sent(provider) == {int(reply.headers["x-arena-output-limit"])} == {6611}
