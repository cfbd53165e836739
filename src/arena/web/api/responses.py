"""Starting, following, reading and stopping one response."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from arena.events import ORIGIN
from arena.settings import MAX_OUTPUT_TOKENS
from arena.voting import Answer
from arena.web.api.base import Body, Id
from arena.web.api.message_stream import HEADERS, message_stream
from arena.web.api.shapes import response_json
from arena.web.context import CurrentWorkspace, ReaderId, UserId
from arena.workspace import Workspace

router = APIRouter(prefix="/api/model-responses", tags=["responses"])

_WantsHtml = Annotated[
    bool, Query(description="Adds `data-html` and `data-response` parts, as the page uses.")
]
_STREAM: dict[int | str, dict[str, Any]] = {
    200: {"description": "An AI SDK UI message stream.", "content": {"text/event-stream": {}}}
}


class StartBody(Body):
    response_id: Id
    max_tokens: Annotated[int, Field(ge=1, le=MAX_OUTPUT_TOKENS)] | None = Field(
        None, description="Lowers the turn's output limit. An answer that only this cuts off is not rated."
    )


@router.post("", response_class=StreamingResponse, responses=_STREAM)
async def start(
    body: StartBody, workspace: CurrentWorkspace, user_id: UserId, html: _WantsHtml = False
) -> StreamingResponse:
    """Starts or retries a response and streams it. Closing the connection does not stop it.

    402 if a budget refuses; 429 past the quota; 409 if it is unknown, running or completed.
    """
    await workspace.threads.start(user_id, body.response_id, body.max_tokens)
    return await _stream(workspace, user_id, body.response_id, html)


@router.get("/{response_id}/stream", response_class=StreamingResponse, responses=_STREAM)
async def follow_response(
    response_id: Id, workspace: CurrentWorkspace, user_id: ReaderId, html: _WantsHtml = False
) -> StreamingResponse:
    """Follows a response from its start."""
    return await _stream(workspace, user_id, response_id, html)


@router.get("")
async def get_response(
    response_id: Annotated[Id, Query(alias="id")], workspace: CurrentWorkspace, user_id: UserId
) -> dict[str, Any]:
    """`{"status": "in_progress"}`, or the response as in its thread once it is `completed` or `failed`."""
    return _result_json(await workspace.threads.read_answer(user_id, response_id))


@router.post("/{response_id}/cancel")
async def cancel(response_id: Id, workspace: CurrentWorkspace, user_id: UserId) -> dict[str, Any]:
    """Stops it. It then reads as `failed` with `ABORTED`, and can be retried."""
    return _result_json(await workspace.threads.stop(user_id, response_id))


def _result_json(answer: Answer) -> dict[str, Any]:
    if answer.status in ("pending", "streaming"):
        return {"status": "in_progress"}
    return response_json(answer, html=False).model_dump(mode="json")


async def _stream(
    workspace: Workspace, viewer_id: str | None, response_id: str, html: bool
) -> StreamingResponse:
    answer, frames = await workspace.threads.follow(viewer_id, response_id)
    headers = {**HEADERS, "x-trace-id": ORIGIN.get().trace_id}
    if answer.identity:
        headers["x-model-id"] = quote(answer.identity.contestant.model_id, safe="/:@~+")

    async def result() -> Answer:
        return await workspace.threads.read_answer(viewer_id, response_id, True)

    return StreamingResponse(message_stream(frames, result, html=html), headers=headers)
