"""What a UTC day allows: the server's budget and, in a team, each person's dollars and calls."""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from decimal import ROUND_FLOOR, Decimal

from sqlalchemy import Connection, bindparam, func, select

from arena.calls.hidden_costs import hidden_today
from arena.errors import BudgetError, RateLimitError
from arena.money import CENT, dollars
from arena.settings import Settings
from arena.store import lock, now
from arena.store.tables import calls

# Sources that make calls in bulk. Dollars bound them, and the count does not.
_UNCOUNTED = ("suite", "judge", "v1", "auto")
_REVEAL_FREES = " Your blind turns count at their worst case until you vote or reveal them."

_COMMITTED = select(
    func.sum(calls.c.cost), func.sum(calls.c.cost).filter(calls.c.user_id == bindparam("user"))
).where(
    calls.c.day == bindparam("today"), (calls.c.state != "held") | (calls.c.held_until > bindparam("now"))
)


def calls_used(connection: Connection, user_id: str) -> int:
    """Every call that was sent counts, however it ended, so the count tells nothing about a hidden model."""
    sent = select(func.count()).where(
        calls.c.day == now().date(), calls.c.user_id == user_id, calls.c.state != "held"
    )
    return connection.execute(sent.where(calls.c.source.not_in(_UNCOUNTED))).scalar_one()


class DailyLimits:
    """Each check takes the budget's lock, which its transaction keeps until the calls are booked."""

    def __init__(self, settings: Settings) -> None:
        self._budget = settings.budget
        self._is_team = settings.is_team

    def check_quota(self, connection: Connection, user_id: str, source: str, wanted: int) -> None:
        if not self._is_team or source in _UNCOUNTED:
            return
        lock(connection, "budget")
        quota = self._budget.user_daily_calls
        left = quota - calls_used(connection, user_id)
        if wanted > left:
            lack = f"This needs {wanted} calls, and you have {left} left of" if left > 0 else "You have used"
            raise RateLimitError(
                f"{lack} your {quota} calls for today. There are more at midnight UTC.",
                retry_after=_until_midnight(),
            )

    def check_dollars(self, connection: Connection, user_id: str, amounts: Sequence[Decimal]) -> None:
        total, budget = sum(amounts, Decimal(0)), self._budget
        if total == 0:
            return
        lock(connection, "budget")
        moment = now()
        sums = connection.execute(_COMMITTED, {"today": moment.date(), "now": moment, "user": user_id}).one()
        hidden = hidden_today(connection, user_id)
        everyones, own = ((amount or 0) + hidden.padding for amount in sums)
        cost = (
            f"{'This call' if len(amounts) == 1 else 'These calls'} could cost {dollars(total, at_most=True)}"
        )
        if self._is_team and own + total > budget.user_daily_usd:
            raise BudgetError(
                f"{cost}, and {_left(budget.user_daily_usd, own)} is left of your "
                f"{dollars(budget.user_daily_usd)} for today. Lower the output limit, or wait for "
                "midnight UTC." + _REVEAL_FREES * bool(hidden.at_most),
                code="OVER_USER_BUDGET",
                retry_after=_until_midnight(),
            )
        if everyones + total > budget.daily_usd:
            # In a team, what is left would tell what the others have spent.
            left = "too little" if self._is_team else _left(budget.daily_usd, everyones)
            raise BudgetError(
                f"{cost}, and {left} is left of the daily budget of {dollars(budget.daily_usd)}. Lower the "
                "output limit, raise budget.daily_usd in the settings, or wait for midnight UTC."
                + _REVEAL_FREES
                * bool(hidden.at_most),
                retry_after=_until_midnight(),
            )


def _left(budget: Decimal, committed: Decimal) -> str:
    """Whole cents, because a finer figure would give away what a hidden answer cost."""
    left = max(budget - committed, Decimal(0)).quantize(CENT, ROUND_FLOOR)
    return dollars(left) if left else "less than a cent"


def _until_midnight() -> float:
    moment = now()
    return (datetime.combine(moment.date() + timedelta(1), time(), UTC) - moment).total_seconds()
