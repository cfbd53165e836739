"""A scripted provider on loopback. It speaks every wire format that Arena does.

with StandIn() as provider:
    provider.script("kestrel", Answer(status=429, error="Slow down"), Answer("Hello there"))
    ...  # point a provider's base_url at provider.url
"""

import asyncio
import json
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from aiohttp import web

ANTHROPIC_FINISH = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


@dataclass
class Answer:
    text: str | Callable[[dict], str] = ""  # sent a word at a time; a callable gets the request's body
    chunks: list[str] | None = None  # in place of text
    reasoning: str = ""
    signature: str | None = None  # of the reasoning, as each format carries one
    tool_calls: list[tuple[str, list[str]]] = field(default_factory=list)  # names, and arguments in pieces
    delay: float = 0  # seconds between chunks
    hold: threading.Event | None = None  # the stream pauses until this is set
    hold_after: int = 1  # chunks of text; with 0, only the headers precede the pause
    status: int = 200
    error: str | None = None  # with status 200, it comes inside the stream, after the chunks
    finish: str = "stop"
    usage: tuple[int, int] | None = (10, 5)
    cost: float | str | None = None
    break_off: bool = False  # the connection drops after the chunks
    raw: bytes | list[bytes] | None = None  # the whole body, or its pieces, in place of a generated one
    slice_bytes: int | None = None
    headers: dict[str, str] = field(default_factory=dict)


class Received(NamedTuple):
    path: str
    headers: Mapping[str, str]  # in any letter case
    body: dict | None


class StandIn:
    def __init__(self):
        self.requests = []  # of chat calls
        self.catalog_requests = []
        self.disconnects = 0  # answers that the client left before their end
        self.catalog = None  # bytes, or anything JSON, in place of the scripted ids
        self.catalog_status = 200
        self.key_status = 200
        self._answers = {}
        self._entries = {}

    def script(self, model_id, *answers, **catalog_entry):
        """Requests take the answers in turn, and the last repeats. One may be a function of the body."""
        self._answers[model_id] = list(answers) or [Answer("Hello.")]
        self._entries[model_id] = {"id": model_id, **catalog_entry}

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/v1/key", self._key)
        for path in STREAMS:
            app.router.add_post(path, self._chat)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _models(self, request):
        self.catalog_requests.append(Received(request.path_qs, request.headers, None))
        if self.catalog_status != 200:
            return error_response(self.catalog_status, "The catalog is down.")
        catalog = {"data": list(self._entries.values())} if self.catalog is None else self.catalog
        body = catalog if isinstance(catalog, bytes | str) else json.dumps(catalog)
        return web.Response(body=body, content_type="application/json")

    async def _key(self, _):
        if self.key_status != 200:
            return error_response(self.key_status, "No such key.")
        return web.json_response({"data": {"limit_remaining": None}})

    async def _chat(self, request):
        body = await request.json()
        self.requests.append(Received(request.path, request.headers, body))
        answers = self._answers.get(body["model"])
        if answers is None:
            return error_response(404, f"Model not found: {body['model']}")
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(body) if callable(answer) else answer
        if answer.raw is not None:
            return await self._send(request, answer, b"", raw_pieces(answer), b"")
        if answer.status != 200:
            return error_response(answer.status, answer.error or "Scripted failure.", answer.headers)
        text = answer.text(body) if callable(answer.text) else answer.text
        chunks = re.findall(r"\S+\s*|\s+", text) if answer.chunks is None else answer.chunks
        stream = STREAMS[request.path]
        return await self._send(request, answer, *stream(answer, body["model"], chunks))

    async def _send(self, request, answer, opening, pieces, closing):
        headers = {"Content-Type": "text/event-stream", **answer.headers}
        response = web.StreamResponse(status=answer.status, headers=headers)
        try:
            await response.prepare(request)
            await pause(answer, 0)
            await response.write(opening)
            for count, piece in enumerate(pieces, 1):
                await response.write(piece)
                await pause(answer, count)
                await asyncio.sleep(answer.delay if count < len(pieces) else 0)
            if answer.hold_after > len(pieces):
                await pause(answer, answer.hold_after)
        except (asyncio.CancelledError, ConnectionError):
            self.disconnects += 1
            raise asyncio.CancelledError from None
        if answer.break_off:
            request.transport.close()
        else:
            await response.write_eof(closing)
        return response


async def pause(answer, chunks_sent):
    while answer.hold and chunks_sent == answer.hold_after and not answer.hold.is_set():  # noqa: ASYNC110
        await asyncio.sleep(0.005)


def error_response(status, message, headers=None):
    return web.json_response({"error": {"code": status, "message": message}}, status=status, headers=headers)


def raw_pieces(answer):
    if isinstance(answer.raw, list):
        return answer.raw
    size = answer.slice_bytes or len(answer.raw) or 1
    return [answer.raw[at : at + size] for at in range(0, len(answer.raw), size)]


def data_line(payload):
    return f"data: {json.dumps(payload)}\n\n".encode()


