"""Today's spend, for the sidebar."""

from fastapi import APIRouter
from pydantic import Field

from arena.web.api.base import Json, Usd
from arena.web.context import CurrentWorkspace, UserId

router = APIRouter(prefix="/api/usage", tags=["usage"])


class TodayJson(Json):
    spent_usd: Usd
    budget_usd: Usd
    is_bound: bool = Field(description='The spend is "at most" this: a call is unsettled, or hidden.')
    calls_left: int | None = Field(
        None, description="On a team server.", exclude_if=lambda left: left is None
    )


@router.get("/today")
async def today(workspace: CurrentWorkspace, user_id: UserId) -> TodayJson:
    """For the UTC day. While it has calls of a hidden comparison, the sum is rounded up to a whole cent."""
    spent = await workspace.usage.spent_today(user_id)
    settings, left = workspace.settings, None
    if settings.is_team:
        left = max(0, settings.budget.user_daily_calls - await workspace.usage.calls_used(user_id))
    return TodayJson(
        spent_usd=spent.cost, budget_usd=settings.personal_budget, is_bound=spent.is_bound, calls_left=left
    )
