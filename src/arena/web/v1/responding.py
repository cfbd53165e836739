"""One chat request's connection: nothing is sent before the first output, and a hang-up stops the call."""

import asyncio
from time import monotonic

from fastapi import Response
from starlette.types import Receive, Scope, Send

from arena.endpoint import Answering, Completion
from arena.errors import ArenaError
from arena.web.errors import status_of
from arena.web.v1.errors import problem_of
from arena.web.v1.replies import Chunks, completion, encode

FRAME_SECONDS = 0.05
KEEP_ALIVE_SECONDS = 15
_STREAM_HEADERS = (
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
)


class CompletionResponse(Response):
    def __init__(self, work: Completion, *, stream: bool, with_usage: bool) -> None:
        super().__init__()
        self._work = work
        self._is_stream = stream
        self._with_usage = with_usage

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        watcher = asyncio.create_task(self._stop_at_hang_up(receive))
        try:
            answering = await self._work.begin()
            if self._is_stream:
                await self._stream(answering, send)
            else:
                await answering.end()
                await Response(completion(answering), 200, _notes(answering), "application/json")(
                    scope, receive, send
                )
        finally:
            watcher.cancel()
            self._work.stop()
        await self._work.sample()

    async def _stop_at_hang_up(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._work.stop()

    async def _stream(self, answering: Answering, send: Send) -> None:
        chunks, outcome, tick = Chunks(answering), answering.call.outcome, asyncio.Event()
        outcome.add_done_callback(lambda _: tick.set())
        loop, sent_at = asyncio.get_running_loop(), monotonic()
        notes = [(name.encode(), value.encode()) for name, value in _notes(answering).items()]
        await send({"type": "http.response.start", "status": 200, "headers": [*_STREAM_HEADERS, *notes]})
        body = chunks.opening() + chunks.news()
        while not outcome.done():
            if body or monotonic() - sent_at > KEEP_ALIVE_SECONDS:
                await send({"type": "http.response.body", "body": body or b": \n\n", "more_body": True})
                sent_at = monotonic()
            loop.call_later(FRAME_SECONDS, tick.set)
            await tick.wait()
            tick.clear()
            body = chunks.news()
        try:
            await answering.end()
            ending = chunks.ending(with_usage=self._with_usage)
        except ArenaError as error:
            ending = b"data: %b\n\n" % encode(problem_of(error, status_of(error)).as_json())
        await send({"type": "http.response.body", "body": body + ending})


def _notes(answering: Answering) -> dict[str, str]:
    """Headers that say what Arena changed."""
    return {"x-arena-output-limit": str(answering.limit.tokens)} if answering.limit.is_fitted else {}
