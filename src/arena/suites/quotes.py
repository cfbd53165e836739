"""What a batch of calls will cost, told before any is made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from arena.calls import Gate, Order, fitted_in_words
from arena.errors import InvalidInputError
from arena.leaderboard.words import counted
from arena.money import dollars
from arena.providers import Usage
from arena.suites.batch import DEFAULT_CONCURRENCY


@dataclass(frozen=True)
class RunLimits:
    max_cost: Decimal | None = None
    max_tokens: int | None = None
    lifts_ceiling: bool = False
    concurrency: int = DEFAULT_CONCURRENCY


@dataclass(frozen=True)
class Quote:
    calls: int
    kept: int  # paid for by an earlier run
    likely: Decimal
    at_most: Decimal
    max_tokens: int
    max_cost: Decimal | None
    fitted_to: Decimal | None  # the ceiling, if it lowered the output limit
    unable: int = 0  # not made, since the model cannot take the case

    @property
    def cap(self) -> Decimal:
        """Never more than was shown, even if the suite grows before the run starts."""
        return self.at_most if self.max_cost is None else min(self.at_most, self.max_cost)

    @property
    def in_words(self) -> str:
        left_out = f" Left out: {counted(self.unable, 'call')} with a case that the model cannot take."
        return self._cost_in_words + left_out * bool(self.unable)

    @property
    def _cost_in_words(self) -> str:
        if not self.calls:
            return f"Nothing to ask: {counted(self.kept, 'call')} already made."
        kept = f" ({self.kept:,} already made)" if self.kept else ""
        work = (
            f"{counted(self.calls, 'call')} to make{kept}, of up to {self.max_tokens:,} output tokens each."
        )
        if self.fitted_to is not None:
            work += f" {fitted_in_words(self.max_tokens, self.fitted_to)}"
        if not self.at_most:
            return f"{work} They are free."
        cap = f" It stops before it could pass {dollars(self.cap)}." if self.cap < self.at_most else ""
        return f"{work} Likely {dollars(self.likely)}, at most {dollars(self.at_most, at_most=True)}.{cap}"


def quote_for(
    gate: Gate, orders: Sequence[Order], kept: int, likely_tokens: int, limits: RunLimits, is_fitted: bool
) -> Quote:
    """Refuses orders that could never be sent."""
    for order in orders:
        gate.ledger.check_ceiling(order, order.worst_case)
    return Quote(
        len(orders),
        kept,
        sum((_likely_cost(order, likely_tokens) for order in orders), Decimal(0)),
        sum((order.worst_case for order in orders), Decimal(0)),
        max((order.request.max_tokens for order in orders), default=0),
        limits.max_cost,
        gate.ledger.ceiling if is_fitted else None,
    )


def check_sendable(orders: Iterable[Order]) -> None:
    for order in orders:
        if order.obstacle:
            raise InvalidInputError(f"{order.model.id}: {order.obstacle.message}")


def _likely_cost(order: Order, output_tokens: int) -> Decimal:
    usage = Usage(order.size.likely, min(output_tokens, order.request.max_tokens))
    return order.price.cost(usage) or Decimal(0)
