"""Calls that were booked at their worst case because their end was never seen, and releasing them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from sqlalchemy import ColumnElement, Connection, case, select, update

from arena.errors import NotFoundError
from arena.store import lock, now
from arena.store.tables import calls, responses, suites
from arena.usage.spending import IS_IN_HIDDEN_TURN

MOST_LISTED = 100
_LONGEST_CALL = timedelta(hours=6)  # one still unsettled by then has lost its process


@dataclass(frozen=True)
class Booking:
    """A call's booked worst case. It names no model, case or person, since an admin sees everyone's."""

    id: str
    booked_at: datetime
    amount: Decimal
    released_at: datetime | None = None
    released_by: str | None = None


@dataclass(frozen=True)
class Bookings:
    """The newest of the doubtful bookings, and of the released ones."""

    doubtful: list[Booking]
    released: list[Booking]


def list_bookings(connection: Connection, since: date) -> Bookings:
    newest = select(calls.c.id, calls.c.created_at).where(calls.c.day >= since).limit(MOST_LISTED)
    doubtful = newest.add_columns(calls.c.cost).where(_is_doubtful()).order_by(calls.c.created_at.desc())
    released = (
        newest.add_columns(*calls.c["released_cost", "released_at", "released_by"])
        .where(calls.c.released_at.is_not(None))
        .order_by(calls.c.released_at.desc())
    )
    return Bookings(*([Booking(*row) for row in connection.execute(query)] for query in (doubtful, released)))


def release_bookings(connection: Connection, call_ids: Collection[str] | None, by: str) -> list[Booking]:
    """Releases all of these bookings or none. Given None, it releases every doubtful one.

    The calls then cost nothing. Their rows keep the amount, the time and who released them.
    """
    lock(connection, "budget")
    release = update(calls).where(_is_doubtful())
    release = release if call_ids is None else release.where(calls.c.id.in_(call_ids))
    release = release.values(
        released_cost=calls.c.cost,
        released_at=now(),
        released_by=by,
        cost=Decimal(0),
        cost_is_bound=False,
        state=case((calls.c.state == "sent", "stopped"), else_=calls.c.state),
    )
    trace = calls.c["id", "created_at", "released_cost", "released_at", "released_by"]
    released = [Booking(*row) for row in connection.execute(release.returning(*trace))]
    if refused := sorted(set(call_ids or ()) - {booking.id for booking in released}):
        raise NotFoundError(
            f"Nothing was released, because the booking {refused[0][:40]} is not in doubt. It has been "
            "released already, its cost is known, its call is still running, or its turn is hidden."
        )
    return released


def _is_doubtful() -> ColumnElement[bool]:
    """Selects the calls whose end was never seen. One that finished was billed, with or without usage."""
    moment = now()
    its_response = select(responses.c.id).where(responses.c.call_id == calls.c.id).correlate(calls)
    is_renewed = its_response.where(responses.c.lease_until > moment).exists()
    is_a_run_alive = select(suites.c.id).where(suites.c.running_until > moment).exists()
    has_no_process = (
        calls.c.source.in_(("page", "suite"))  # these hold a lease for as long as they run
        | ((calls.c.source == "judge") & ~is_a_run_alive)
        | (calls.c.created_at < moment - _LONGEST_CALL)
    )
    is_lost = (calls.c.state == "sent") & has_no_process & ~is_renewed
    is_unfinished = calls.c.state.in_(("failed", "stopped")) | is_lost
    return calls.c.day.is_not(None) & calls.c.cost_is_bound & is_unfinished & ~IS_IN_HIDDEN_TURN
