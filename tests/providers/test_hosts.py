"""What sets each host apart, in its settings, its catalog and its requests."""

import gc
import json
import weakref
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core import Case, Document, Image, JsonSchema, Message, Source, ToolCall, ToolDefinition
from arena.errors import SettingsError
from arena.providers import Model, Reply, Request, on_an_able_wire, wire_of
from arena.providers.errors import read_error
from arena.providers.overrides import models_of
from arena.providers.published_prices import published_prices
from arena.providers.wire.chat_completions import ChatCompletionsReader
from arena.providers.wire.json_only import JsonOnly
from arena.providers.wire.listings import read_listing
from arena.settings import Provider, load_settings
from arena.settings.hosts import HOSTS
from tests.support.endpoint import PNG
from tests.support.requests import asking
from tests.support.stand_in import Answer, data_line

PDF = "data:application/pdf;base64,JVBERg=="
ALL_FORMATS = pytest.mark.parametrize("kind", ["openai", "anthropic", "openai-responses", "ollama"])


def loop(arguments='{"city": "Oslo"}', result="-3"):
    call = ToolCall("functions.weather:0", "weather", arguments)
    messages = (Message("user", "Hi"), Message("assistant", "", tool_calls=(call,)))
    return Case(
        (*messages, Message("tool", result, tool_call_id=call.id)), tools=(ToolDefinition("weather"),)
    )


def body(kind, case=None, **request):
    provider = Provider("lab", kind, "http://127.0.0.1/v1")
    return wire_of(provider).body_for(provider, asking(case, **request))


def catalog(variable, *entries):
    """Of the one provider that this key makes. Nothing is called."""
    settings = load_settings(environment={variable: "key"})
    (provider,) = settings.providers.values()
    entries = [{"id": entry} if isinstance(entry, str) else entry for entry in entries]
    listed = read_listing(provider, {"data": entries}, wire_of(provider).describe_model)
    prices = published_prices(provider, [model.id for model in listed]) if provider.host.price_list else {}
    return provider, {model.id: model for model in models_of(settings, provider, listed, prices)}


@pytest.mark.parametrize(
    ("variable", "listed"),
    [
        ("GEMINI_API_KEY", "models/gemini-3-flash-preview"),
        ("MISTRAL_API_KEY", "mistral-large-2512"),
        ("GROQ_API_KEY", "openai/gpt-oss-120b"),
        ("DEEPSEEK_API_KEY", "deepseek-v4-pro"),
        ("XAI_API_KEY", "grok-4.7"),
        ("TOGETHER_API_KEY", "zai-org/GLM-5.3"),
    ],
)
def test_a_key_brings_the_address_the_catalog_and_the_prices(variable, listed):
    provider, models = catalog(variable, listed)
    assert (provider.api_key, provider.base_url[:8]) == ("key", "https://")
    assert models[listed.removeprefix("models/")].price.output > 0


def test_a_price_that_varies_by_hour_is_reserved_at_its_peak():
    _, models = catalog("DEEPSEEK_API_KEY", "deepseek-v4-pro")
    price = models["deepseek-v4-pro"].price
    assert price.worst_case(0, 1_000_000) == 2 * price.output


def test_azure_needs_its_address():
    environment = {"AZURE_OPENAI_API_KEY": "key", "AZURE_OPENAI_ENDPOINT": "https://lab.invalid/"}
    azure = load_settings(environment=environment).providers["azure"]
    assert (azure.base_url, azure.api_key) == ("https://lab.invalid/openai/v1", "key")
    assert azure.output_limit_field == "max_completion_tokens"


def test_openai_is_spoken_to_in_responses_at_the_standard_tier():
    ids = (
        "gpt-6-sol",
        "gpt-4o",
        "gpt-4o-search-preview",
        "gpt-5.6-sol-pro",
        "tts-1",
        "text-embedding-3-small",
    )
    provider, models = catalog("OPENAI_API_KEY", *ids, "gpt-realtime", "gpt-image-1")
    paths = [wire_of(provider, model).chat_path for model in models.values()]
    assert paths == ["/responses", "/chat/completions", "/chat/completions", "/responses"]
    assert "temperature" in models["gpt-6-sol"].lacks
    assert models["gpt-4o-search-preview"].price.per_request == Decimal("0.025")
    regional = replace(provider, base_url="https://eu.api.openai.com/v1")
    sent = wire_of(regional).body_for(regional, asking())
    assert (sent["service_tier"], sent["store"], sent["max_output_tokens"]) == ("default", False, 4000)


def test_a_bill_with_no_bound_is_marked():
    ids = ("x-ai/grok-4.7", "openai/gpt-5.6-sol-pro", "sakana/fugu-ultra", "openai/gpt-5.6-sol")
    pricing = {"prompt": "0.000001", "completion": "0.000001"}
    _, models = catalog("OPENROUTER_API_KEY", *({"id": name, "pricing": pricing} for name in ids))
    assert [model.price.is_bounded for model in models.values()] == [False, False, False, True]


