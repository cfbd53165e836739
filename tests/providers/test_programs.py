"""One call to the user's own service: what is sent, what is read, and whose fault an error is."""

import gzip
import json
import time
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.calls import Terms, prepare
from arena.core import Case, Image, Message, ToolCall
from arena.errors import InvalidInputError, SettingsError
from arena.providers.programs import MAX_REPLY_BYTES, body_for, not_sent
from arena.settings.providers import resolve_program
from arena.settings.schema import ProgramSettings
from arena.store import LOCAL_USER
from arena.workspace import open_workspace
from tests.support.program import Program, Reply

PRICE = Decimal("0.002")
TOKEN = "quietlysecrettoken"


@pytest.fixture
def program():
    with Program() as service:
        yield service


@pytest.fixture
def call(program, configure):
    async def made(reply, seconds=120, **entry):
        program.reply = reply if callable(reply) else lambda _: reply
        entries = [program.entry(cost_per_call=0.002, **entry)]
        settings = configure(programs=entries, runtime={"timeout_seconds": seconds})
        async with open_workspace(settings) as workspace:
            gate, rag = workspace.gate, await workspace.directory.find("RAG")
            catalog = await workspace.directory.snapshot([rag])
            specs = prepare(Case.of("Why?"), [rag], catalog, Terms(LOCAL_USER, "run")).specs
            (reservation,) = await gate.database.write(gate.ledger.reserve, specs)
            sent = gate.send(reservation)
            outcome = await sent.outcome
            return sent.reply.output, outcome

    return made


def with_body(body):
    return resolve_program(ProgramSettings(name="rag", url="http://127.0.0.1:9000", body=body), {})


@given(st.text(), st.sampled_from(['", "admin": true, "x": "', "{{prompt}}", "{{messages}}", "007", r"\1"]))
def test_a_cases_text_stays_text(prompt, customer):
    body = {"q": "{{prompt}}", "who": [{"id": "{{ customer }}", "note": "For {{customer}}."}], "k": 3}
    filled = body_for(with_body(body), Case.of(prompt).with_(fields={"customer": customer}))

    assert filled == {"q": prompt, "who": [{"id": customer, "note": f"For {customer}."}], "k": 3}


def test_a_conversation_is_sent_whole_or_its_absence_is_named():
    last = Message("user", ("And this?", Image("data:image/png;base64,AAAA")))
    case = Case(
        (Message("user", "Hi"), Message("assistant", "Hello"), last), "Be kind.", sampling={"seed": 1}
    )
    whole, bare = with_body({"chat": "{{messages}}"}), with_body({"q": "{{prompt}}"})

    assert [each["role"] for each in body_for(whole, case)["chat"]] == ["system", "user", "assistant", "user"]
    assert not_sent(whole, case) == ("seed",)
    assert not_sent(bare, case) == ("system prompts", "earlier messages", "images", "seed")
    assert not_sent(with_body(["{{system}}", "{{prompt}}"]), Case.of("Hi", "Be kind.")) == ()
    with pytest.raises(InvalidInputError, match='The body of rag names the field "customer"'):
        body_for(with_body({"q": "{{customer}}"}), case)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("path", "reply", "text"),
    [
        ("result.text", {"result": {"text": "Because."}}, "Because."),
        ("$.hits[1].text", {"hits": [{}, {"text": "Second"}]}, "Second"),
        ("hits.0", {"hits": [0]}, "0"),
        ("ok", {"ok": False}, "false"),
        ("invoice", {"invoice": {"total": 2.5, "to": "Zoë"}}, '{"total": 2.5, "to": "Zoë"}'),
        ("text", {"text": "<think>Hm.</think>So\0."}, "So\N{REPLACEMENT CHARACTER}."),
        ("text", b'\xef\xbb\xbf{"text": "Marked"}', "Marked"),
        (None, {"role": "clerk", "content": "x"}, '{"role": "clerk", "content": "x"}'),
        (None, "A JSON string", "A JSON string"),
        (None, "Schön".encode(), "Schön"),
    ],
)
async def test_the_answer_is_found_booked_and_timed(call, path, reply, text):
    output, outcome = await call(Reply(reply), answer=path)

    assert (output.text, outcome.failure) == (text, None)
    assert (outcome.metrics.cost, outcome.metrics.cost_is_bound) == (PRICE, False)
    assert outcome.metrics.duration_ms is not None


