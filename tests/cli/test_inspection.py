"""`models`, `doctor`, `history`, `stats` and completion."""

import re
from pathlib import Path

from tests.support.postgres import free_port
from tests.support.server import priced
from tests.support.terminal import arena, arena_json


def test_models_asks_the_provider_only_when_told_to(provider, configure):
    provider.script("heron\x1b[2J")
    configure(models=[priced("kestrel", 1, 5)])

    (kestrel,) = arena_json("models")["models"]
    assert (kestrel["name"], kestrel["output_cost_per_mtok"], provider.catalog_requests) == ("kestrel", 5, [])
    listed = arena("models", "--live").stdout
    assert "kestrel" in listed
    assert "\x1b" not in listed

    provider.catalog_status = 500
    outage = arena_json("models", "--live")
    assert (outage["models"], list(outage["problems"])) == ([kestrel], ["lab"])


def test_doctor_gives_each_setting_with_its_source_and_no_key(provider, configure, monkeypatch):
    provider.script("kestrel")
    Path(".env").write_text("LAB_KEY=sk-very-secret\nARENA_RUNTIME_TIMEOUT_SECONDS=7\n")
    monkeypatch.setenv("ARENA_BUDGET_DAILY_USD", "3")
    configure(
        providers={"lab": {"base_url": provider.url, "api_key_env": "LAB_KEY"}}, router={"max_cost_usd": 1}
    )

    report = arena_json("doctor")
    found = {setting["name"]: (setting["value"], setting["source"]) for setting in report["settings"]}

    assert found["router.max_cost_usd"] == (1, "settings file")
    assert found["router.allow_downgrade"] == (True, "default")
    assert found["budget.daily_usd"] == (3, "ARENA_BUDGET_DAILY_USD")
    assert found["runtime.timeout_seconds"] == (7, "ARENA_RUNTIME_TIMEOUT_SECONDS in a .env file")
    assert found["key of lab"] == ("set", "LAB_KEY in a .env file")
    assert report["checks"][1]["message"].endswith("lists 1 model")
    assert "secret" not in str(report)
    assert provider.requests == []


def test_doctor_reports_each_failure_without_a_password(provider, configure, monkeypatch):
    provider.catalog_status = 401
    configure()
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/arena?password=hunter2"
    monkeypatch.setenv("ARENA_DATABASE_URL", url)

    done = arena("doctor", code=1)

    assert re.search("database +FAILED.*\nprovider lab +FAILED", done.stdout)
    assert "hunter2" not in done.stdout + done.stderr


def test_history_pages_and_keeps_a_title_on_its_line(provider, serve):
    provider.script("kestrel")
    browser = serve()
    for prompt in ("First", "Two\nlines \x1b[2J [red]"):
        browser.answered_turn("kestrel", prompt=prompt)

    newest = arena("history", "--limit", "1")
    older = arena_json("history", "--limit", "1", "--page", "2")

    assert newest.stdout.endswith("Two lines \ufffd[2J [red]\n")
    assert "--page 2" in newest.stderr
    assert ([call["title"] for call in older["calls"]], older["has_more"]) == (["First"], False)


def test_stats_of_a_new_home_are_zero():
    stats = arena_json("stats", "--days", "7")

    assert (stats["calls"], stats["cost_usd"], stats["by_model"]) == (0, 0, [])


def test_the_shell_completes_a_models_name(configure, monkeypatch):
    configure(models=[priced("kestrel"), priced("heron")])
    monkeypatch.setenv("_ARENA_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "arena battle hi --models ke")
    monkeypatch.setenv("COMP_CWORD", "4")

    assert arena().stdout.split() == ["kestrel"]
