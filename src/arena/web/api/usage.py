"""Today's spend, for the sidebar, and releasing doubtful bookings."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from arena.store import now
from arena.usage import MOST_LISTED, Booking
from arena.web.api.base import Body, Id, Json, Time, Usd
from arena.web.context import CurrentWorkspace, UserId, Viewer

router = APIRouter(prefix="/api/usage", tags=["usage"])


class TodayJson(Json):
    spent_usd: Usd
    budget_usd: Usd
    is_bound: bool = Field(description='The spend is "at most" this: a call is unsettled, or hidden.')
    calls_left: int | None = Field(
        None, description="On a team server.", exclude_if=lambda left: left is None
    )


class BookingJson(Json):
    id: str
    booked_at: Time
    amount_usd: Usd
    released_at: Time | None
    released_by: str | None


class BookingsJson(Json):
    doubtful: list[BookingJson]
    released: list[BookingJson]


class ReleaseBody(Body):
    ids: list[Id] = Field(min_length=1, max_length=MOST_LISTED)


@router.get("/today")
async def today(workspace: CurrentWorkspace, user_id: UserId) -> TodayJson:
    """For the UTC day. A hidden turn counts at its worst case, and the sum is then rounded up to a cent."""
    settings, left = workspace.settings, None
    spent = await workspace.usage.spent_today(user_id, settings.personal_budget)
    if settings.is_team:
        left = max(0, settings.budget.user_daily_calls - await workspace.usage.calls_used(user_id))
    return TodayJson(
        spent_usd=spent.cost, budget_usd=settings.personal_budget, is_bound=spent.is_bound, calls_left=left
    )


@router.get("/bookings")
async def bookings(
    workspace: CurrentWorkspace, days: Annotated[int, Query(ge=1, le=36_500)] = 30
) -> BookingsJson:
    """Everyone's calls that count at their worst case because their end was never seen. None is hidden."""
    found = await workspace.usage.bookings(now().date() - timedelta(days - 1))
    return BookingsJson(
        doubtful=list(map(_as_json, found.doubtful)), released=list(map(_as_json, found.released))
    )


@router.post("/bookings/{booking_id}/release")
async def release(booking_id: Id, workspace: CurrentWorkspace, viewer: Viewer) -> BookingJson:
    """Gives the amount back to the budgets, and records who did."""
    return (await release_together(ReleaseBody(ids=[booking_id]), workspace, viewer))[0]


@router.post("/bookings/release")
async def release_together(
    body: ReleaseBody, workspace: CurrentWorkspace, viewer: Viewer
) -> list[BookingJson]:
    """Releases all of these bookings, or none (404)."""
    by = viewer.name if workspace.settings.is_team else "the Usage page"
    return list(map(_as_json, await workspace.usage.release_bookings(body.ids, by)))


def _as_json(booking: Booking) -> BookingJson:
    return BookingJson(
        id=booking.id,
        booked_at=booking.booked_at,
        amount_usd=booking.amount,
        released_at=booking.released_at,
        released_by=booking.released_by,
    )
