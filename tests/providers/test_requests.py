from decimal import Decimal

import pytest

from arena.core import Case, Message
from arena.providers import FREE, Price
from arena.providers.wire.transport import proxy_for
from tests.support.requests import asking
from tests.support.stand_in import Answer

pytestmark = pytest.mark.anyio

TURNS = [("user", " Hi 你好\n"), ("assistant", "Hello"), ("user", "More")]
MESSAGES = [{"role": role, "content": content} for role, content in TURNS]
CASE = Case(tuple(Message(*turn) for turn in TURNS), "Be brief.")


def kestrel(effort=None, **facts):
    return asking(effort=effort, **facts)


async def test_a_compatible_server_gets_the_prompt_unaltered(ask, stand_in, provider_of):
    provider = provider_of(output_limit_field="max_completion_tokens")
    await ask(provider=provider, request=asking(CASE, effort="high"))
    [(path, headers, body)] = stand_in.requests
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {provider.api_key}")
    assert body == {
        "model": "kestrel",
        "messages": [{"role": "system", "content": "Be brief."}, *MESSAGES],
        "max_completion_tokens": 4000,
        "stream": True,
        "stream_options": {"include_usage": True},
        "reasoning_effort": "high",
    }


async def test_anthropic_gets_its_version_and_no_sampling_or_thinking(ask, stand_in, provider_of):
    await ask(kind="anthropic", request=asking(CASE))
    [(path, headers, body)] = stand_in.requests
    assert (path, headers["anthropic-version"]) == ("/v1/messages", "2026-10-21")
    assert headers["x-api-key"] == provider_of().api_key
    assert body == {
        "model": "kestrel",
        "system": "Be brief.",
        "messages": MESSAGES,
        "max_tokens": 4000,
        "stream": True,
    }


@pytest.mark.parametrize(
    ("kind", "asked", "extra"),
    [
        ("openrouter", kestrel(), {}),
        ("openrouter", kestrel(price=FREE), {}),
        ("openrouter", kestrel("none"), {"reasoning": {"effort": "none"}}),
        ("openrouter", kestrel("low"), {"reasoning": {"effort": "low", "exclude": False}}),
        (
            "openrouter",
            kestrel(price=Price(Decimal(2), Decimal("1E+1"), cache_write=Decimal("2.50"))),
            {"provider": {"max_price": {"prompt": "2.5", "completion": "10"}}},
        ),
        ("anthropic", kestrel("none"), {"thinking": {"type": "disabled"}}),
        (
            "anthropic",
            kestrel("max"),
            {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": "max"}},
        ),
        (
            "anthropic",
            kestrel("high", thinks_by_budget=True),
            {"thinking": {"type": "enabled", "budget_tokens": 3200}},
        ),
        (
            "anthropic",
            kestrel("low", thinks_by_budget=True),
            {"thinking": {"type": "enabled", "budget_tokens": 1024}},
        ),
    ],
)
async def test_effort_and_price_bound(ask, stand_in, kind, asked, extra):
    await ask(kind=kind, request=asked)
    [(_, headers, body)] = stand_in.requests
    usual = {
        "model": "kestrel",
        "messages": [{"role": "user", "content": "Hi"}],
        "max_tokens": 4000,
        "stream": True,
    }
    if kind == "openrouter":
        assert body["provider"].pop("data_collection") == "deny"
        usual["provider"] = {}
    assert body == usual | extra
    assert not any(name in headers for name in ("HTTP-Referer", "X-Title", "X-OpenRouter-Title"))


async def test_a_limit_with_no_room_to_think_is_refused_before_sending(ask, stand_in):
    request = asking(CASE, 1024, "low", thinks_by_budget=True)
    reply, error = await ask(kind="anthropic", request=request)
    assert "above 1024" in error.message
    assert (stand_in.requests, reply.may_be_billed) == ([], False)


async def test_a_missing_key_sends_nothing(ask, stand_in, provider_of):
    reply, error = await ask(provider=provider_of(api_key=None))
    assert "API key is missing" in error.message
    assert "LAB_KEY" in error.message
    assert (stand_in.requests, reply.may_be_billed) == ([], False)


async def test_a_keyless_server_gets_no_authorization(ask, stand_in, provider_of):
    await ask(provider=provider_of(api_key=None, api_key_env=None))
    assert "Authorization" not in stand_in.requests[0].headers


async def test_a_redirect_is_not_followed(ask, stand_in):
    reply, error = await ask(Answer(status=307, headers={"Location": f"{stand_in.url}/messages"}))
    assert "redirects" in error.message
    assert (len(stand_in.requests), reply.may_be_billed) == (1, False)


def test_proxy_variables_count_except_for_loopback(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", "inside.example")
    assert proxy_for("https://api.example/v1") == "http://proxy.example:3128"
    for direct in ("inside.example", "localhost:8000", "127.0.0.1:8000", "[::1]:8000"):
        assert proxy_for(f"https://{direct}/v1") is None
