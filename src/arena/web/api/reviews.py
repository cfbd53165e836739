"""A voter's blind queue on a suite."""

import asyncio
from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from arena.rendering import render_case, render_pair
from arena.suites import Review
from arena.suites.review.reviews import ReviewItem
from arena.web.api.base import Body, Id, Json
from arena.web.api.suites import ReviewableSuite
from arena.web.context import CurrentWorkspace, UserId

router = APIRouter(prefix="/api/suites/{suite_id}/sitting", tags=["suites"])


class ResumeBody(Body):
    held: list[Id] = Field([], max_length=100, description="Cards that you have, and need not be sent.")


class ChoiceBody(ResumeBody):
    card_id: Id
    choice: Literal["a", "b", "tie", "all_bad", "skip"]
    reason: str = ""


class SideJson(Json):
    html: str
    hit_limit: bool


class ReviewItemJson(Json):
    id: str
    prompt: str
    system_prompt: str | None
    case_html: str
    reason: str = Field(description="What was typed before an undo.")
    a: SideJson
    b: SideJson


class ReviewJson(Json):
    order: list[str] = Field(description="The cards that wait, the next one first.")
    cards: list[ReviewItemJson]
    votes: int
    can_undo: bool
    left: int
    verdict_is_in: bool
    outlook: str = Field("", description="What more votes can show, or why no pair is left.")


class RevealedJson(Json):
    prompt: str
    a: str
    b: str
    choice: str
    reason: str | None


def _card_json(item: ReviewItem) -> ReviewItemJson:
    case, a, b = item.a.case, item.a.answer.output, item.b.answer.output
    html_a, html_b = render_pair(a, b)
    return ReviewItemJson(
        id=item.id,
        prompt=case.prompt,
        system_prompt=case.system,
        case_html=render_case(case),
        reason=item.reason or "",
        a=SideJson(html=html_a, hit_limit=a.hit_limit),
        b=SideJson(html=html_b, hit_limit=b.hit_limit),
    )


def _review_json(review: Review) -> ReviewJson:
    cards = [_card_json(item) for item in review.items]
    return ReviewJson.model_validate(vars(review) | {"cards": cards})


@router.post("")
async def resume(
    body: ResumeBody, suite: ReviewableSuite, workspace: CurrentWorkspace, user_id: UserId
) -> ReviewJson:
    """Begins a review, or resumes the one that is open."""
    review = await workspace.reviews.resume(suite, user_id, body.held)
    return await asyncio.to_thread(_review_json, review)


@router.post("/choices")
async def choose(
    body: ChoiceBody, suite: ReviewableSuite, workspace: CurrentWorkspace, user_id: UserId
) -> ReviewJson:
    """The choice is stored now, and counts as a vote once the review ends."""
    await workspace.reviews.choose(suite, user_id, body.card_id, body.choice, body.reason)
    return await resume(body, suite, workspace, user_id)


@router.post("/undo")
async def undo(
    body: ResumeBody, suite: ReviewableSuite, workspace: CurrentWorkspace, user_id: UserId
) -> ReviewJson:
    await workspace.reviews.undo(suite, user_id)
    return await resume(body, suite, workspace, user_id)


@router.post("/end")
async def end(suite: ReviewableSuite, workspace: CurrentWorkspace, user_id: UserId) -> list[RevealedJson]:
    """Reveals the names of the comparisons that were voted on."""
    revealed = await workspace.reviews.end(suite.id, user_id)
    return [RevealedJson(**vars(pair)) for pair in revealed]
