"""A suite's history, and the diff between two of its contestants."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from arena import suites
from arena.deciding.diff import Diff
from arena.suites.history import History
from arena.web.api.base import Id
from arena.web.api.suites import OwnSuite
from arena.web.context import CurrentWorkspace, UserId
from arena.workspace.history import changed_cases

router = APIRouter(prefix="/api/suites/{suite_id}", tags=["suites"])


async def _names(
    a: Annotated[Id, Query(description="Without `b`, it is compared with its previous version.")],
    b: Id | None = None,
) -> list[str]:
    return [a] if b is None else [a, b]


DiffNames = Annotated[list[str], Depends(_names)]
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


@router.get("/history")
async def read_history(suite: OwnSuite, workspace: CurrentWorkspace) -> History:
    """The recorded decisions, and each version's pass rate and cost. It holds no single answer."""
    return await workspace.histories.of(suite.id)


@router.post("/diff")
async def read_diff(
    suite: OwnSuite, names: DiffNames, workspace: CurrentWorkspace, user_id: UserId, page: PageNumber = 1
) -> Diff:
    """What broke and what was fixed from `a` to `b`, with the answers to a page of 25 changed cases.

    Your later votes on those cases, and on all that broke or were fixed, are not blind.
    """
    start = (page - 1) * suites.PAGE_SIZE
    return await workspace.histories.diff(
        suite.id, names, lambda diff: changed_cases(diff, start, start + suites.PAGE_SIZE), user_id
    )
