"""Spells an answer as a chat completion, or as its stream of chunks."""

from time import time
from typing import Any

import msgspec

from arena.core import ToolCall
from arena.endpoint import Answering
from arena.providers import Reply, ToolPiece, tool_call_json

DONE = b"data: [DONE]\n\n"
encode = msgspec.json.Encoder().encode


def completion(answering: Answering) -> bytes:
    reply = answering.call.reply
    text = "" if _is_only_a_refusal(reply) else reply.text
    message: dict[str, Any] = {
        "role": "assistant",
        "content": text or (None if reply.tool_pieces or reply.refusal else ""),
        "refusal": reply.refusal or None,
    }
    if reply.reasoning_parts:
        message["reasoning_content"] = reply.reasoning
    if reply.tool_pieces:
        message["tool_calls"] = [tool_call_json(call) for call in reply.tool_calls]
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(reply)}
    return encode(_head(answering, "chat.completion") | {"choices": [choice], "usage": _usage(answering)})


class Chunks:
    """Each `news` is what has arrived since the last, ready to send."""

    def __init__(self, answering: Answering) -> None:
        self._answering = answering
        self._reply = answering.call.reply
        self._head = b"data: " + encode(_head(answering, "chat.completion.chunk"))[:-1]
        self._texts = self._thoughts = self._tool_pieces = self._revision = 0

    def opening(self) -> bytes:
        return self._chunk({"role": "assistant"})

    def news(self) -> bytes:
        reply, chunks = self._reply, b""
        if reply.revision != self._revision:
            # Text turned out to be reasoning. What was sent as content is not sent again.
            self._revision, self._thoughts, self._texts = reply.revision, self._thoughts + self._texts, 0
        if thoughts := reply.reasoning_parts[self._thoughts :]:
            self._thoughts += len(thoughts)
            chunks += self._chunk({"reasoning_content": "".join(thoughts)})
        if (texts := reply.text_parts[self._texts :]) and not _is_only_a_refusal(reply):
            self._texts += len(texts)
            chunks += self._chunk({"content": "".join(texts)})
        if pieces := reply.tool_pieces[self._tool_pieces :]:
            self._tool_pieces += len(pieces)
            # One to a chunk, since some clients read only the first of a list.
            chunks += b"".join(self._chunk({"tool_calls": [_tool_delta(piece)]}) for piece in pieces)
        return chunks

    def ending(self, *, with_usage: bool) -> bytes:
        refusal = self._chunk({"refusal": self._reply.refusal}) if self._reply.refusal else b""
        usage = with_usage and _usage(self._answering)
        counted = b'%b,"choices":[],"usage":%b}\n\n' % (self._head, encode(usage)) if usage else b""
        return refusal + self._chunk({}, _finish_reason(self._reply)) + counted + DONE

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None) -> bytes:
        choice = encode({"index": 0, "delta": delta, "finish_reason": finish_reason})
        return b'%b,"choices":[%b]}\n\n' % (self._head, choice)


def _head(answering: Answering, kind: str) -> dict[str, Any]:
    call_id = answering.call.reservation.call_id
    return {"id": f"chatcmpl-{call_id}", "object": kind, "created": int(time()), "model": answering.model}


def _is_only_a_refusal(reply: Reply) -> bool:
    """The gate shows a lone refusal as the text, and here it has a field of its own."""
    return bool(reply.refusal) and reply.text_parts == [reply.refusal]


def _tool_delta(piece: ToolPiece) -> dict[str, Any]:
    if piece.id:
        return {"index": piece.number} | tool_call_json(ToolCall(piece.id, piece.name, piece.arguments))
    name = {"name": piece.name} if piece.name else {}
    return {"index": piece.number, "function": name | {"arguments": piece.arguments}}


def _finish_reason(reply: Reply) -> str:
    if reply.hit_limit:
        return "length"
    if reply.was_filtered:
        return "content_filter"
    return "tool_calls" if reply.tool_pieces else "stop"


def _usage(answering: Answering) -> dict[str, Any] | None:
    """None if the provider gave no count, which is not the same as zero."""
    metrics = answering.call.outcome.result().metrics
    if metrics.input_tokens is None or metrics.output_tokens is None:
        return None
    usage: dict[str, Any] = {
        "prompt_tokens": metrics.input_tokens,
        "completion_tokens": metrics.output_tokens,
        "total_tokens": metrics.input_tokens + metrics.output_tokens,
        "cost": float(metrics.cost),
    }
    if metrics.cache_read_tokens is not None:
        usage["prompt_tokens_details"] = {"cached_tokens": metrics.cache_read_tokens}
    if metrics.reasoning_tokens is not None:
        usage["completion_tokens_details"] = {"reasoning_tokens": metrics.reasoning_tokens}
    return usage
