import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core import ToolCall
from arena.providers import Reply
from arena.providers.wire.chat_completions import ChatCompletionsReader
from arena.settings import Provider
from tests.support.requests import asking
from tests.support.stand_in import Answer, data_line

pytestmark = pytest.mark.anyio


def read(pieces):
    reply = Reply()
    reader = ChatCompletionsReader(Provider("lab", "openai", "unused"), reply, 4000)
    for piece in pieces:
        reader.feed(data_line({"choices": [{"delta": {"tool_calls": [piece]}}]}))
    return reply.tool_calls


# What a server puts on the first piece of call n, and on its later pieces.
DIALECTS = {
    "openai": (lambda n: {"index": n, "id": f"c{n}"}, lambda n: {"index": n}),
    "from one": (lambda n: {"index": n + 1, "id": f"c{n}"}, lambda n: {"index": n + 1, "id": ""}),
    "no index": (lambda n: {"id": f"c{n}"}, lambda n: {}),
    "always 0": (lambda n: {"index": 0, "id": f"c{n}"}, lambda n: {"index": 0}),
    "no id": (lambda n: {"index": n}, lambda n: {"index": n}),
    "neither": (lambda n: {}, lambda n: {}),
    "repeating": (lambda n: {"index": n, "id": f"c{n}"}, lambda n: {"index": n, "id": f"c{n}", "name": "f"}),
}


@given(st.sampled_from(list(DIALECTS)), st.lists(st.lists(st.text('{}":é😀 ')), max_size=4))
def test_every_dialect_gives_the_same_calls(dialect, calls):
    first, later = DIALECTS[dialect]
    pieces = []
    for number, arguments in enumerate(calls):
        pieces.append(first(number) | {"function": {"name": "f"}})
        name = later(number).get("name")
        pieces += [
            later(number) | {"function": {"name": name, "arguments": argument}} for argument in arguments
        ]
    made = read(pieces)
    assert [(each.name, each.arguments) for each in made] == [("f", "".join(call)) for call in calls]
    assert len({each.id for each in made} - {""}) == len(calls)


def test_interleaved_calls_and_arguments_sent_as_an_object():
    opened = [{"index": at, "id": f"c{at}", "function": {"name": "f", "arguments": "["}} for at in range(2)]
    closed = [{"index": at, "function": {"arguments": f"{at}]"}} for at in range(2)]
    whole = {"index": 2, "id": "c2", "function": {"name": "g", "arguments": {"x": 1.5}}}
    assert read([*opened, *closed, whole, None, {"function": 7}]) == [
        ToolCall("c0", "f", "[0]"),
        ToolCall("c1", "f", "[1]"),
        ToolCall("c2", "g", '{"x": 1.5}'),
    ]


async def test_anthropics_call_without_arguments_still_has_json(ask):
    reply, _ = await ask(Answer("One moment.", tool_calls=[("now", []), ("f", ["{", "}"])]), kind="anthropic")
    assert reply.tool_calls == [ToolCall("call_0", "now", "{}"), ToolCall("call_1", "f", "{}")]


async def test_anthropics_answer_in_one_piece_has_its_calls(ask):
    block = {"type": "tool_use", "id": "c", "name": "f", "input": {"x": 1}}
    body = {"type": "message", "content": [block], "stop_reason": "tool_use"}
    reply, _ = await ask(Answer(raw=json.dumps(body).encode()), kind="anthropic")
    assert reply.tool_calls == [ToolCall("c", "f", '{"x": 1}')]


async def test_output_that_anthropic_disowns_is_a_billed_failure(ask):
    reply, error = await ask(Answer("{", finish="schema_enforcement_failed"), kind="anthropic")
    assert "did not match the schema" in error.message
    assert (reply.may_be_billed, reply.usage_is_final) == (True, True)


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
@pytest.mark.parametrize("calls", [[("f", ["many words "] * 2000)], [("f", [])] * 2000], ids=["long", "many"])
async def test_runaway_tool_calls_are_cut(ask, kind, calls):
    reply, error = await ask(Answer(tool_calls=calls), kind=kind, request=asking(max_tokens=50))
    assert (error, reply.hit_limit) == (None, True)
    assert len(reply.tool_pieces) < 1000
