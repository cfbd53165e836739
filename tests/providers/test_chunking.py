import json
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.providers import ProviderError, Reply, wire_of
from arena.providers.wire.anthropic import MessagesReader
from arena.providers.wire.chat_completions import ChatCompletionsReader
from arena.providers.wire.listings import read_listing
from arena.providers.wire.ollama import OllamaReader
from arena.providers.wire.responses import ResponsesReader
from arena.providers.wire.think_tags import ThinkTags
from arena.settings import Provider

LAB = Provider("lab", "openai", "http://127.0.0.1/v1")
cuts = st.lists(st.integers(0, 300))


def cut(whole, places):
    edges = sorted({0, len(whole), *(place % (len(whole) + 1) for place in places)})
    return [whole[start:end] for start, end in pairwise(edges)]


def separate(chunks):
    reply = Reply()
    tags = ThinkTags(reply)
    for chunk in chunks:
        tags.feed(chunk)
    tags.flush()
    return reply.reasoning, reply.text


@pytest.mark.parametrize(
    ("content", "reasoning", "text"),
    [
        ("\n<think>\nHm, 1 < 2.\n</think>\n\nYes.", "Hm, 1 < 2.", "Yes."),
        ("<think>\n\n</think>\n\nYes.", "", "Yes."),
        ("<thought>Hm.</thought>Yes.", "Hm.", "Yes."),
        ("<thinking>Hm.</thinking>\nYes.", "Hm.", "Yes."),
        ("[THINK]Hm.[/THINK]Yes.", "Hm.", "Yes."),
        ("◁think▷Hm.◁/think▷Yes.", "Hm.", "Yes."),
        ("Hm.</seed:think>Yes.", "Hm.", "Yes."),
        ("<|channel>thought\nHm.<channel|>Yes.", "Hm.", "Yes."),
        ("<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>Yes.<|END_RESPONSE|>", "Hm.", "Yes."),
        ("<think>Cut short </thi", "Cut short </thi", ""),
        ("Hm.\n</think>\n\nYes.", "Hm.\n", "Yes."),
        ("Hm.</think>Yes </think>", "Hm.", "Yes </think>"),
        ("<think>Hm.</think>Write\n</think>", "Hm.", "Write\n</think>"),
    ],
)
def test_think_tags(content, reasoning, text):
    assert separate([content]) == separate(content) == (reasoning, text)


@pytest.mark.parametrize(
    "answer",
    [
        "Use <think>x</think>.",
        "End with `</think>`.",
        "The </think> tag",
        "```\n</think>\n```",
        " <thin",
        "\n a <",
    ],
)
def test_a_quoted_tag_is_ordinary_text(answer):
    assert separate([answer]) == separate(answer) == ("", answer)


@given(
    st.lists(
        st.sampled_from(
            [
                "<think>",
                "</think>",
                "<",
                "</",
                "think>",
                "[THINK]",
                "[/THINK]",
                "[",
                "<thought>",
                " ",
                "\n",
                "`",
                "a",
                "语",
            ]
        )
    ),
    cuts,
)
def test_think_tags_do_not_depend_on_chunking(pieces, places):
    content = "".join(pieces)
    assert separate(cut(content, places)) == separate([content]) == separate(content)


@given(
    st.lists(st.text("a🌍语\u2028\x85\r\n ", max_size=5), max_size=5),
    st.sampled_from(["\n", "\r", "\r\n"]),
    st.sampled_from([None, 0]),
    cuts,
    st.sampled_from([0, 0.2]),
)
def test_a_stream_reads_the_same_wherever_its_bytes_are_cut(texts, newline, indent, places, interval):
    lines = ["\ufeff: hello", "data: not JSON", ""]
    for text in texts:
        event = json.dumps({"choices": [{"delta": {"content": text}}]}, ensure_ascii=False, indent=indent)
        lines += [*(f"data:{line}" for line in event.split("\n")), ""]
    reply = Reply(read_interval=interval)
    reader = ChatCompletionsReader(LAB, reply, 100)
    for piece in cut(newline.join([*lines, "data: [DONE]"]).encode(), places):
        reader.feed(piece)
    reader.end()
    reader.output.flush()
    assert reply.text == "".join(texts)


WORDS = st.sampled_from(
    [
        *(
            "choices",
            "delta",
            "content",
            "reasoning",
            "reasoning_details",
            "usage",
            "error",
            "message",
            "type",
        ),
        *(
            "code",
            "text",
            "cost",
            "prompt_tokens",
            "output_tokens",
            "message_delta",
            "finish_reason",
            "metadata",
        ),
        *(
            "pricing",
            "prompt",
            "completion",
            "overrides",
            "architecture",
            "supported_efforts",
            "capabilities",
        ),
    ]
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.just("\0\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
ANY_OBJECT = st.dictionaries(WORDS, ANY_JSON, max_size=5)


@given(ANY_OBJECT, st.sampled_from([ChatCompletionsReader, MessagesReader, ResponsesReader, OllamaReader]))
def test_any_event_gives_storable_text_or_a_provider_error(fields, reader_type):
    reply = Reply()
    ended = {"type": "response.completed", "response": {"output": [fields], **fields}}
    for event in (fields, {"choices": [{"delta": fields}]}, {"usage": fields}, {"error": fields}, ended):
        with suppress(ProviderError):
            reader_type(LAB, reply, 100).read_event(json.dumps(event).encode())
    assert b"\0" not in (reply.text + reply.reasoning).encode()


@given(ANY_OBJECT, st.sampled_from(["openai", "openrouter", "anthropic"]))
def test_any_catalog_entry_with_an_id_is_read(fields, kind):
    provider = Provider("lab", kind, LAB.base_url)
    [model] = read_listing(provider, {"data": [fields | {"id": "kestrel"}]}, wire_of(provider).describe_model)
    assert model.price is None or model.price.worst_case(1, 1) >= 0