def openai_stream(answer, model, chunks):
    def chunk(finish=None, **delta):
        return data_line({"model": model, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    opening = chunk(role="assistant") + (chunk(reasoning=answer.reasoning) if answer.reasoning else b"")
    pieces = [chunk(content=text) for text in chunks]
    for index, (name, arguments) in enumerate(answer.tool_calls):
        call = {"index": index, "id": f"call_{index}", "type": "function", "function": {"name": name}}
        if answer.signature and not index:
            call["extra_content"] = {"google": {"thought_signature": answer.signature}}
        pieces.append(chunk(tool_calls=[call]))
        pieces += [
            chunk(tool_calls=[{"index": index, "function": {"arguments": argument}}])
            for argument in arguments
        ]
    if answer.error:
        return opening, pieces, data_line({"error": {"code": 500, "message": answer.error}})
    usage = dict(zip(("prompt_tokens", "completion_tokens"), answer.usage or (), strict=False))
    if answer.cost is not None:
        usage["cost"] = float(answer.cost)
    usage_chunk = data_line({"model": model, "choices": [], "usage": usage}) if usage else b""
    return opening, pieces, chunk(answer.finish) + usage_chunk + b"data: [DONE]\n\n"


def anthropic_stream(answer, model, chunks):
    def event(name, **fields):
        return f"event: {name}\n".encode() + data_line({"type": name, **fields})

    def start(index, kind):
        return event("content_block_start", index=index, content_block={"type": kind, kind: ""})

    def delta(index, kind, text):
        return event("content_block_delta", index=index, delta={"type": f"{kind}_delta", kind: text})

    first_usage = answer.usage and {"input_tokens": answer.usage[0], "output_tokens": 1}
    opening = event("message_start", message={"model": model, "content": [], "usage": first_usage})
    index = 1 if answer.reasoning else 0
    if answer.reasoning:
        opening += start(0, "thinking") + delta(0, "thinking", answer.reasoning)
        opening += delta(0, "signature", answer.signature) if answer.signature else b""
        opening += event("content_block_stop", index=0)
    opening += start(index, "text")
    pieces = [delta(index, "text", text) for text in chunks]
    for number, (name, arguments) in enumerate(answer.tool_calls):
        pieces.append(event("content_block_stop", index=index))
        index += 1
        block = {"type": "tool_use", "id": f"call_{number}", "name": name, "input": {}}
        pieces.append(event("content_block_start", index=index, content_block=block))
        deltas = ({"type": "input_json_delta", "partial_json": each} for each in ["", *arguments])
        pieces += [event("content_block_delta", index=index, delta=delta) for delta in deltas]
    if answer.error:
        return opening, pieces, event("error", error={"type": "api_error", "message": answer.error})
    stop = {"stop_reason": ANTHROPIC_FINISH.get(answer.finish, answer.finish)}
    last_usage = answer.usage and {"output_tokens": answer.usage[1]}
    closing = event("content_block_stop", index=index) + event("message_delta", delta=stop, usage=last_usage)
    return opening, pieces, closing + event("message_stop")


def responses_stream(answer, model, chunks):
    def event(name, **fields):
        return f"event: response.{name}\n".encode() + data_line({"type": f"response.{name}", **fields})

    def done(index, **item):
        return event("output_item.done", output_index=index, item=item)

    opening = event("created", response={"model": model, "output": []})
    if answer.reasoning:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        opening += event("reasoning_summary_text.delta", delta=answer.reasoning)
        opening += done(0, type="reasoning", id="rs_0", summary=summary, encrypted_content=answer.signature)
    pieces = [event("output_text.delta", output_index=1, delta=text) for text in chunks]
    if chunks:
        pieces.append(done(1, type="message", content=[{"type": "output_text", "text": "".join(chunks)}]))
    for number, (name, arguments) in enumerate(answer.tool_calls):
        index, call = number + 2, {"type": "function_call", "call_id": f"call_{number}", "name": name}
        pieces.append(event("output_item.added", output_index=index, item=call | {"arguments": ""}))
        pieces += [
            event("function_call_arguments.delta", output_index=index, delta=piece) for piece in arguments
        ]
        pieces.append(done(index, **call, arguments="".join(arguments)))
    if answer.error:
        return (
            opening,
            pieces,
            event("failed", response={"error": {"code": "server_error", "message": answer.error}}),
        )
    usage = answer.usage and dict(zip(("input_tokens", "output_tokens"), answer.usage, strict=True))
    if answer.finish in ("stop", "tool_calls"):
        return opening, pieces, event("completed", response={"status": "completed", "usage": usage})
    details = {"reason": "max_output_tokens" if answer.finish == "length" else answer.finish}
    return opening, pieces, event("incomplete", response={"incomplete_details": details, "usage": usage})


def ollama_stream(answer, model, chunks):
    def line(message, **fields):
        return json.dumps({"model": model, "message": message, "done": False, **fields}).encode() + b"\n"

    pieces = [line({"content": text}) for text in chunks]
    for name, arguments in answer.tool_calls:
        function = {"name": name, "arguments": json.loads("".join(arguments) or "{}")}
        pieces.append(line({"tool_calls": [{"function": function}]}))
    counts = dict(zip(("prompt_eval_count", "eval_count"), answer.usage or (), strict=False))
    reason = "stop" if answer.finish == "tool_calls" else answer.finish
    closing = (
        line({}, error=answer.error) if answer.error else line({}, done=True, done_reason=reason, **counts)
    )
    return line({"thinking": answer.reasoning}), pieces, closing


STREAMS = {
    "/v1/chat/completions": openai_stream,
    "/openai/v1/chat/completions": openai_stream,
    "/v1/messages": anthropic_stream,
    "/v1/responses": responses_stream,
    "/api/chat": ollama_stream,
}
