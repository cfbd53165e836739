"""Spend by day and by model, and what routed traffic has cost."""

from dataclasses import dataclass
from datetime import date
from decimal import ROUND_CEILING, Decimal

from sqlalchemy import ColumnElement, Connection, case, exists, func, select

from arena.core import Contestant
from arena.money import CENT, dollars
from arena.providers import Price, Usage
from arena.store import now
from arena.store.contestants import CONTESTANT_COLUMNS, contestant_from
from arena.store.tables import calls, comparisons, contestants
from arena.voting import IS_HIDDEN_CALL

IS_SUITE_CALL = calls.c.source == "suite"
# A suite's answer may come before a voter at any time, and its count of tokens would name its model.
IS_UNLISTED = IS_HIDDEN_CALL | IS_SUITE_CALL

_CALLS = func.count().filter(calls.c.state != "held")
_BOUNDS = func.count().filter(calls.c.cost_is_bound)
_END_UNSEEN = (calls.c.state == "stopped") | calls.c.cost_is_bound
_HAS_PANEL = ~IS_SUITE_CALL  # so that a voter sees which label stopped or was retried

ROUTED_SOURCE = "auto"
_IS_MEASURED = (
    (calls.c.state == "completed")
    & ~calls.c.cost_is_bound
    & calls.c.input_tokens.is_not(None)
    & calls.c.output_tokens.is_not(None)
)


def counted(user_id: str | None, since: date | None = None) -> ColumnElement[bool]:
    """What Arena paid for or holds money for. With no user, everyone's."""
    condition = calls.c.day >= since if since else calls.c.day.is_not(None)
    condition &= (calls.c.state != "held") | (calls.c.held_until > now())
    return condition if user_id is None else condition & (calls.c.user_id == user_id)


@dataclass(frozen=True)
class Spend:
    calls: int = 0
    cost: Decimal = Decimal(0)
    is_bound: bool = False

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.calls + other.calls, self.cost + other.cost, self.is_bound or other.is_bound)

    @property
    def in_words(self) -> str:
        return f"at most {dollars(self.cost, at_most=True)}" if self.is_bound else dollars(self.cost)


@dataclass(frozen=True)
class ModelSpend:
    contestant: Contestant
    spend: Spend
    failures: int
    input_tokens: int | None  # of the calls that reported them
    output_tokens: int | None


@dataclass(frozen=True)
class Spending:
    by_day: dict[date, Spend]  # oldest first, hidden calls included
    by_model: list[ModelSpend]  # dearest first, hidden calls left out
    hidden: Spend | None

    @property
    def total(self) -> Spend:
        return sum(self.by_day.values(), Spend())


def spending(connection: Connection, user_id: str | None = None, since: date | None = None) -> Spending:
    scope = counted(user_id, since)
    shown, hidden = _shown_by_day(connection, scope), _hidden_by_day(connection, scope)
    by_day = {day: shown.get(day, Spend()) + hidden.get(day, Spend()) for day in sorted({*shown, *hidden})}
    return Spending(by_day, _by_model(connection, scope), _sum_if_any(hidden))


def hidden_spend(connection: Connection, user_id: str | None = None) -> Spend | None:
    """All that the history leaves out."""
    # Each scope is spelt so that an index finds its calls, without a pass over the whole ledger.
    scope, still_hidden = counted(user_id), select(comparisons.c.id).where(comparisons.c.hidden)
    hidden = _hidden_by_day(connection, scope & calls.c.comparison_id.in_(still_hidden))
    days = [*hidden.values(), *_shown_by_day(connection, scope & IS_SUITE_CALL).values()]
    return sum(days, Spend()) if days else None


def spent_today(connection: Connection, user_id: str | None = None) -> Spend:
    """For showing beside hidden answers, whose exact cost and lengths together could tell who wrote which."""
    scope = counted(user_id, now().date())
    hidden = _hidden_by_day(connection, scope)
    total = sum([*_shown_by_day(connection, scope).values(), *hidden.values()], Spend())
    return Spend(total.calls, total.cost.quantize(CENT, ROUND_CEILING), True) if hidden else total


def _sum_if_any(by_day: dict[date, Spend]) -> Spend | None:
    return sum(by_day.values(), Spend()) if by_day else None


