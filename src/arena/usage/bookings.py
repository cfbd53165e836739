"""Calls that were booked at their worst case because their end was never seen, and releasing them."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from sqlalchemy import ColumnElement, Connection, case, select, update

from arena.errors import NotFoundError
from arena.store import lock, now
from arena.store.tables import calls, responses
from arena.voting import IS_HIDDEN_CALL

MOST_LISTED = 100
_LONGEST_CALL = timedelta(hours=6)  # one still unsettled by then has lost its process


@dataclass(frozen=True)
class Booking:
    """No model and no person, since an admin sees everyone's."""

    id: str
    booked_at: datetime
    amount: Decimal
    released_at: datetime | None = None
    released_by: str | None = None


@dataclass(frozen=True)
class Bookings:
    """The newest of each."""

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


def release_booking(connection: Connection, call_id: str, by: str) -> Booking:
    """The call then costs nothing. Its row keeps the amount, the time and who released it."""
    lock(connection, "budget")
    release = update(calls).where(calls.c.id == call_id, _is_doubtful())
    release = release.values(
        released_cost=calls.c.cost,
        released_at=now(),
        released_by=by,
        cost=Decimal(0),
        cost_is_bound=False,
        state=case((calls.c.state == "sent", "stopped"), else_=calls.c.state),
    )
    trace = calls.c["id", "created_at", "released_cost", "released_at", "released_by"]
    if row := connection.execute(release.returning(*trace)).first():
        return Booking(*row)
    raise NotFoundError(
        "That booking cannot be released. It has been released already, its cost is known, "
        "its call is still running, or its turn is hidden."
    )


def _is_doubtful() -> ColumnElement[bool]:
    """An answer that was finished has been billed, whether or not its usage was reported."""
    moment = now()
    its_response = select(responses.c.id).where(responses.c.call_id == calls.c.id).correlate(calls)
    is_renewed = its_response.where(responses.c.lease_until > moment).exists()
    is_lost = (calls.c.state == "sent") & (calls.c.created_at < moment - _LONGEST_CALL) & ~is_renewed
    is_unfinished = calls.c.state.in_(("failed", "stopped")) | is_lost
    return calls.c.day.is_not(None) & calls.c.cost_is_bound & is_unfinished & ~IS_HIDDEN_CALL
