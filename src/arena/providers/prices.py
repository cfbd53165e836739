"""What a call costs, and what it could cost at most."""

from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from typing import Any

from arena.providers.reply import Usage
from arena.settings.hosts import Allowance

MILLION = 1_000_000
_ZERO = Decimal(0)
_RATES = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "reasoning", "per_request")


@dataclass(frozen=True)
class Price:
    """USD per million tokens. A cache rate left out is the input rate; a reasoning rate, the output rate."""

    input: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None
    cache_write_1h: Decimal | None = None
    reasoning: Decimal | None = None
    per_request: Decimal | None = None  # USD
    long_prompts: tuple[tuple[int, "Price"], ...] = ()  # each prices a whole call above that many tokens
    by_hour: tuple["Price", ...] = ()  # each holds at some time of day; the dearest is assumed
    allowance: Allowance | None = None  # for a bill that has no bound
    surcharge: Decimal = Decimal(1)  # the most by which the account's settings can multiply the bill

    @property
    def is_bounded(self) -> bool:
        """If not, `worst_case` is only an allowance, and nothing may call it "at most"."""
        return self.allowance is None or self.is_free

    @property
    def is_free(self) -> bool:
        others = (*(price for _, price in self.long_prompts), *self.by_hour)
        return not any(getattr(self, rate) for rate in _RATES) and all(price.is_free for price in others)

    def cost(self, usage: Usage) -> Decimal | None:
        if usage.input_tokens is None or usage.output_tokens is None:
            is_per_call = self.per_request and replace(self, per_request=None).is_free
            return self.per_request if is_per_call else None
        by_size = self._by_size(usage.input_tokens)[-1]
        return max(price._flat_cost(usage) for price in (by_size, *self.by_hour))

    def worst_case(self, input_tokens: int, output_tokens: int) -> Decimal:
        unseen, runs = self.allowance or (0, 1)
        top = self.highest_rates(input_tokens)
        return top._flat_cost(Usage(input_tokens * runs, output_tokens * runs + unseen)) * self.surcharge

    def with_fee(self, fee: Decimal) -> "Price":
        """With at least that fee for each request."""
        return replace(
            self,
            per_request=max(fee, self.per_request or _ZERO),
            long_prompts=tuple((size, price.with_fee(fee)) for size, price in self.long_prompts),
            by_hour=tuple(price.with_fee(fee) for price in self.by_hour),
        )

    def highest_rates(self, input_tokens: int) -> "Price":
        """The most that a token in, a token out and the request can cost, for a prompt up to that size."""
        prices = (*self._by_size(input_tokens), *self.by_hour)

        def highest(*rates: str) -> Decimal:
            return max(getattr(price, rate) or _ZERO for price in prices for rate in rates)

        return Price(
            highest("input", "cache_read", "cache_write", "cache_write_1h"),
            highest("output", "reasoning"),
            per_request=highest("per_request"),
        )

    def as_json(self) -> dict[str, Any]:
        """Amounts are strings, so that they stay exact."""
        rates = {rate: getattr(self, rate) for rate in _RATES}
        result: dict[str, Any] = {rate: plain(value) for rate, value in rates.items() if value is not None}
        if self.long_prompts:
            result["long_prompts"] = [{"above": size, **price.as_json()} for size, price in self.long_prompts]
        if self.by_hour:
            result["by_hour"] = [price.as_json() for price in self.by_hour]
        return result

    def _by_size(self, input_tokens: int) -> list["Price"]:
        steps = sorted(self.long_prompts, key=lambda step: step[0])
        return [self, *(price for size, price in steps if input_tokens > size)]

    def _flat_cost(self, usage: Usage) -> Decimal:
        # Providers can report a part that is larger than its whole.
        prompt, output = usage.input_tokens or 0, usage.output_tokens or 0
        written = min(usage.cache_write_tokens or 0, prompt)
        written_1h = min(usage.cache_write_1h_tokens or 0, written)
        read = min(usage.cache_read_tokens or 0, prompt - written)
        reasoning = min(usage.reasoning_tokens or 0, output)
        write_rate = _given(self.cache_write, self.input)
        per_million = (
            (prompt - read - written) * self.input
            + read * _given(self.cache_read, self.input)
            + (written - written_1h) * write_rate
            + written_1h * _given(self.cache_write_1h, write_rate)
            + (output - reasoning) * self.output
            + reasoning * _given(self.reasoning, self.output)
        )
        return Decimal(per_million) / MILLION + (self.per_request or _ZERO)


FREE = Price(_ZERO, _ZERO)


def _given(rate: Decimal | None, otherwise: Decimal) -> Decimal:
    return otherwise if rate is None else rate


def plain(amount: Decimal) -> str:
    """With no exponent and no trailing zeros."""
    return f"{Decimal(amount).normalize():f}"


def read_amount(value: object, at_most: int) -> Decimal | None:
    """An amount that a provider sent. Negative, absurd or not a number is unknown."""
    try:
        amount = Decimal(str(value))
    except InvalidOperation:
        return None
    if not amount.is_finite() or not 0 <= amount <= at_most or (amount and amount.adjusted() < -30):
        return None
    return amount or _ZERO