def _shown_by_day(connection: Connection, scope: ColumnElement[bool]) -> dict[date, Spend]:
    query = select(calls.c.day, _CALLS, func.sum(calls.c.cost), _BOUNDS).where(scope, ~IS_HIDDEN_CALL)
    rows = connection.execute(query.group_by(calls.c.day))
    return {day: Spend(count, cost, bounds > 0) for day, count, cost, bounds in rows}


def _hidden_by_day(connection: Connection, scope: ColumnElement[bool]) -> dict[date, Spend]:
    # A retry counts as the dearest contestant's would, or the sum would tell its price.
    attempt = func.row_number().over(
        partition_by=[calls.c.comparison_id, calls.c.contestant_id], order_by=calls.c.created_at
    )
    dearest = func.max(calls.c.worst_case).over(partition_by=calls.c.comparison_id)
    hidden = select(
        *calls.c["day", "state", "cost", "cost_is_bound", "comparison_id"],
        case((_HAS_PANEL & (attempt > 1), dearest), else_=calls.c.worst_case).label("most"),
    )
    call = hidden.where(scope, IS_HIDDEN_CALL).subquery().c
    # For the same reason, if one call counts at its worst case, its whole comparison does.
    is_unsettled = exists().where(
        calls.c.comparison_id == call.comparison_id,
        counted(None),
        calls.c.state.in_(["held", "sent"]) | (_HAS_PANEL & _END_UNSEEN),
    )
    query = select(
        call.day,
        func.count().filter(call.state != "held"),
        func.sum(case((is_unsettled & (call.most > call.cost), call.most), else_=call.cost)),
        func.count().filter(call.cost_is_bound | is_unsettled),
    ).group_by(call.day)
    return {day: Spend(count, cost, bounds > 0) for day, count, cost, bounds in connection.execute(query)}


def _by_model(connection: Connection, scope: ColumnElement[bool]) -> list[ModelSpend]:
    cost = func.sum(calls.c.cost)
    failures = func.count().filter(calls.c.state == "failed")
    tokens = (func.sum(calls.c.input_tokens), func.sum(calls.c.output_tokens))
    rows = connection.execute(
        select(_CALLS, cost, _BOUNDS, failures, *tokens, *CONTESTANT_COLUMNS)
        .join_from(calls, contestants)
        .where(scope, ~IS_HIDDEN_CALL)
        .group_by(contestants.c.id)
        .order_by(cost.desc(), _CALLS.desc(), *contestants.c["provider", "model_id", "effort", "name"])
    )
    return [ModelSpend(contestant_from(row), Spend(row[0], row[1], row[2] > 0), *row[3:6]) for row in rows]


@dataclass(frozen=True)
class RoutedTraffic:
    calls: int  # that were answered, and whose tokens were reported
    cost: Decimal
    cost_otherwise: Decimal | None  # the same tokens at the other price; None if that is unknown
    rest: Spend  # the calls that cannot be compared


def routed_traffic(connection: Connection, user_id: str | None, price: Price | None) -> RoutedTraffic:
    tokens = (calls.c.input_tokens, calls.c.output_tokens, calls.c.cache_read_tokens)
    routed = select(func.count(), func.sum(calls.c.cost)).where(
        counted(user_id), calls.c.source == ROUTED_SOURCE
    )
    count, cost, *sums = connection.execute(
        routed.add_columns(*map(func.sum, tokens)).where(_IS_MEASURED)
    ).one()
    others, their_cost, bounds = connection.execute(
        routed.add_columns(func.count().filter(calls.c.cost_is_bound)).where(~_IS_MEASURED)
    ).one()
    rest = Spend(others, their_cost or Decimal(0), bounds > 0)
    if not count or price is None:
        return RoutedTraffic(count, cost or Decimal(0), None, rest)
    read, written, cached = (int(total or 0) for total in sums)
    # A sum of prompts is not one long prompt, so only the plain rates apply.
    plain = Price(
        price.input, price.output, price.cache_read, per_request=count * (price.per_request or Decimal(0))
    )
    return RoutedTraffic(count, cost, plain.cost(Usage(read, written, cache_read_tokens=cached)), rest)
