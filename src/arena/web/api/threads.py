"""Reading, searching, renaming, sharing and deleting threads."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from arena.errors import InvalidInputError, SignInError
from arena.threads import ThreadSummary
from arena.web.api.base import Body, Id, Json, SearchText, Time
from arena.web.api.shapes import ThreadJson, thread_json
from arena.web.context import CurrentWorkspace, ReaderId, UserId

router = APIRouter(prefix="/api/arena/threads", tags=["threads"])


class ThreadSummaryJson(Json):
    id: str
    title: str
    updated_at: Time


class ThreadChangeBody(Body):
    title: Id | None = None
    shared: bool | None = Field(None, description="Anyone with the link may read it.")


@router.get("")
async def get_threads(
    workspace: CurrentWorkspace,
    user_id: ReaderId,
    thread_id: Annotated[Id | None, Query(alias="id")] = None,
    html: Annotated[bool, Query(description="With `id`: add each answer as HTML.")] = False,
    q: Annotated[SearchText, Query(description="Words in a title, a prompt or a revealed answer.")] = "",
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
    offset: Annotated[int, Query(ge=0, le=1_000_000)] = 0,
) -> ThreadJson | list[ThreadSummaryJson]:
    """With `id`, that thread. Without, the caller's threads, most recently updated first."""
    if thread_id is not None:
        thread = await workspace.threads.read(user_id, thread_id)
        return await asyncio.to_thread(thread_json, thread, html=html)
    if user_id is None:
        raise SignInError
    return [_summary_json(summary) for summary in await workspace.threads.search(user_id, q, limit, offset)]


class SeatJson(Json):
    id: str
    effort: str | None


@router.get("/{thread_id}/lineup")
async def lineup(thread_id: Id, workspace: CurrentWorkspace, user_id: UserId) -> list[SeatJson]:
    """The last turn's `models`, by name and not by label. 409 while Arena's picks are secret."""
    return [
        SeatJson(id=contestant.name, effort=None)
        if contestant.variant
        else SeatJson(id=f"{contestant.provider}:{contestant.model_id}", effort=contestant.effort)
        for contestant in await workspace.threads.lineup(user_id, thread_id)
    ]


@router.patch("/{thread_id}")
async def change(
    thread_id: Id, body: ThreadChangeBody, workspace: CurrentWorkspace, user_id: UserId
) -> ThreadSummaryJson:
    """Renames it, shares it, or makes it private again."""
    summary = None
    if body.title is not None:
        summary = await workspace.threads.rename(user_id, thread_id, body.title)
    if body.shared is not None:
        summary = await workspace.threads.share(user_id, thread_id, body.shared)
    if summary is None:
        raise InvalidInputError("Give a title, or shared, or both.")
    return _summary_json(summary)


@router.delete("/{thread_id}", status_code=204)
async def delete(thread_id: Id, workspace: CurrentWorkspace, user_id: UserId) -> None:
    """Its prompts and answers go. Its votes and its spend stay, without any text."""
    await workspace.threads.delete(user_id, thread_id)


def _summary_json(summary: ThreadSummary) -> ThreadSummaryJson:
    return ThreadSummaryJson(**vars(summary))