def test_what_cannot_chat_is_left_out_and_a_retirement_is_kept():
    _, models = catalog(
        "TOGETHER_API_KEY",
        {"id": "a", "type": "chat", "pricing": {"input": 1, "output": 2}, "shutdown_date": "2027-01-22"},
        {"id": "b", "type": "image"},
        {"id": "c", "capabilities": {"completion_chat": False}},
        {"id": "d", "endpoints": ["/api/v1/images"]},
    )
    assert [(model.id, model.price.output, model.retires_on) for model in models.values()] == [
        ("a", 2, date(2027, 1, 22))
    ]


@pytest.mark.anyio
async def test_settings_omit_fields_and_add_secret_headers(ask, stand_in, configure, monkeypatch):
    lab = {
        "base_url": stand_in.url,
        "omit_fields": ["stream_options"],
        "headers_env": {"X-Team": "TEAM_TOKEN"},
    }
    assert configure(providers={"lab": lab}).providers["lab"].lacks_key
    monkeypatch.setenv("TEAM_TOKEN", "tok-81c7d2e6b3")
    provider = configure(providers={"lab": lab}).providers["lab"]
    _, error = await ask(Answer(status=401, error="Not tok-81c7d2e6b3"), provider=provider)
    (request,) = stand_in.requests
    assert (request.headers["x-team"], "stream_options" in request.body) == ("tok-81c7d2e6b3", False)
    assert "81c7" not in error.message + repr(provider)
    with pytest.raises(SettingsError, match="bounds the bill"):
        configure(providers={"lab": lab | {"omit_fields": ["max_tokens"]}})


def test_mistral_gets_only_what_it_knows():
    sent = body("mistral", loop().with_(sampling={"seed": 7}))
    assert (sent["random_seed"], sent.keys() & {"seed", "stream_options"}) == (7, set())
    _, calling, result = sent["messages"]
    assert (len(result["tool_call_id"]), calling["tool_calls"][0]["id"]) == (9, result["tool_call_id"])


def test_a_loop_whose_thoughts_are_lost_goes_on():
    (call,) = body("gemini", loop())["messages"][1]["tool_calls"]
    assert call["extra_content"]["google"]["thought_signature"] == "skip_thought_signature_validator"
    assert body("deepseek", loop())["messages"][1]["reasoning_content"] == " "
    assert "thinking" not in body("anthropic", loop(), effort="low", thinks_by_budget=True)
    assert body("deepseek", effort="none")["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        (json.dumps('{"a": 1}'), {"a": 1}),
        ("{", {"invalid_arguments": "{"}),
        ("[1]", {"invalid_arguments": "[1]"}),
        ("", {}),
    ],
)
def test_logged_arguments_always_reach_anthropic_as_an_object(arguments, sent):
    (use,) = body("anthropic", loop(arguments))["messages"][1]["content"]
    assert (use["input"], use["id"]) == (sent, "functions_weather_0")


def test_attachments_reach_each_host_in_its_own_form():
    case = Case((Message("user", ("Read.", Document(PDF, "a.pdf", 1), Image(PNG))),))

    def pdf(kind, field="messages"):
        return body(kind, case)[field][0]["content"][1]

    assert pdf("openai") == {"type": "file", "file": {"filename": "a.pdf", "file_data": PDF}}
    assert pdf("gemini") == {"type": "image_url", "image_url": {"url": PDF}}
    assert pdf("openai-responses", "input") == {"type": "input_file", "filename": "a.pdf", "file_data": PDF}
    assert pdf("anthropic")["source"]["media_type"] == "application/pdf"
    engines = [
        body("openrouter", case, reads_pdfs=reads)["plugins"][0]["pdf"]["engine"] for reads in (True, False)
    ]
    assert engines == ["native", "cloudflare-ai"]
    picture = loop(result=(Image(PNG),))
    assert body("ollama", picture)["messages"][-1]["images"] == ["iVBORw0KGgo="]
    assert [message["role"] for message in body("openai", picture)["messages"][-2:]] == ["tool", "user"]


def test_a_schema_is_closed_for_claude_and_its_bounds_are_told():
    schema = {"type": "object", "properties": {"minimum": {"type": "integer", "minimum": 1}}}
    sent = body("anthropic", Case.of("Hi").with_(json_output=JsonSchema("a", schema=schema)))
    assert sent["output_config"]["format"]["schema"] == {
        "type": "object",
        "properties": {"minimum": {"type": "integer", "description": '{"minimum": 1}'}},
        "additionalProperties": False,
    }


@given(st.dictionaries(st.text('a{}"\\'), st.dictionaries(st.text('{}"\\'), st.none())), st.integers(1, 9))
def test_json_mode_keeps_the_object_alone_however_it_is_cut(value, size):
    reply, text = Reply(), f"Sure:\n```json\n{json.dumps(value)}\n```\nNeed {{more}}?"
    only = JsonOnly(reply)
    for at in range(0, len(text), size):
        only.feed(text[at : at + size])
    only.flush()
    assert reply.text == json.dumps(value)


