"""Chat completions and the models that they take. Nothing is sent before the first output."""

import asyncio
from time import monotonic
from typing import Any

from fastapi import APIRouter, Response
from starlette.types import Receive, Scope, Send

from arena.endpoint import AUTO, Answering, Completion
from arena.errors import ArenaError
from arena.providers import short_names
from arena.web.context import CurrentWorkspace, UserId
from arena.web.errors import status_of
from arena.web.v1.body import ChatBody
from arena.web.v1.errors import problem_of
from arena.web.v1.replies import Chunks, completion, encode

FRAME_SECONDS = 0.05
KEEP_ALIVE_SECONDS = 15
_STREAM_HEADERS = (
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
)

router = APIRouter(
    prefix="/v1", tags=["endpoint"], responses={"4XX": {"description": "Refused, in OpenAI's shape"}}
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


@router.post("/chat/completions")
async def complete(body: ChatBody, workspace: CurrentWorkspace, user_id: UserId) -> Response:
    """OpenAI's protocol, for any contestant or `arena/auto`. 402 if a budget refuses."""
    with_usage = body.stream_options is not None and body.stream_options.include_usage
    work = Completion(workspace, user_id, body.as_request())
    return CompletionResponse(work, stream=body.stream, with_usage=with_usage)


@router.get("/models")
async def list_models(workspace: CurrentWorkspace) -> dict[str, Any]:
    """`arena/auto`, and each model whose provider has its key."""
    directory = workspace.directory
    models = await directory.models()
    names = short_names(models)
    usable = (model for model in models if model.text_only and not directory.keyless_provider(model.provider))
    listed = [_model_json(names[model.full_id], model.provider) for model in usable]
    return {"object": "list", "data": [_model_json(AUTO, "arena"), *listed]}


@router.get("/models/{name:path}")
async def get_model(name: str, workspace: CurrentWorkspace) -> dict[str, Any]:
    owner = "arena" if name == AUTO else (await workspace.directory.find(name)).provider
    return _model_json(name, owner)


def _model_json(name: str, owner: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": owner}
