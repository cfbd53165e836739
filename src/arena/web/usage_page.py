"""The Usage page."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from arena.store import now
from arena.usage import Spend
from arena.web.context import CurrentWorkspace, UserId
from arena.web.templating import page

router = APIRouter()

_PERIODS = (7, 30, 90)
_CALLS_ON_A_PAGE = 25
_BUDGET_LINE_WITHIN = 4  # times the dearest day; any higher and the bars would be too flat to read


@router.get("/usage", include_in_schema=False)
async def usage(
    request: Request,
    workspace: CurrentWorkspace,
    user_id: UserId,
    days: Annotated[int, Query(ge=1, le=max(_PERIODS))] = 30,
    number: Annotated[int, Query(alias="page", ge=1, le=1_000_000)] = 1,
) -> HTMLResponse:
    last = now().date()
    period = [last - timedelta(back) for back in reversed(range(days))]
    spent, today, history = await workspace.usage.overview(user_id, period[0], _CALLS_ON_A_PAGE, number)
    budget = workspace.settings.personal_budget
    dearest = max((spend.cost for spend in spent.by_day.values()), default=0)
    return page(
        request,
        "usage.html",
        periods=_PERIODS,
        days=days,
        number=number,
        spent=spent,
        today=today,
        history=history,
        bars=[(day, spent.by_day.get(day, Spend())) for day in period],
        top=max(dearest, budget) if not dearest or budget <= dearest * _BUDGET_LINE_WITHIN else dearest,
        budget=budget,
        ceiling=workspace.settings.router.max_cost_usd,
    )
