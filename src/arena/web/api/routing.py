"""Where the router would send a prompt."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from arena.core import Case
from arena.providers import name_of, short_names
from arena.routing import Task, basis_in_words
from arena.threads import MAX_PROMPT_CHARACTERS
from arena.web.api.base import Body, Json, Usd
from arena.web.context import CurrentWorkspace, Viewer

router = APIRouter(prefix="/api/router", tags=["router"])


class PromptBody(Body):
    prompt: Annotated[str, Field(min_length=1, max_length=MAX_PROMPT_CHARACTERS)]


class CandidateJson(Json):
    model: str
    score: float | None = Field(description="The expected share of preference. Null without votes.")
    quality: float | None = Field(description="Twice the expected share against the strongest.")
    estimated_cost_usd: Usd | None
    is_over_ceiling: bool


class PastResultJson(Json):
    model: str
    wins: int
    ties: int
    losses: int


class SimilarJson(Json):
    prompt: str
    results: list[PastResultJson]


class DecisionJson(Json):
    step: str = Field(description="tiers, ratings or per_prompt.")
    basis: str
    rationale: list[str]
    candidates: list[CandidateJson] = Field(description="The one chosen, then those tried if it fails.")
    similar: list[SimilarJson] = Field(description="Voted prompts, of those that the asker may read.")


@router.post("/decisions")
async def try_prompt(body: PromptBody, workspace: CurrentWorkspace, viewer: Viewer) -> DecisionJson:
    """Calls no model and stores nothing."""
    models = await workspace.directory.models()
    decision = await workspace.router.decide(
        Task(Case.of(body.prompt), workspace.settings), asker=viewer, models=models
    )
    names = short_names(models)
    return DecisionJson(
        step=decision.basis.step,
        basis=basis_in_words(decision.basis),
        rationale=list(decision.rationale),
        candidates=[
            CandidateJson(
                model=name_of(candidate.contestant, names),
                score=candidate.score,
                quality=candidate.quality,
                estimated_cost_usd=candidate.likely_cost,
                is_over_ceiling=candidate.is_over_ceiling,
            )
            for candidate in decision.ranked
        ],
        similar=[
            SimilarJson(
                prompt=similar.prompt,
                results=[PastResultJson(**record._asdict()) for record in similar.records],
            )
            for similar in decision.similar
        ],
    )
