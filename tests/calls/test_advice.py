"""A refusal offers only what its reader can do, and names the place where a setting really is."""

from pathlib import Path

import pytest

from arena.settings import load_settings
from arena.settings.advice import change_setting
from tests.support.server import priced
from tests.support.suites import SuiteApi
from tests.support.terminal import arena as in_a_terminal

FROM_A_PAGE = {"sec-fetch-site": "same-origin"}
DEAR = {"models": [priced("kestrel")], "router": {"max_cost_usd": 0.01}}


@pytest.fixture(autouse=True)
def lab(provider):
    provider.script("kestrel")


def refusal(client):
    reply = client.try_turn("kestrel", "kestrel", maxTokens=2000, blind=True)
    assert reply.status_code == 402, reply.text
    return reply.json()["error"]


def test_each_place_gets_its_own_words(serve, tmp_path):
    arena, in_the_file = serve(**DEAR), f"raise router.max_cost_usd in {tmp_path / 'config.json'}"
    body = {"model": "kestrel", "max_tokens": 2000, "messages": [{"role": "user", "content": "Hi"}]}

    endpoint = arena.post("/v1/chat/completions", json=body).json()["error"]["message"]
    assert endpoint.endswith(f"Lower the output limit (max_tokens), or {in_the_file} and restart Arena.")
    assert "(maxTokens), lift the ceiling this once (allowOverBudget)" in refusal(arena)
    arena.headers.update(FROM_A_PAGE)
    assert refusal(arena).endswith(
        f"Lower the output limit, lift the ceiling this once, or {in_the_file} and restart Arena."
    )


@pytest.mark.slow
def test_a_terminal_is_told_of_flags(configure, tmp_path):
    configure(**DEAR)

    ended = in_a_terminal("battle", "Hi", "--models", "kestrel", "kestrel", "--max-tokens", "2000", code=3)

    assert (
        f"(--allow-over-budget), or raise router.max_cost_usd in {tmp_path / 'config.json'}." in ended.stderr
    )


@pytest.mark.parametrize(
    "limit",
    [DEAR, {"budget": {"daily_usd": 0.01}}, {"budget": {"user_daily_usd": 0.01}}],
    ids=["ceiling", "server", "person"],
)
def test_a_member_is_sent_to_an_admin_and_told_of_no_file(serve_team, tmp_path, limit):
    team = serve_team(**{"models": [priced("kestrel")], **limit})

    to_member, to_admin = refusal(team.ann), refusal(team.admin)

    assert "ask an admin to raise" in to_member
    assert not any(word in to_member for word in ("config.json", "lift", "--"))
    assert str(tmp_path / "config.json") in to_admin


def test_waiting_is_offered_only_if_a_new_day_would_do(serve):
    arena = serve(models=[priced("kestrel")], budget={"daily_usd": 0.015})
    arena.turn("kestrel", "kestrel", maxTokens=500, blind=True)

    fits, never_fits = (
        arena.answer(arena.turn("kestrel", maxTokens=tokens)["responses"][0]).json()["error"]
        for tokens in (1000, 2000)
    )

    assert ("midnight" in fits, "midnight" in never_fits) == (True, False)


def test_a_suite_is_not_told_to_lower_the_limit_that_it_keeps(serve):
    arena = serve(models=[priced("kestrel")], budget={"daily_usd": 0.005})

    ending = SuiteApi.made(arena).run("kestrel", maxTokens=1000)

    assert "Raise budget.daily_usd in" in ending
    assert "output limit" not in ending


def test_the_place_that_is_named_is_the_one_that_counts(tmp_path, monkeypatch):
    def remedy():
        return change_setting(load_settings(), "raise", "budget.daily_usd")

    assert remedy() == f"raise budget.daily_usd in a new file {tmp_path / 'home' / 'config.toml'}"
    Path(".env").write_text("ARENA_BUDGET_DAILY_USD=1")
    assert remedy() == f"raise ARENA_BUDGET_DAILY_USD in {tmp_path / '.env'}"
    monkeypatch.setenv("ARENA_BUDGET_DAILY_USD", "2")
    assert remedy() == "raise ARENA_BUDGET_DAILY_USD in the environment"
