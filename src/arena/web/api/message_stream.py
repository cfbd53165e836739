"""Spells a response's frames as the AI SDK's UI message stream."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from time import monotonic
from typing import Any

import msgspec

from arena.errors import ArenaError
from arena.rendering import LiveRenderer
from arena.threads import Frame
from arena.voting import Answer
from arena.web.api.shapes import NamedResponseJson, ResponseJson, response_json
from arena.web.errors import fit_to_show

HEADERS = {
    "content-type": "text/event-stream",
    "x-vercel-ai-ui-message-stream": "v1",
    "cache-control": "no-cache, no-transform",
    "connection": "keep-alive",
    "x-accel-buffering": "no",
}
_KEEP_ALIVE_SECONDS = 15
_FAILED = "The model could not answer. Try again."
_DONE = b"data: [DONE]\n\n"
_encode = msgspec.json.Encoder().encode


async def message_stream(
    frames: AsyncIterator[Frame], result: Callable[[], Awaitable[Answer]], *, html: bool
) -> AsyncIterator[bytes]:
    writer = _Writer(html)
    yield _part("start")
    sent_at = monotonic()
    try:
        async for frame in frames:
            if parts := writer.write(frame) or (
                b": keep-alive\n\n" if monotonic() - sent_at > _KEEP_ALIVE_SECONDS else b""
            ):
                sent_at = monotonic()
                yield parts
        answer = await result()
    except ArenaError as error:  # the thread was deleted, or the database is away
        yield _part("error", errorText=fit_to_show(error).message) + _DONE
        return
    shown = (
        await asyncio.to_thread(response_json, answer, html=True)
        if html
        else response_json(answer, html=False)
    )
    final = _part("data-response", data=shown.model_dump(mode="json"), transient=True) if html else b""
    yield final + writer.end(answer, shown) + _DONE


def _part(kind: str, **fields: Any) -> bytes:
    return b"data: %b\n\n" % _encode({"type": kind, **fields})


class _Writer:
    """Keeps track of the block, text or reasoning, that is open."""

    def __init__(self, html: bool) -> None:
        self._renderer = LiveRenderer() if html else None
        self._blocks = 0
        self._open: str | None = None

    def write(self, frame: Frame) -> bytes:
        parts = []
        if frame.restarts:
            parts.append(self._close() + _part("data-restart", data={}, transient=True))
            self._renderer = self._renderer and LiveRenderer()
        if frame.reasoning:
            parts.append(self._deltas("reasoning", [frame.reasoning]))
        if frame.text:
            parts.append(self._deltas("text", frame.text))
        if self._renderer and (patch := self._renderer.feed("".join(frame.text))):
            parts.append(_part("data-html", data=patch, transient=True))
        return b"".join(parts)

    def end(self, answer: Answer, shown: ResponseJson) -> bytes:
        failure = answer.failure
        if failure and failure.code == "ABORTED":
            return _part("abort", reason=failure.message)
        # An empty answer ends like any other; only reading the response shows the failure.
        if answer.status == "completed" or (failure and failure.code == "EMPTY_RESPONSE"):
            metrics = shown.metrics if isinstance(shown, NamedResponseJson) else None
            extra = {"messageMetadata": {"metrics": metrics.model_dump()}} if metrics else {}
            return self._finish("length" if answer.output.hit_limit else "stop", extra)
        error = _part("error", errorText=failure.message if failure and failure.neutral else _FAILED)
        return error + self._finish("error", {}) if self._blocks else error

    def _finish(self, reason: str, extra: dict[str, Any]) -> bytes:
        step = self._close() if self._blocks else _part("start-step")
        return step + _part("finish-step") + _part("finish", finishReason=reason, **extra)

    def _deltas(self, kind: str, pieces: list[str]) -> bytes:
        opening = b""
        if self._open != kind:
            opening = self._close() if self._blocks else _part("start-step")
            self._open, self._blocks = kind, self._blocks + 1
            opening += _part(f"{kind}-start", id=str(self._blocks))
        delta, block = f"{kind}-delta", str(self._blocks)
        return opening + b"".join(_part(delta, id=block, delta=piece) for piece in pieces)

    def _close(self) -> bytes:
        kind, self._open = self._open, None
        return _part(f"{kind}-end", id=str(self._blocks)) if kind else b""
