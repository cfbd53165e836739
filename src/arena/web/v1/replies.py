"""Spells an answer as a chat completion, or as its stream of chunks."""

from time import time
from typing import Any

from arena.core import ToolCall
from arena.endpoint import Answering
from arena.providers import ToolPiece, tool_call_json
from arena.web.v1.errors import Problem
from arena.web.v1.spelling import Speller, encode, usage_json

DONE = b"data: [DONE]\n\n"


class ChatSpeller(Speller):
    def __init__(self, answering: Answering, *, with_usage: bool) -> None:
        super().__init__(answering)
        self._with_usage = with_usage
        self._chunk_head = b"data: " + encode(self._head("chat.completion.chunk"))[:-1]
        self._tool_pieces = 0

    def whole(self) -> bytes:
        reply = self.reply
        text = "" if self.is_only_a_refusal else reply.text
        message: dict[str, Any] = {
            "role": "assistant",
            "content": text or (None if reply.tool_pieces or reply.refusal else ""),
            "refusal": reply.refusal or None,
            **self._annotations(),
        }
        if reply.reasoning_parts:
            message["reasoning_content"] = reply.reasoning
        if reply.tool_pieces:
            message["tool_calls"] = [self._signed(call) for call in reply.tool_calls]
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": self._finish_reason()}
        cited = {"citations": [source.url for source in reply.sources]} if reply.sources else {}
        return encode(self._head("chat.completion") | {"choices": [choice], "usage": self._usage()} | cited)

    def opening(self) -> bytes:
        return self._chunk({"role": "assistant"})

    def news(self) -> bytes:
        thought, text = self.take_unsent()
        chunks = self._chunk({"reasoning_content": thought}) if thought else b""
        if text and not self.is_only_a_refusal:
            chunks += self._chunk({"content": text})
        pieces = self.reply.tool_pieces[self._tool_pieces :]
        self._tool_pieces += len(pieces)
        # One to a chunk, since some clients read only the first of a list.
        return chunks + b"".join(self._chunk({"tool_calls": [self._tool_delta(piece)]}) for piece in pieces)

    def ending(self) -> bytes:
        last = self._annotations() | ({"refusal": self.reply.refusal} if self.reply.refusal else {})
        usage = self._with_usage and self._usage()
        counted = b'%b,"choices":[],"usage":%b}\n\n' % (self._chunk_head, encode(usage)) if usage else b""
        return (self._chunk(last) if last else b"") + self._chunk({}, self._finish_reason()) + counted + DONE

    def failure(self, problem: Problem) -> bytes:
        return b"data: %b\n\n" % encode(problem.as_json())

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None) -> bytes:
        choice = encode({"index": 0, "delta": delta, "finish_reason": finish_reason})
        return b'%b,"choices":[%b]}\n\n' % (self._chunk_head, choice)

    def _head(self, kind: str) -> dict[str, Any]:
        model = self.answering.model
        return {"id": f"chatcmpl-{self.call_id}", "object": kind, "created": int(time()), "model": model}

    def _annotations(self) -> dict[str, Any]:
        cited = [{"type": "url_citation", "url_citation": citation} for citation in self.citations()]
        return {"annotations": cited} if cited else {}

    def _signed(self, call: ToolCall) -> dict[str, Any]:
        signature = self.reply.signatures.get(call.id)
        extra = {"extra_content": {"google": {"thought_signature": signature}}} if signature else {}
        return tool_call_json(call) | extra

    def _tool_delta(self, piece: ToolPiece) -> dict[str, Any]:
        if piece.id:
            return {"index": piece.number} | self._signed(ToolCall(piece.id, piece.name, piece.arguments))
        name = {"name": piece.name} if piece.name else {}
        return {"index": piece.number, "function": name | {"arguments": piece.arguments}}

    def _finish_reason(self) -> str:
        if self.reply.hit_limit:
            return "length"
        if self.reply.was_filtered:
            return "content_filter"
        return "tool_calls" if self.reply.tool_pieces else "stop"

    def _usage(self) -> dict[str, Any] | None:
        return usage_json(self.metrics, "prompt", "completion")
