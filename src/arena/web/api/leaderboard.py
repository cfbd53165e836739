"""The leaderboard and the verdict."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from arena.leaderboard import (
    MAX_MARGIN,
    BoardSummary,
    Period,
    Selection,
    SwitchSummary,
    VoteKind,
    Voter,
    find_contestant,
    judge_switch,
    summarise_board,
    summarise_switch,
    with_estimated_saving,
)
from arena.ranking import DEFAULT_MARGIN
from arena.web.context import CurrentWorkspace, UserId

router = APIRouter(prefix="/api/leaderboard", tags=["leaderboard"])

Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class BoardQuery(BaseModel):
    votes: VoteKind = Field(
        default="blind", description="Blind or open votes by people, or model-labelled ones."
    )
    voter: Voter = "everyone"
    task: Text = Field(default="", description="A kind of task, or a file's category.")
    period: Period = "all"
    style: bool = Field(default=False, description="Control for the length and formatting of answers.")
    margin: float = Field(
        default=DEFAULT_MARGIN, ge=0, le=MAX_MARGIN, description="Points behind that still are good enough."
    )

    def selection(self, viewer_id: str) -> Selection:
        return Selection.of(
            viewer_id,
            votes=self.votes,
            voter=self.voter,
            task=self.task,
            period=self.period,
            style=self.style,
        )


class VerdictQuery(BoardQuery):
    current: Text
    candidate: Text


@router.get("")
async def leaderboard(
    query: Annotated[BoardQuery, Query()], workspace: CurrentWorkspace, user_id: UserId
) -> BoardSummary:
    """Ratings, and what they allow one to say. A turn that is still hidden leaves no trace here."""
    board = await workspace.leaderboards.board(query.selection(user_id))
    return await asyncio.to_thread(summarise_board, board, query.margin)


@router.get("/verdict")
async def verdict(
    query: Annotated[VerdictQuery, Query()], workspace: CurrentWorkspace, user_id: UserId
) -> SwitchSummary:
    """Is the candidate at most the margin worse than the current one? Safe to ask after every vote."""
    board = await workspace.leaderboards.board(query.selection(user_id))
    current = await find_contestant(query.current, board, workspace.directory)
    candidate = await find_contestant(query.candidate, board, workspace.directory)
    switch = await asyncio.to_thread(judge_switch, board, current, candidate, query.margin)
    return summarise_switch(board, await with_estimated_saving(switch, board, workspace.directory))
