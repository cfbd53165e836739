"""Each input past its limit is refused by a process whose memory and processor time are capped."""

import json
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.web.guards import ValueCounter
from tests.support.faults import cap, connect, linux_only, peak_bytes, run
from tests.support.server import in_process

pytestmark = linux_only

JSON = {"content-type": "application/json"}


def oversized_bodies():
    yield "64 MB", b" " * 64_000_001
    yield "64 MB", iter([b" " * 1_000_000] * 65)
    yield "JSON values", b"{%b}" % b",".join(b'"%d":0' % at for at in range(110_000))
    yield "JSON values", json.dumps({"a": '"', **dict.fromkeys(range(110_000))}).encode("utf-16")
    yield "", b"[" * 90_000
    yield "", b'{"pick": %b}' % (b"9" * 1_000_000)


def operations(arena):
    for path, methods in arena.get("/openapi.json").json()["paths"].items():
        yield from ((method, path, operation) for method, operation in methods.items())


def test_every_route(provider, configure):
    provider.script("kestrel")
    configure()
    with in_process() as arena:
        cap(arena.process, seconds=30)
        for method, template, operation in operations(arena):
            for parameter in operation.get("parameters", ()):
                name, is_in_path = parameter["name"], parameter["in"] == "path"
                for value in ("9" * 20_000, "\0"):
                    path = template.replace(f"{{{name}}}", value.replace("\0", "%00"))
                    reply = arena.request(method, path, params={} if is_in_path else {name: value})
                    assert 400 <= reply.status_code < 500, (template, name)
            if "application/json" in operation.get("requestBody", {}).get("content", ()):
                reply = arena.request(method, template, content=b"[" * 100_001, headers=JSON)
                assert reply.status_code == 413, template

        for words, body in oversized_bodies():
            reply = arena.post("/api/arena/turns", content=body, headers=JSON)
            assert reply.status_code == (413 if words else 400)
            assert words in reply.text
        wrong = arena.post("/v1/chat/completions", json=dict.fromkeys(map(str, range(99_000)), 0))
        assert wrong.status_code == 400
        assert "1,000,000 characters" in arena.try_turn("kestrel", prompt="x" * 1_000_001).text
        assert arena.try_turn("kestrel", prompt='{",[\\' * 200_000).status_code == 201
        with connect(arena) as upload:
            upload.sendall(
                b"POST /api/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000001\r\n\r\n"
            )
            assert upload.recv(12) == b"HTTP/1.1 413"
        for start in (b"GET /", b"GET / HTTP/1.1\r\nCookie: "):
            with connect(arena) as endless, suppress(ConnectionError):
                endless.sendall(start + b"x" * 100_000)
                assert b"64 kB" in endless.makefile("rb").read()
        assert peak_bytes(arena.process) < 500_000_000
        assert "Traceback" not in arena.output()


def written(name, content):
    Path(name).write_text(content)
    return name


def zipped(method, claimed_size=None):
    with zipfile.ZipFile("folder.zip", "w", method) as archive:
        archive.writestr("votes.json", "[]")
        archive.filelist[0].file_size = claimed_size or 2
    return "folder.zip"


def with_dotenv(content):
    written(".env", content)
    return ["route", "Hi"]


def with_settings(content):
    return ["--config", written("config.json", content), "route", "Hi"]


COMMANDS = {
    "standard input is larger than 4 MB": lambda: ["run", "-"],
    "larger than 1 MB": lambda: ["--config", "/dev/zero", "route", "Hi"],
    "is not valid": lambda: with_settings("[" * 900_000),
    "is not a setting": lambda: with_settings(json.dumps(dict.fromkeys(range(70_000), 0))),
    ".env is larger than 100 kB": lambda: with_dotenv("".join(f"A{at}=1\n" for at in range(100_000))),
    "larger than 500 MB": lambda: ["import", "/dev/zero"],
    "longer than 100,000 characters": lambda: ["import", written("votes.csv", "," * 50_000_000)],
    "too long or too deep": lambda: ["leaderboard", "--from", written("votes.jsonl", '{"a":' * 1_000_000)],
    "more than 500 MB": lambda: ["import", zipped(zipfile.ZIP_DEFLATED, 500_000_001)],
    "not packed with Deflate": lambda: ["import", zipped(zipfile.ZIP_BZIP2)],
}


@pytest.mark.parametrize("words", COMMANDS)
def test_commands_files_and_settings(words):
    with Path("/dev/zero").open() as endless:
        result = run(*COMMANDS[words](), stdin=endless)

    assert result.returncode == 2
    assert words in result.stderr
    assert len(result.stderr) < 5000


@given(st.lists(st.text('\\",[{x'), min_size=1), st.integers(1, 9))
def test_text_never_counts_as_values_wherever_the_body_is_cut(texts, size):
    body, counter = json.dumps(texts).encode(), ValueCounter()

    for start in range(0, len(body), size):
        counter.feed(body[start : start + size])

    assert counter.count == len(texts)
