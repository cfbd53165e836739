"""Creating a turn, asking beforehand what it could cost, voting on it and revealing it."""

from typing import Annotated, Self

from fastapi import APIRouter
from pydantic import Field, model_validator

from arena.accounts import Person
from arena.calls import Limits
from arena.core import Case, Contestant, Effort
from arena.errors import ForbiddenError
from arena.leaderboard import MAX_POOL
from arena.settings import MAX_OUTPUT_TOKENS
from arena.threads import MAX_CONTESTANTS, TurnRequest
from arena.voting import Answer
from arena.web.api.base import Body, Id, Json, Time, Usd
from arena.web.api.shapes import FittedTokens, RoundJson, round_json
from arena.web.context import CurrentWorkspace, UserId, Viewer
from arena.web.errors import ErrorJson
from arena.workspace import Workspace

router = APIRouter(prefix="/api/arena", tags=["turns"])

_Group = Annotated[list[Id], Field(min_length=1, max_length=MAX_CONTESTANTS)]


class ModelChoice(Body):
    id: Id
    name: Id | None = Field(None, description="Ignored: the catalog's name is used.")
    effort: Effort | None = None


class TurnBody(Body):
    prompt: str
    thread_id: Id | None = Field(description="Null starts a thread.")
    models: Annotated[list[ModelChoice], Field(min_length=1, max_length=MAX_POOL)] | None = Field(
        None, description="A follow-up may leave this out, to keep the seats."
    )
    pick: Annotated[int, Field(ge=2, le=MAX_CONTESTANTS)] | None = Field(
        None, description="Arena picks this many of `models`, and keeps them secret until the reveal."
    )
    blind: bool = False
    shared: bool | None = None
    system_prompt: str | None = Field(None, description="A follow-up keeps the last one. Blank clears it.")
    max_tokens: Annotated[int, Field(ge=1, le=MAX_OUTPUT_TOKENS)] | None = None
    allow_over_budget: bool = Field(
        False, description="Lifts the ceiling for one call, never a daily budget."
    )

    @model_validator(mode="after")
    def _check_pick(self) -> Self:
        if self.pick is None and len(self.models or ()) > MAX_CONTESTANTS:
            raise ValueError(
                f"A turn takes at most {MAX_CONTESTANTS} models, unless `pick` makes them a pool"
            )
        if self.pick and not self.models:
            raise ValueError("`pick` needs `models` to pick from")
        if self.pick and not self.blind and "blind" in self.model_fields_set:
            raise ValueError("A turn with `pick` is always blind")
        return self


class HiddenSeatJson(Json):
    id: str
    label: str


class NamedSeatJson(HiddenSeatJson):
    model_id: str
    model_name: str


class CreatedTurnJson(Json):
    thread_id: str
    thread_title: str
    thread_updated_at: Time
    turn_id: str
    fitted_tokens: FittedTokens
    responses: list[NamedSeatJson | HiddenSeatJson]


class EstimateJson(Json):
    at_most_usd: Usd | None
    max_tokens: int | None = Field(description="The output limit that every contestant would get.")
    fitted_tokens: FittedTokens
    refusal: ErrorJson | None


@router.post("/turns", status_code=201)
async def create_turn(body: TurnBody, workspace: CurrentWorkspace, viewer: Viewer) -> CreatedTurnJson:
    """Calls no model: start each response with `POST /api/model-responses`.

    A blind turn is checked against the budgets here, as a whole (402, or 429 for the quota).
    """
    request, named = await _turn_request(body, workspace, viewer)
    thread = await workspace.threads.create_turn(viewer.id, request, named, body.pick)
    turn = thread.turns[-1]
    return CreatedTurnJson(
        thread_id=thread.id,
        thread_title=thread.title,
        thread_updated_at=thread.updated_at,
        turn_id=turn.id,
        fitted_tokens=turn.fitted_tokens,
        responses=[_seat_json(answer) for answer in turn.answers],
    )


@router.post("/estimates")
async def estimate_turn(body: TurnBody, workspace: CurrentWorkspace, viewer: Viewer) -> EstimateJson:
    """The most that this turn could cost, and the refusal that it would meet. Stores nothing."""
    request, named = await _turn_request(body, workspace, viewer)
    estimate = await workspace.threads.estimate(viewer.id, request, named, body.pick)
    error = estimate.refusal
    refusal = ErrorJson(error=error.message, code=error.code) if error else None
    return EstimateJson(
        at_most_usd=estimate.at_most,
        max_tokens=estimate.max_tokens,
        fitted_tokens=estimate.fitted_tokens,
        refusal=refusal,
    )


async def _turn_request(
    body: TurnBody, workspace: Workspace, viewer: Person
) -> tuple[TurnRequest, list[Contestant]]:
    if body.allow_over_budget and not viewer.is_admin:
        raise ForbiddenError("Only an admin may lift the ceiling.")
    contestants = [
        await workspace.directory.find(model_choice.id, model_choice.effort, viewer.id)
        for model_choice in body.models or ()
    ]
    shared_by_default = body.thread_id is None and workspace.settings.team.share_by_default
    request = TurnRequest(
        case=Case.of(body.prompt, body.system_prompt),
        contestants=contestants[: body.pick] or None,
        source="page",
        thread_id=body.thread_id,
        blind=body.blind,
        shared=shared_by_default if body.shared is None else body.shared,
        limits=Limits(body.max_tokens, body.allow_over_budget),
    )
    return request, contestants


def _seat_json(answer: Answer) -> HiddenSeatJson:
    if answer.identity is None:
        return HiddenSeatJson(id=answer.id, label=answer.label)
    contestant = answer.identity.contestant
    return NamedSeatJson(
        id=answer.id, label=answer.label, model_id=contestant.model_id, model_name=contestant.name
    )


class VoteBody(Body):
    turn_id: Id
    response_id: Id | None = Field(None, description="The best answer.")
    ranking: Annotated[list[_Group], Field(min_length=1, max_length=MAX_CONTESTANTS)] | None = Field(
        None, description="Response ids, best first, with ties grouped. Answers left out are below the rest."
    )
    all_bad: bool = False

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if sum(map(bool, (self.response_id, self.ranking, self.all_bad))) != 1:
            raise ValueError("A vote has exactly one of responseId, ranking and allBad")
        return self


class CastVoteJson(Json):
    response_id: str | None = Field(description="The one answer in first place.")
    round: RoundJson


@router.post("/votes")
@router.put("/votes")
async def vote(body: VoteBody, workspace: CurrentWorkspace, user_id: UserId) -> CastVoteJson:
    """Reveals the turn. A later vote becomes the current pick; the blind one stays, and ratings use it."""
    ranking = [[body.response_id]] if body.response_id else body.ranking or []
    turn = await workspace.threads.vote(user_id, body.turn_id, ranking)
    winner_id = turn.winner.id if turn.winner else None
    return CastVoteJson(response_id=winner_id, round=round_json(turn, html=False))


@router.post("/turns/{turn_id}/reveal")
async def reveal(turn_id: Id, workspace: CurrentWorkspace, user_id: UserId) -> RoundJson:
    """Reveals this turn, and with it the thread's other hidden turns. Later votes on them are not blind."""
    return round_json(await workspace.threads.reveal(user_id, turn_id), html=False)
