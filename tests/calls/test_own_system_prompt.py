"""`{{system}}` in a variant, wherever a request can come from."""

import pytest

from tests.support.logs import json_lines
from tests.support.voting import command

ASKED = [{"role": "user", "content": "Hi"}]
WITH_SYSTEM = [{"role": "system", "content": "Own."}, *ASKED]


@pytest.fixture
def client(serve, provider):
    provider.script("kestrel")
    yield serve(variants=[{"name": "brief", "model": "kestrel", "system": "{{system}}\nBe brief."}])
    (request,) = provider.requests
    assert request.body["messages"] == [{"role": "system", "content": "Own.\nBe brief."}, *ASKED]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("chat/completions", {"messages": WITH_SYSTEM}),
        ("chat/completions", {"messages": [{"role": "developer", "content": "Own."}, *ASKED]}),
        ("responses", {"instructions": "Own.", "input": "Hi"}),
        ("messages", {"system": "Own.", "messages": ASKED, "max_tokens": 50}),
    ],
)
def test_at_the_endpoint(client, path, body):
    assert client.post(f"/v1/{path}", json={"model": "brief", **body}).status_code == 200


def test_in_a_suite(client):
    command("suite", "add", "Shop", json_lines([{"messages": WITH_SYSTEM}]))

    assert command("suite", "run", "shop", "--models", "brief", "--yes", "--json")["done"] == 1


def test_in_a_thread(client):
    assert "Hello." in str(client.thread(client.answered_turn("brief", prompt="Hi", systemPrompt="Own.")))
