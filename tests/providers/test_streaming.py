import asyncio
import json
import socket
import threading
from decimal import Decimal

import pytest

from arena.providers import Reply, Usage
from arena.providers import client as client_module
from arena.providers.wire.decoding import MAX_LINE_BYTES
from tests.support.requests import asking
from tests.support.stand_in import Answer, data_line

pytestmark = pytest.mark.anyio

both_formats = pytest.mark.parametrize("kind", ["openai", "anthropic"])
DONE = b"data: [DONE]\n\n"
COUNTS = {"prompt_tokens": 10, "completion_tokens": 5}


def chunk(finish=None, usage=None, **delta):
    return data_line({"choices": [{"delta": delta, "finish_reason": finish}], "usage": usage})


def limited_to(tokens):
    return asking(max_tokens=tokens)


async def until(condition):
    async with asyncio.timeout(5):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


@both_formats
async def test_an_answer_with_reasoning_and_usage(ask, kind):
    reply, error = await ask(Answer("One two", reasoning="Hm.", usage=(12, 7), finish="length"), kind=kind)
    assert (error, reply.text, reply.reasoning, reply.usage) == (None, "One two", "Hm.", Usage(12, 7))
    assert (reply.usage_is_final, reply.may_be_billed, reply.hit_limit) == (True, True, True)


@both_formats
async def test_missing_usage_is_unknown(ask, kind):
    reply, error = await ask(Answer("One", usage=None), kind=kind)
    assert (error, reply.usage, reply.usage_is_final) == (None, None, False)


@both_formats
async def test_zeros_for_a_real_answer_are_not_believed(ask, kind):
    reply, _ = await ask(Answer("One", usage=(0, 0)), kind=kind)
    assert not reply.usage_is_final


@both_formats
async def test_cancelling_closes_the_connection_and_keeps_the_text(ask, stand_in, kind):
    reply = Reply()
    call = asyncio.create_task(ask(Answer("One two", hold=threading.Event()), kind=kind, reply=reply))
    await until(lambda: reply.text)
    call.cancel()
    await until(lambda: stand_in.disconnects == 1 and call.cancelled())
    assert (reply.text, reply.may_be_billed, reply.usage_is_final) == ("One ", True, False)


@both_formats
@pytest.mark.parametrize("text", ["", "One two"])
async def test_a_broken_stream_stays_billable_and_is_not_retried(ask, stand_in, kind, text):
    reply, error = await ask(Answer(text, break_off=True), kind=kind)
    assert (error.kind, reply.text, reply.may_be_billed, reply.usage_is_final) == (
        "connection",
        text,
        True,
        False,
    )
    assert len(stand_in.requests) == 1


@pytest.mark.parametrize("body", [b"", b"<html>Welcome</html>", chunk(content="One", usage=COUNTS)])
async def test_a_body_that_just_ends_has_failed(ask, body):
    reply, error = await ask(Answer(raw=body))
    assert (error.kind, reply.may_be_billed, reply.usage_is_final) == ("connection", True, False)


async def test_a_break_after_the_finish_loses_only_the_usage(ask):
    reply, error = await ask(Answer(raw=chunk("stop", content="One"), break_off=True))
    assert (error, reply.text, reply.usage_is_final) == (None, "One", False)


async def test_silence_is_a_timeout_and_is_not_retried(ask, stand_in):
    reply, error = await ask(Answer("One two", hold=threading.Event(), hold_after=0), silence=0.2)
    assert (error.code, reply.may_be_billed, len(stand_in.requests)) == ("TIMEOUT", True, 1)


async def test_the_timeout_is_not_for_the_whole_answer(ask, monkeypatch):
    monkeypatch.setattr(client_module, "TIMEOUTS_WITHOUT_OUTPUT", 1)
    reply, error = await ask(Answer("word " * 35, delay=0.02), silence=0.5)
    assert (error, reply.text) == (None, "word " * 35)


async def test_endless_signs_of_life_end_too(ask, monkeypatch):
    monkeypatch.setattr(client_module, "TIMEOUTS_WITHOUT_OUTPUT", 0.02)
    reply, error = await ask(Answer(raw=[b": alive\n\n", chunk(content="")] * 1000, delay=0.01))
    assert (error.code, reply.may_be_billed) == ("TIMEOUT", True)


@pytest.mark.parametrize(
    "refusal",
    [*(Answer(status=status) for status in (409, 429, 500, 503, 529)), Answer(error="Host failed")],
)
async def test_a_passing_refusal_is_retried(ask, stand_in, refusal):
    reply, error = await ask(refusal, refusal, Answer("One"))
    assert (error, reply.text, reply.may_be_billed, len(stand_in.requests)) == (None, "One", True, 3)