def test_ollama_gets_room_for_a_long_prompt_and_may_not_cut_it():
    sent = body("ollama", Case.of("word " * 20_000))
    assert (sent["truncate"], sent["options"]) == (False, {"num_predict": 4000, "num_ctx": 65_536})


@pytest.mark.anyio
async def test_another_server_at_ollamas_address_still_answers(ask, stand_in):
    reply, error = await ask(Answer(status=404), Answer("One"), kind="ollama")
    paths = [request.path for request in stand_in.requests]
    assert (error, reply.text, paths) == (None, "One", ["/api/chat", "/v1/chat/completions"])


@pytest.mark.anyio
@ALL_FORMATS
@pytest.mark.parametrize("interval", [0, 0.2])
async def test_each_format_gives_the_same_reply(ask, kind, interval):
    calls = [("weather", ['{"city": ', '"Oslo"}']), ("time", ["{}"])]
    answer = Answer("One two", reasoning="Hm.", tool_calls=calls, finish="length", usage=(12, 7))
    reply, error = await ask(answer, kind=kind, reply=Reply(read_interval=interval))
    assert (error, reply.text, reply.reasoning, reply.finish) == (None, "One two", "Hm.", "length")
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [
        ("weather", '{"city": "Oslo"}'),
        ("time", "{}"),
    ]
    assert (reply.usage.input_tokens, reply.usage.output_tokens, reply.usage_is_final) == (12, 7, True)


@pytest.mark.anyio
@ALL_FORMATS
@pytest.mark.parametrize("answer", [Answer("One", error="Host failed"), Answer("One", break_off=True)])
async def test_each_format_knows_a_failure(ask, kind, answer):
    reply, error = await ask(answer, kind=kind)
    assert (error is not None, reply.may_be_billed, reply.usage_is_final) == (True, True, False)


@pytest.mark.anyio
async def test_a_whole_response_is_read_with_its_sources(ask):
    part = {"type": "output_text", "text": "One", "annotations": [{"url": "https://a.invalid", "title": "A"}]}
    whole = {"status": "completed", "output": [{"type": "message", "content": [part]}]}
    reply, error = await ask(Answer(raw=json.dumps(whole).encode()), kind="openai-responses")
    assert (error, reply.text, reply.sources) == (None, "One", [Source("https://a.invalid", "A")])


@pytest.mark.anyio
async def test_sources_are_kept_once_and_only_as_web_addresses(ask):
    cited = {"type": "url_citation", "url_citation": {"url": "https://a.invalid", "title": "A"}}
    choice = {"delta": {"content": "One", "annotations": [cited]}, "finish_reason": "stop"}
    chunk = data_line(
        {"choices": [choice], "citations": ["https://a.invalid", "https://b.invalid", "javascript:1"]}
    )
    reply, _ = await ask(Answer(raw=chunk))
    assert reply.output.sources == (Source("https://a.invalid", "A"), Source("https://b.invalid"))


@pytest.mark.anyio
async def test_openrouters_reasoning_goes_back_as_whole_blocks(ask):
    pieces = [{"text": "H"}, {"text": "m."}, {"signature": "c2ln"}]
    deltas = [{"reasoning_details": [{"type": "reasoning.text", "index": 0, **piece}]} for piece in pieces]
    raw = b"".join(data_line({"choices": [{"delta": delta}]}) for delta in deltas) + b"data: [DONE]\n\n"
    reply, _ = await ask(Answer(raw=raw), kind="openrouter", request=asking(loop()))
    assert reply.thought_blocks == [
        {"type": "reasoning.text", "index": 0, "text": "Hm.", "signature": "c2ln"}
    ]


@pytest.mark.anyio
async def test_a_tag_that_the_prompt_asks_for_stays_in_the_answer(ask):
    text = "<reasoning>Hm.</reasoning>Yes."
    reply, _ = await ask(Answer(text), request=asking(Case.of("Explain in <reasoning> tags first.")))
    assert reply.text == text


def test_groqs_413_is_a_rate_limit_that_waiting_does_not_cure():
    error = read_error(Provider("lab", "groq", "unused"), {"error": {"code": "rate_limit_exceeded"}}, 413)
    assert (error.kind, error.retryable) == ("rate_limit", False)


def test_a_reply_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        reader = ChatCompletionsReader(Provider("lab", "openai", "unused"), Reply(), 100)
        reader.feed(data_line({"choices": [{"delta": {"content": "One"}}]}))
        reply = weakref.ref(reader.reply)
        del reader
        assert reply() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("case", "path"),
    [
        (Case.of("Hi"), "/responses"),
        (Case((Message("user", "Hi", "ann"),)), "/chat/completions"),
        (Case.of("Hi").with_(sampling={"stop": ["END"]}), "/chat/completions"),
    ],
)
def test_openai_gets_by_chat_completions_what_responses_cannot_say(case, path):
    """Nothing is sent."""
    openai = Provider("openai", "openai", HOSTS["openai"].base_url)

    request = on_an_able_wire(openai, Request(Model("openai", "gpt-5-chat-latest", "Chat"), case, 100))

    assert wire_of(openai, request.model).chat_path == path
