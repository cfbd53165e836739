"""A voter's blind queue on a suite."""

import asyncio
from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from arena.rendering import render
from arena.suites import CaseAnswer, Review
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
    a: SideJson
    b: SideJson


class ReviewJson(Json):
    order: list[str] = Field(description="The cards that wait, the next one first.")
    cards: list[ReviewItemJson]
    votes: int
    can_undo: bool
    left: int
    verdict_is_in: bool


class RevealedJson(Json):
    prompt: str
    a: str
    b: str
    choice: str
    reason: str | None


def _side(written: CaseAnswer) -> SideJson:
    return SideJson(html=render(written.answer.output.markdown), hit_limit=written.answer.output.hit_limit)


def _review_json(review: Review) -> ReviewJson:
    cards = [
        ReviewItemJson(
            id=card.id,
            prompt=card.a.case.prompt,
            system_prompt=card.a.case.system,
            a=_side(card.a),
            b=_side(card.b),
        )
        for card in review.items
    ]
    return ReviewJson.model_validate(vars(review) | {"cards": cards})


@router.post("")
async def resume(
    body: ResumeBody, suite: ReviewableSuite, workspace: CurrentWorkspace, user_id: UserId
) -> ReviewJson:
    """Begins a sitting, or resumes the one that is open."""
    review = await workspace.reviews.resume(suite, user_id, body.held)
    return await asyncio.to_thread(_review_json, review)


@router.post("/choices")
async def choose(
    body: ChoiceBody, suite: ReviewableSuite, workspace: CurrentWorkspace, user_id: UserId
) -> ReviewJson:
    """The choice is stored now, and counts as a vote once the sitting ends."""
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
