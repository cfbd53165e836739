"""Claude Arena's command lines and settings file, against a stand-in for Anthropic."""

import json
import re

import pytest

from tests.support.server import ARENA, started
from tests.support.shared import shared_path
from tests.support.stand_in import Answer
from tests.support.terminal import arena, arena_json

HAIKU, SONNET, OPUS = "claude-haiku-4-5", "claude-sonnet-5", "claude-opus-4-8"
HARD = "Prove that the square root of 2 is irrational."


@pytest.fixture
def sample(provider, monkeypatch, tmp_path):
    for model in (HAIKU, SONNET, OPUS):
        provider.script(model, Answer(f"From {model}.", usage=(100, 200)))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-secret-key")
    monkeypatch.setenv("ARENA_RUNTIME_BASE_URL", provider.url.removesuffix("/v1"))
    return "--config", str(shared_path("samples/router-config.json"))


@pytest.mark.parametrize(("prompt", "model"), [("hello", HAIKU), (HARD, SONNET)])
def test_run_does_what_route_said(sample, provider, prompt, model):
    routed = json.loads(arena(*sample, "route", prompt, "--pretty").stdout)
    assert provider.catalog_requests == []
    assert arena(*sample, "run", prompt).stdout == f"From {model}.\n"

    (request,) = provider.requests
    (candidate,) = (
        candidate for candidate in routed["candidates"] if candidate["model"] == routed["decision"]["model"]
    )
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", "sk-ant-secret-key")
    assert (request.body["model"], request.body["max_tokens"]) == (
        candidate["model"],
        candidate["max_tokens"],
    )
    assert candidate["worst_case_usd"] <= 0.04


def test_the_other_command_lines(sample, provider, tmp_path):
    assert re.search(rf"{SONNET} +anthropic +sonnet +\$3 +\$15 +500,000", arena(*sample, "models").stdout)
    assert provider.catalog_requests == []

    arena(*sample, "run", "-", "--model", OPUS, "--max-tokens", "300", "--no-store", stdin="Why?\n")
    assert provider.requests[0].body["messages"] == [{"role": "user", "content": "Why?\n"}]

    fought = arena(*sample, "battle", HARD, "--models", SONNET, OPUS).stdout
    assert fought == f"## {SONNET}\n\nFrom {SONNET}.\n\n## {OPUS}\n\nFrom {OPUS}.\n\n"
    too_long = ("battle", "Hi", "--models", SONNET, OPUS, "--max-tokens", "4000")
    assert "above the ceiling of $0.04" in arena(*sample, *too_long, code=3).stderr
    arena(*sample, *too_long, "--allow-over-budget", "--no-store")
    assert [request.body["max_tokens"] for request in provider.requests] == [300, 1327, 1327, 4000, 4000]

    assert len(arena(*sample, "history", "--limit", "3").stdout.splitlines()) == 4
    assert "Total: 5 calls, $0.023." in arena(*sample, "stats").stdout
    assert arena_json(*sample, "stats")["cost_usd"] == 0.0231
    with started([*ARENA, *sample, "serve", "--port", "0"]) as server:
        assert [thread["title"] for thread in server.get("/api/arena/threads").json()] == [HARD]
    assert not (tmp_path / ".claude-arena").exists()


def test_with_only_a_key_a_battle_takes_the_two_strongest(sample):
    assert [response["model"] for response in arena_json("battle", HARD)["responses"]] == [OPUS, SONNET]
