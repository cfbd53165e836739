"""The Compare and Models pages, the API's docs and the health check."""

import asyncio

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from arena.threads import MAX_CONTESTANTS
from arena.web.api.base import Id
from arena.web.api.shapes import thread_json
from arena.web.context import CurrentWorkspace, ReaderId
from arena.web.sessions import public_address
from arena.web.templating import page

router = APIRouter()


@router.get("/", include_in_schema=False)
async def compare(
    request: Request, workspace: CurrentWorkspace, user_id: ReaderId, thread: Id | None = None
) -> HTMLResponse:
    if thread is None and user_id is None:
        return page(request, "landing.html")
    shown = None
    if thread is not None:
        found = await workspace.threads.read(user_id, thread)
        shown = await asyncio.to_thread(thread_json, found, html=True)
    return page(
        request,
        "compare.html",
        thread=shown.model_dump(mode="json") if shown else None,
        address=public_address(request, workspace.settings),
        max_contestants=MAX_CONTESTANTS,
        default_limit=workspace.settings.runtime.max_output_tokens,
    )


@router.get("/models", include_in_schema=False)
async def models(request: Request) -> HTMLResponse:
    return page(request, "models.html")


@router.get("/docs", include_in_schema=False)
async def api_docs(request: Request) -> HTMLResponse:
    return page(request, "api_docs.html")


@router.get("/healthz", tags=["server"])
async def health(workspace: CurrentWorkspace) -> dict[str, str]:
    """200 while the database answers."""
    await workspace.ping()
    return {"status": "ok"}
