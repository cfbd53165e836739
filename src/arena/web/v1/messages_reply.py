"""Spells an answer as one of Anthropic's messages, or as its stream of events."""

import json
from typing import Any

from arena.endpoint import Answering
from arena.providers import arguments_object
from arena.web.v1.errors import Problem
from arena.web.v1.spelling import Speller, encode, named_event


class MessagesSpeller(Speller):
    """Blocks follow one another, and a provider's calls may be interleaved. So those are sent whole, last."""

    keep_alive = named_event("ping")

    def __init__(self, answering: Answering, *, shows_thinking: bool) -> None:
        super().__init__(answering)
        self._shows_thinking = shows_thinking
        self._index = -1
        self._open: str | None = None  # the type of the block that is being streamed
        self._thought: list[str] = []

    def whole(self) -> bytes:
        thought, text = self.take_unsent()
        content: list[dict[str, Any]] = []
        if thought and self._shows_thinking:
            content.append({"type": "thinking", "thinking": thought, "signature": self._signature(thought)})
        if text:
            citations = {"citations": self._cited()} if self.reply.sources else {}
            content.append({"type": "text", "text": text, **citations})
        return encode(self._message([*content, *self._tool_uses()], self._usage()) | self._stop())

    def opening(self) -> bytes:
        return named_event(
            "message_start", message=self._message([], {"input_tokens": 0, "output_tokens": 0})
        )

    def news(self) -> bytes:
        thought, text = self.take_unsent()
        events = b""
        if thought and self._shows_thinking:
            events += self._continue("thinking", signature="") + self._delta("thinking", thinking=thought)
            self._thought.append(thought)
        return events + self._continue("text") + self._delta("text", text=text) if text else events

    def ending(self) -> bytes:
        cited = self._cited() if self._open == "text" else []
        events = b"".join(self._delta("citations", citation=citation) for citation in cited)
        for use in self._tool_uses():
            events += self._start(use | {"input": {}})
            events += self._delta("input_json", partial_json=json.dumps(use["input"]))
        closing = named_event("message_delta", delta=self._stop(), usage=self._usage())
        return events + self._close() + closing + named_event("message_stop")

    def failure(self, problem: Problem) -> bytes:
        return named_event("error", error=problem.as_anthropic_json()["error"])

    def _continue(self, kind: str, **fields: str) -> bytes:
        return b"" if self._open == kind else self._start({"type": kind, kind: "", **fields})

    def _start(self, block: dict[str, Any]) -> bytes:
        closed = self._close()
        self._index, self._open = self._index + 1, block["type"]
        return closed + named_event("content_block_start", index=self._index, content_block=block)

    def _delta(self, kind: str, **fields: Any) -> bytes:
        return named_event(
            "content_block_delta", index=self._index, delta={"type": f"{kind}_delta", **fields}
        )

    def _close(self) -> bytes:
        if self._open is None:
            return b""
        signature = self._signature("".join(self._thought)) if self._open == "thinking" else ""
        self._open, self._thought = None, []
        signed = self._delta("signature", signature=signature) if signature else b""
        return signed + named_event("content_block_stop", index=self._index)

    def _signature(self, thought: str) -> str:
        """Only Claude signs its thinking."""
        signed = (block for block in self.reply.thought_blocks if block.get("thinking") == thought)
        return next((str(block.get("signature", "")) for block in signed), "")

    def _message(self, content: list[dict[str, Any]], usage: dict[str, Any]) -> dict[str, Any]:
        head = {
            "id": f"msg_{self.call_id}",
            "type": "message",
            "role": "assistant",
            "model": self.answering.model,
        }
        return head | {"content": content, "stop_reason": None, "stop_sequence": None, "usage": usage}

    def _cited(self) -> list[dict[str, Any]]:
        usual = {"type": "web_search_result_location", "cited_text": "", "encrypted_index": ""}
        return [usual | {"url": source.url, "title": source.title} for source in self.reply.sources]

    def _tool_uses(self) -> list[dict[str, Any]]:
        return [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_object(call.arguments)}
            for call in self.reply.tool_calls
        ]

    def _stop(self) -> dict[str, Any]:
        reply = self.reply
        usual = "tool_use" if reply.tool_pieces else "stop_sequence" if reply.stop_sequence else "end_turn"
        reason = "max_tokens" if reply.hit_limit else "refusal" if reply.finish == "refusal" else usual
        return {"stop_reason": reason, "stop_sequence": reply.stop_sequence}

    def _usage(self) -> dict[str, Any]:
        """The protocol has no way to say that a count is unknown."""
        metrics = self.metrics
        read, written = metrics.cache_read_tokens or 0, metrics.cache_write_tokens or 0
        return {
            "input_tokens": max(0, (metrics.input_tokens or 0) - read - written),
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": metrics.output_tokens or 0,
            "cost": float(metrics.cost),
        }
