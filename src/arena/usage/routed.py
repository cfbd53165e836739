"""What routed traffic has cost, beside an estimate for sending all of it to one model."""

from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import Connection, func, select

from arena.providers import Price, Usage
from arena.store.tables import calls
from arena.usage.scope import counted
from arena.usage.spending import Spend

ROUTED_SOURCE = "auto"
_IS_MEASURED = (
    (calls.c.state == "completed")
    & ~calls.c.cost_is_bound
    & calls.c.input_tokens.is_not(None)
    & calls.c.output_tokens.is_not(None)
)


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