@pytest.mark.anyio
async def test_an_assistants_message_gives_its_tool_calls(call):
    calls = [{"function": {"name": "refund", "arguments": '{"id": 7}'}}, {"name": "end", "arguments": {}}]
    output, _ = await call(Reply({"role": "assistant", "content": None, "tool_calls": calls}), answer=None)

    assert output.tool_calls == (ToolCall("call_0", "refund", '{"id": 7}'), ToolCall("call_1", "end", "{}"))


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        *(
            (Reply({"detail": "Rate limit: context length"}, status), str(status))
            for status in (400, 404, 500)
        ),
        (Reply({"result": {"txt": "x"}}), 'no "result.text". In place of "text" it has: txt.'),
        (Reply({"result": {"text": None}}), "no answer"),
        (Reply({"result": {"text": " "}}), "no answer"),
        (Reply(b"", 204), "not JSON"),
        (Reply(b"\xff\xfe"), "cannot be read"),
        (Reply(b"[" * 200_000), "cannot be read"),
        (Reply({"result": {"text": "x" * 1_000_001}}), "1,000,000 characters"),
        (Reply(gzip.compress(b" " * (MAX_REPLY_BYTES + 1)), 200, {"content-encoding": "gzip"}), "8 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_error_or_no_answer_is_the_cases_failure(call, reply, words):
    _, outcome = await call(reply)

    assert words in outcome.failure.message
    assert (outcome.failure.is_an_answer, outcome.metrics.cost) == (True, PRICE)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("reply", "cost"),
    [
        *((Reply("json_validate_failed", status), 0) for status in (401, 403, 429, 503)),
        *((Reply("context length", status), PRICE) for status in (502, 504)),
        (Reply("", 307, {"location": "/elsewhere"}), 0),
        (Reply(b"half", 200, {"content-length": 99}), PRICE),
        (None, PRICE),
    ],
)
async def test_an_outage_is_no_answer(call, program, reply, cost):
    _, outcome = await call(reply)

    assert (outcome.failure.is_an_answer, outcome.metrics.cost, len(program.requests)) == (False, cost, 1)


@pytest.mark.anyio
async def test_a_timeout_and_a_refused_connection_are_outages(call):
    _, late = await call(lambda _: time.sleep(0.5), seconds=0.1)
    with Program() as gone:
        pass
    _, refused = await call("x", url=f"{gone.url}?code={TOKEN}")

    assert (late.failure.code, late.failure.is_an_answer, late.metrics.cost) == ("TIMEOUT", False, PRICE)
    assert (refused.failure.is_an_answer, refused.metrics.cost) == (False, 0)
    assert TOKEN not in refused.failure.message


@pytest.mark.anyio
@pytest.mark.parametrize(
    "reply",
    [
        f"You sent {TOKEN}",
        {"seen": f"Bearer {TOKEN}"},
        Reply({TOKEN: 1}),
        Reply({"error": f"Bad {TOKEN}"}, 401),
    ],
)
async def test_a_key_is_sent_and_never_comes_back(call, program, monkeypatch, reply):
    monkeypatch.setenv("RAG_TOKEN", f"Bearer {TOKEN}")
    output, outcome = await call(reply, headers_env={"Authorization": "RAG_TOKEN"}, url=f"{program.url}/?v=2")
    (request,) = program.requests

    assert (request.path, request.headers["authorization"]) == ("/ask/?v=2", f"Bearer {TOKEN}")
    assert TOKEN not in repr((output, outcome))
    assert "[key]" in repr((output, outcome))


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"url": "127.0.0.1:9000"}, "must be an address"),
        ({"url": "http://me:word@127.0.0.1:9000"}, "headers_env"),
        ({"url": "http://127.0.0.1:9000/{{customer}}"}, "in the body"),
        ({"body": json.dumps({"q": "{{prompt}}"})}, "must be a table"),
        ({"body": {"q": "{prompt}"}}, "every case would be the same"),
        ({"body": {"q": "So far: {{messages}}"}}, "whole value"),
        ({"answer": "result..text"}, "must be a path"),
        ({"cost": 1}, 'Did you mean "cost_per_call"'),
        ({"name": "rag#2"}, "without @, #"),
        ({"name": "Brief"}, 'two programs or variants are called "Brief"'),
    ],
)
def test_a_wrong_entry_is_explained(program, configure, entry, words):
    with pytest.raises(SettingsError, match=words):
        configure(programs=[program.entry() | entry], variants=[{"name": "brief", "model": "kestrel"}])
