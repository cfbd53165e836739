"""The Suites pages, and the report as a download."""

import asyncio
from urllib.parse import quote

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from arena import suites
from arena.pages import report_name, results_context
from arena.ranking import DEFAULT_MARGIN
from arena.web.api.suites import OwnSuite, ReviewableSuite
from arena.web.context import CurrentWorkspace, UserId, Viewer, page

router = APIRouter(prefix="/suites", include_in_schema=False)

_PROMPTS_LISTED = 50
_EXCERPT_CHARACTERS = 300


@router.get("")
async def list_page(request: Request, workspace: CurrentWorkspace, viewer: Viewer) -> HTMLResponse:
    found = await workspace.suites.all_to_review(viewer)
    return page(request, "suites/list.html", suites=found, owners=suites.owners_for(viewer))


@router.get("/{suite_id}")
async def suite_page(
    request: Request, suite: ReviewableSuite, workspace: CurrentWorkspace, viewer: Viewer
) -> HTMLResponse:
    return await asyncio.to_thread(
        page,
        request,
        "suites/suite.html",
        **results_context(await workspace.suites.results(suite.id, DEFAULT_MARGIN), DEFAULT_MARGIN),
        is_own=viewer.may_automate and suite.owner_id in suites.owners_for(viewer),
        prompts=await workspace.suites.first_prompts(suite.id, _PROMPTS_LISTED, _EXCERPT_CHARACTERS),
        asked_before=await workspace.suites.asked_before(suite.id),
        default_limit=workspace.settings.runtime.max_output_tokens,
    )


@router.get("/{suite_id}/review")
async def review_page(request: Request, suite: ReviewableSuite) -> HTMLResponse:
    return page(request, "suites/review.html", suite=suite, max_reason=suites.MAX_REASON_CHARACTERS)


@router.post("/{suite_id}/report")
async def report(suite: OwnSuite, workspace: CurrentWorkspace, user_id: UserId) -> HTMLResponse:
    """Not a GET, since it notes which answers the reader has now seen by name."""
    _, html = await workspace.suites.report(suite.id, user_id, DEFAULT_MARGIN)
    disposition = f"attachment; filename*=UTF-8''{quote(report_name(suite))}"
    return HTMLResponse(html, headers={"content-disposition": disposition})