@pytest.mark.parametrize(
    ("status", "error", "requests"),
    [
        (500, {}, 3),
        (400, {}, 1),
        (401, {}, 1),
        (402, {}, 1),
        (402, {"metadata": {"limit_source": "openrouter_in_flight_budget"}}, 3),
        (429, {"type": "insufficient_quota"}, 1),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}, 1),
        (429, {"message": "Rate limit exceeded: free-models-per-day"}, 1),
    ],
)
async def test_a_refusal_costs_nothing(ask, stand_in, status, error, requests):
    body = json.dumps({"error": {"message": "No."} | error}).encode()
    reply, failure = await ask(Answer(raw=body, status=status))
    assert (failure.status, reply.may_be_billed, len(stand_in.requests)) == (status, False, requests)


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("openai", Answer("One", error="Host failed")),
        ("openai", Answer(chunks=["<thi"], error="Host failed")),
        ("openai", Answer(raw=data_line({"error": {"code": 502}, "usage": COUNTS}))),
        ("openai", Answer(raw=chunk("error", content="One") + DONE)),
        ("anthropic", Answer(error="Overloaded")),
    ],
)
async def test_an_error_after_output_or_usage_is_not_retried(ask, stand_in, kind, answer):
    reply, error = await ask(answer, kind=kind)
    assert (error.retryable, reply.may_be_billed, len(stand_in.requests)) == (True, True, 1)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("3600", 3600), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("-5", 0), ("nan", 0), ("soon", None)],
)
async def test_retry_after_is_read_and_capped(ask, stand_in, monkeypatch, header, seconds):
    monkeypatch.setattr(client_module, "MAX_RETRY_AFTER_SECONDS", 0.01)
    _, error = await ask(Answer(status=429, headers={"Retry-After": header}))
    assert (error.retry_after, len(stand_in.requests)) == (seconds, 3)


async def test_no_connection_costs_nothing(ask, provider_of):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1"
        reply, error = await ask(provider=provider_of(base_url=address))
    assert (error.kind, reply.may_be_billed) == ("connection", False)
    assert address in error.message


@pytest.mark.parametrize(
    ("fields", "cost"),
    [
        ('"cost": 0.1000000000000000055', "0.1000000000000000055"),
        ('"cost": 0.1, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.2}', "0.3"),
        ('"cost": 0.1, "is_byok": false, "cost_details": {"upstream_inference_cost": 0.2}', "0.1"),
        ('"cost": 0, "is_byok": true', None),
        *((f'"cost": {bad}', None) for bad in ("-1", "NaN", "1e400", "1e-400", '"free"', "true", "{}")),
    ],
)
async def test_reported_cost_is_exact_or_ignored(ask, fields, cost):
    usage = f'data: {{"usage": {{"prompt_tokens": 1, "completion_tokens": 2, {fields}}}}}\n\n'
    reply, _ = await ask(Answer(raw=chunk("stop", content="One") + usage.encode() + DONE))
    assert (reply.cost_usd, reply.usage) == (cost and Decimal(cost), Usage(1, 2))


async def test_groq_gemini_and_mistral_dialects(ask):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "One"},
    ]
    usage = data_line({"x_groq": {"usage": COUNTS | {"total_tokens": 40}}})
    reply, _ = await ask(Answer(raw=chunk("stop", content=parts) + usage + DONE))
    assert (reply.text, reply.reasoning, reply.usage) == ("One", "Hm.", Usage(10, 30))


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("openai", {"choices": [{"message": {"content": "One"}, "finish_reason": "stop"}], "usage": COUNTS}),
        (
            "anthropic",
            {
                "type": "message",
                "content": [{"type": "text", "text": "One"}],
                "stop_reason": "end_turn",
                "usage": {"input_tokens": 10, "output_tokens": 5},
            },
        ),
    ],
)
async def test_a_server_that_ignores_stream(ask, kind, body):
    reply, error = await ask(
        Answer(raw=b"\n\n" + json.dumps(body, indent=1).encode(), slice_bytes=2), kind=kind
    )
    assert (error, reply.text, reply.usage, reply.usage_is_final) == (None, "One", Usage(10, 5), True)


async def test_an_error_body_under_status_200(ask):
    reply, error = await ask(Answer(raw=b'\n\n{"error": {"code": 404, "message": "No endpoints"}}'))
    assert (error.code, reply.may_be_billed) == ("MODEL_UNAVAILABLE", False)


@both_formats
async def test_text_is_storable(ask, kind):
    reply, _ = await ask(Answer(chunks=["a\0\u2028", "\ud83c", "\udf0d", "\udc00b"]), kind=kind)
    assert reply.text == "a\u2028🌍\ufffdb"


@both_formats
@pytest.mark.parametrize("piece", ["word ", "很长的回答", "x" * 50])
async def test_a_runaway_is_cut(ask, kind, piece):
    reply, error = await ask(Answer(chunks=[piece] * 2000), kind=kind, request=limited_to(200))
    assert (error, reply.finish_reason, reply.usage_is_final) == (None, "length", False)
    assert len(reply.text) < 400 * len(piece)


@pytest.mark.parametrize(
    "token", ["a ", " internationalization", " информация", "中华人民", "-" * 80, " " * 100]
)
@pytest.mark.parametrize("by_character", [False, True])
async def test_an_answer_that_fills_its_limit_is_not_cut(ask, token, by_character):
    text = "A" + token * 59
    answer = Answer(chunks=list(text) if by_character else [text])
    reply, _ = await ask(answer, request=limited_to(60))
    assert (reply.text, reply.finish_reason, reply.usage_is_final) == (text, "stop", True)


@pytest.mark.parametrize("start", [b"data: ", b"{"])
async def test_an_endless_line_or_body_is_refused(ask, start):
    reply, error = await ask(Answer(raw=start + b"x" * (MAX_LINE_BYTES + 1), slice_bytes=2**16))
    assert "more than 16 MB" in error.message
    assert reply.may_be_billed
