"""OpenRouter's hosts keep no prompt, unless the model is free or the settings allow it."""

import pytest

from arena.providers.wire.formats import wire_of
from arena.settings import Provider
from tests.support import terminal
from tests.support.requests import asking
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.suites import SuiteApi
from tests.support.voting import duels, vote_file

NO_HOST = "No endpoints found matching your data policy (Paid model training)."
SETTING = "runtime.allow_data_collection"


@pytest.fixture
def sections(provider, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-lab-4f9a81c7d2e6b3")
    for model, rate in {"kestrel": "0.000001", "tern": "0.000002", "heron:free": "0", "cloaked": "0"}.items():
        provider.script(model, pricing={"prompt": rate, "completion": rate})
    return {"providers": {"lab": {"kind": "openrouter", "base_url": provider.url, "api_key_env": "LAB_KEY"}}}


def rules(provider):
    return {
        each.body["model"]: each.body.get("provider", {}).get("data_collection") for each in provider.requests
    }


@pytest.mark.parametrize(("allowed", "rule"), [(False, "deny"), (True, None)])
def test_only_free_models_and_the_setting_lift_the_rule(provider, serve, sections, allowed, rule):
    arena = serve(**sections, models=[priced("tern", 0, 0)], runtime={"allow_data_collection": allowed})

    arena.answered_turn("kestrel", "tern", "heron:free", "cloaked")

    assert rules(provider) == {"kestrel": rule, "tern": rule, "heron:free": None, "cloaked": None}
    listed = arena.get("/api/models").json()["models"]
    assert {model["id"] for model in listed if model["mayTrain"]} == {"heron:free", "cloaked"}


@pytest.mark.parametrize("kind", ["openai", "openai-responses", "anthropic"])
def test_the_rule_goes_to_openrouter_under_any_kind_and_to_nobody_else(kind):
    def body(address):
        provider = Provider("lab", kind, address)
        return wire_of(provider).body_for(provider, asking())

    assert body("https://openrouter.ai/api/v1")["provider"] == {"data_collection": "deny"}
    assert "provider" not in body("https://llm.example/v1")


@pytest.mark.parametrize("is_team", [False, True])
def test_with_no_host_left_the_error_names_the_setting(provider, serve, serve_team, sections, is_team):
    for model, rate in {"tern": "0.000001", "heron:free": "0"}.items():
        provider.script(
            model, Answer(status=404, error=NO_HOST), pricing={"prompt": rate, "completion": rate}
        )
    arena = serve_team(**sections).admin if is_team else serve(**sections)

    paid, free = map(arena.result, arena.answered_turn("tern", "heron:free")["responses"])
    served = arena.post(
        "/v1/chat/completions", json={"model": "tern", "messages": [{"role": "user", "content": "Hi"}]}
    )

    assert [SETTING in text for text in (paid["error"], served.text, free["error"])] == [True, True, False]
    assert arena.get("/api/usage/today").json()["spentUsd"] == 0


def test_the_terminal_and_a_quote_say_that_free_hosts_may_train(serve, sections):
    suite = SuiteApi.made(serve(**sections))
    notice = "The free hosts of heron:free may keep your prompts and train on them."

    assert notice in terminal.arena("run", "Hi", "--model", "heron:free").stderr
    assert "train" not in terminal.arena("run", "Hi", "--model", "kestrel").stderr
    assert (
        notice
        in terminal.arena("suite", "run", suite.id, "--models", "kestrel", "heron:free", "--dry-run").stderr
    )
    listed = terminal.arena("models", "--live").stdout.splitlines()
    assert {line.split()[0] for line in listed if "may train" in line} == {"heron:free", "cloaked"}


@pytest.mark.parametrize("allowed", [False, True])
def test_the_router_chooses_no_free_host_unasked(configure, sections, allowed):
    configure(**sections, runtime={"allow_data_collection": allowed})
    terminal.arena(
        "import", str(vote_file(duels("heron:free", "kestrel", 60) + duels("kestrel", "tern", 60)))
    )

    assert ("heron:free" in terminal.arena("route", "Hi").stdout) == allowed
