"""Operations on the ledger."""

from datetime import date
from decimal import Decimal

from sqlalchemy import Connection

from arena import calls, usage
from arena.usage import CallHistory, Spend, Spending
from arena.workspace.operations import Operations, reading, writing


def _history(connection: Connection, limit: int, page: int) -> tuple[CallHistory, Spend | None]:
    """Everyone's calls, and the sum of those that are not listed."""
    return usage.call_history(connection, limit, page), usage.hidden_spend(connection)


def _overview(
    connection: Connection, user_id: str, since: date, budget: Decimal, limit: int, page: int
) -> tuple[Spending, Spend, CallHistory]:
    """One person's spend since that day, their spend today and their calls, all of one moment."""
    return (
        usage.spending(connection, user_id, since),
        usage.spent_today(connection, user_id, budget),
        usage.call_history(connection, limit, page, user_id),
    )


class UsageReports(Operations):
    spending = reading(usage.spending)
    spent_today = reading(usage.spent_today)
    calls_used = reading(calls.calls_used)
    routed_traffic = reading(usage.routed_traffic)
    bookings = reading(usage.list_bookings)
    release_bookings = writing(usage.release_bookings)
    history = reading(_history)
    overview = reading(_overview)
