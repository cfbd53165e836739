"""Voting on a turn, and revealing it."""

from typing import Annotated, Self

from fastapi import APIRouter
from pydantic import Field, model_validator

from arena.threads import MAX_CONTESTANTS
from arena.web.api.base import Body, Id, Json
from arena.web.api.shapes import RoundJson, round_json
from arena.web.context import CurrentWorkspace, UserId

router = APIRouter(prefix="/api/arena", tags=["votes"])

_Group = Annotated[list[Id], Field(min_length=1, max_length=MAX_CONTESTANTS)]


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
