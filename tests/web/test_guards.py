import json
import re
from pathlib import Path

import pytest

from tests.support.stand_in import Answer


@pytest.fixture
def arena(provider, serve):
    provider.script("kestrel")
    return serve()


TURN = {"prompt": "Hi", "threadId": None, "models": [{"id": "kestrel"}]}


@pytest.mark.parametrize(
    "host", ["evil.test", "127.0.0.1.evil.test", "localhost@evil.test", "evil.test:80@localhost", ""]
)
def test_a_foreign_host_is_refused(arena, host):
    reply = arena.get("/api/arena/threads", headers={"host": host})

    assert (reply.status_code, reply.json()["code"]) == (403, "FOREIGN_HOST")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:8765", "[::1]:8765"])
def test_loopback_names_are_served(arena, host):
    assert arena.get("/healthz", headers={"host": host}).json() == {"status": "ok"}


@pytest.mark.parametrize(
    "headers",
    [
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"origin": "https://evil.test"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
@pytest.mark.slow
def test_a_cross_site_write_is_refused(arena, headers):
    assert arena.post("/api/arena/turns", json=TURN, headers=headers).status_code == 403
    assert arena.get("/api/arena/threads").json() == []


def test_a_write_from_our_own_page_is_taken(arena):
    assert arena.post("/api/arena/turns", json=TURN, headers={"origin": arena.url}).status_code == 201


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b"",
        b"\xff",
        b"[" * 100_000,
        json.dumps({**TURN, "prompt": "\ud800"}),
        json.dumps({**TURN, "\ud800": 1}),
    ],
    ids=["cut", "list", "empty", "binary", "nested", "surrogate", "surrogate key"],
)
def test_a_broken_body_gets_a_sentence_and_a_code(arena, body):
    reply = arena.post("/api/arena/turns", content=body, headers={"content-type": "application/json"})

    assert reply.status_code == 400
    assert reply.json().keys() == {"error", "code"}


@pytest.mark.parametrize("announced", [True, False])
def test_an_oversized_body_is_refused(arena, announced):
    pieces = [b" " * 1_000_000] * 17
    body = b"".join(pieces) if announced else iter(pieces)

    assert (
        arena.post("/api/arena/votes", content=body, headers={"content-type": "application/json"}).status_code
        == 413
    )


@pytest.mark.parametrize("address", ["/", "/models", "/docs"])
def test_pages_load_nothing_from_elsewhere(arena, address):
    reply = arena.get(address)

    assert "default-src 'self'" in reply.headers["content-security-policy"]
    assets = re.findall(r'<(?:script|link)[^>]* (?:src|href)="([^"]+)"', reply.text)
    assert assets
    assert all(asset.startswith("/static/") and arena.get(asset).status_code == 200 for asset in assets)


def test_the_openapi_document_lists_the_routes(arena):
    paths = arena.get("/openapi.json").json()["paths"]

    assert {"post", "put"} <= paths["/api/arena/votes"].keys()
    assert "/api/model-responses/{response_id}/stream" in paths


def test_a_key_reaches_neither_a_reply_nor_the_database(provider, serve, monkeypatch):
    key = "sk-very-secret-0123456789"
    monkeypatch.setenv("LAB_KEY", key)
    provider.script("kestrel", Answer(status=401, error=f"Incorrect API key: {key}"))
    arena = serve(providers={"lab": {"base_url": provider.url, "api_key_env": "LAB_KEY", "free": True}})

    shown = str(arena.thread(arena.answered_turn("kestrel")))

    assert "Incorrect API key" in shown
    assert key not in shown
    assert not any(key.encode() in path.read_bytes() for path in Path("home").glob("arena.db*"))
