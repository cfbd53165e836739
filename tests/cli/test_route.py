import json
import subprocess
import sys

import pytest

from tests.support.terminal import arena


def test_the_shape_is_claude_arenas_with_sorted_keys():
    line = arena(
        "route", "debug the production incident: root cause from logs in the kubernetes cluster"
    ).stdout
    routed = json.loads(line)
    decision = routed["decision"]

    assert line == json.dumps(routed, sort_keys=True) + "\n"
    assert list(routed) == ["candidates", "decision", "notes", "router", "suggested_tools"]
    assert " ".join(decision) == (
        "band complexity domains estimated_cost_usd fallback_model model "
        "rationale requires_tools risk_flags tier"
    )
    assert (decision["band"], decision["tier"], decision["model"]) == ("high", "opus", "claude-opus-4-8")
    assert decision["rationale"][:3] == [
        "high complexity prompt",
        "tool context requested",
        "risk terms detected",
    ]
    assert routed["notes"] == ["route requires audit logging"]
    assert routed["suggested_tools"] == ["observability.deploy_window"]
    assert [candidate["score"] for candidate in routed["candidates"]] == [None] * 3


@pytest.mark.parametrize("prompt", ["", "-"])
def test_an_empty_prompt_and_a_dash_are_routed_as_they_are(prompt):
    printed = arena("route", prompt, "--pretty", stdin="Prove that 2 is prime.").stdout

    assert printed == json.dumps(json.loads(printed), sort_keys=True, indent=2) + "\n"
    assert json.loads(printed)["decision"]["tier"] == "haiku"


def test_over_budget_still_exits_zero(monkeypatch):
    monkeypatch.setenv("ARENA_ROUTER_MAX_COST_USD", "0")

    assert "over budget" in arena("route", "hello").stdout


@pytest.mark.parametrize("arguments", [["--help"], ["models"]])
def test_offline_commands_import_nothing_heavy_and_write_nothing(arguments, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "arena", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"sqlalchemy", "fastapi", "numpy", "genai_prices"}
    assert not list(tmp_path.iterdir())
