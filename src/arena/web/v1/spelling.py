"""What the protocols share in spelling an answer, whole or as a stream."""

import json
from abc import ABC, abstractmethod
from typing import Any

import msgspec

from arena.calls import Metrics
from arena.endpoint import Answering
from arena.web.v1.errors import Problem

_ENCODER = msgspec.json.Encoder()


def encode(value: object) -> bytes:
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError:  # a tool call's arguments may spell half a surrogate pair
        return json.dumps(value).encode()


def named_event(name: str, /, **fields: Any) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name.encode(), encode({"type": name, **fields}))


def usage_json(metrics: Metrics, sent: str, written: str) -> dict[str, Any] | None:
    """In either of OpenAI's wordings. None if the provider gave no count, which is not the same as zero."""
    if metrics.input_tokens is None or metrics.output_tokens is None:
        return None
    usage: dict[str, Any] = {
        f"{sent}_tokens": metrics.input_tokens,
        f"{written}_tokens": metrics.output_tokens,
        "total_tokens": metrics.input_tokens + metrics.output_tokens,
        "cost": float(metrics.cost),
    }
    if metrics.cache_read_tokens is not None:
        usage[f"{sent}_tokens_details"] = {"cached_tokens": metrics.cache_read_tokens}
    if metrics.reasoning_tokens is not None:
        usage[f"{written}_tokens_details"] = {"reasoning_tokens": metrics.reasoning_tokens}
    return usage


class Speller(ABC):
    """For one answer. Either `whole` is called, or `opening`, `news` again and again, and an end."""

    keep_alive = b": \n\n"

    def __init__(self, answering: Answering) -> None:
        self.answering = answering
        self.reply = answering.call.reply
        self.call_id = answering.call.reservation.call_id
        self._texts = self._thoughts = self._revision = 0

    @abstractmethod
    def whole(self) -> bytes: ...

    @abstractmethod
    def opening(self) -> bytes: ...

    @abstractmethod
    def news(self) -> bytes:
        """What has arrived since the last time."""

    @abstractmethod
    def ending(self) -> bytes: ...

    @abstractmethod
    def failure(self, problem: Problem) -> bytes: ...

    @property
    def metrics(self) -> Metrics:
        return self.answering.call.ended.result().metrics

    @property
    def is_only_a_refusal(self) -> bool:
        """The gate shows a lone refusal as the text, and OpenAI's protocols have a field for it."""
        return bool(self.reply.refusal) and self.reply.text_parts == [self.reply.refusal]

    def take_unsent(self) -> tuple[str, str]:
        """Reasoning, and text."""
        reply = self.reply
        if reply.revision != self._revision:
            # Text turned out to be reasoning. What was sent as text is not sent again.
            self._revision, self._thoughts, self._texts = reply.revision, self._thoughts + self._texts, 0
        thoughts, texts = reply.reasoning_parts[self._thoughts :], reply.text_parts[self._texts :]
        self._thoughts, self._texts = self._thoughts + len(thoughts), self._texts + len(texts)
        return "".join(thoughts), "".join(texts)

    def citations(self) -> list[dict[str, Any]]:
        """Arena keeps a source for the answer as a whole, and not the words that it stands behind."""
        span = {"start_index": 0, "end_index": len(self.reply.text)}
        return [
            {"url": source.url, "title": source.title or source.url, **span} for source in self.reply.sources
        ]
