"""The one rule for an output limit: it suits each model, its context, and the ceiling of one call."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from arena.money import dollars
from arena.providers import InputSize, Model
from arena.settings import Settings

SHORTEST_USEFUL_ANSWER = 512

_LEAST_USEFUL_ROOM = 256


@dataclass(frozen=True)
class Limits:
    max_tokens: int | None = None  # a limit that was asked for is never fitted to the ceiling
    lifts_ceiling: bool = False
    usual_tokens: int | None = None  # in place of runtime.max_output_tokens
    least_tokens: int = SHORTEST_USEFUL_ANSWER  # the ceiling lowers a limit no further, and refuses instead


class OutputLimit(NamedTuple):
    tokens: int
    is_fitted: bool  # the ceiling lowered it


def fit_output_limit(
    calls: Sequence[tuple[Model, InputSize]], limits: Limits, settings: Settings
) -> OutputLimit:
    """One limit for all of the calls.

    If even `least_tokens` is over the ceiling, so is the result. The refusal then quotes the price of the
    shortest answer worth having.
    """
    wanted = limits.max_tokens or limits.usual_tokens or settings.runtime.max_output_tokens
    if not (
        limits.max_tokens or limits.usual_tokens or "max_output_tokens" in settings.runtime.model_fields_set
    ):
        wanted = min([wanted, *(model.usual_output_tokens or wanted for model, _ in calls)])
    allowed = min((_allowed(model, size, wanted) for model, size in calls), default=wanted)
    if limits.max_tokens or limits.lifts_ceiling:
        return OutputLimit(allowed, False)
    priced = [(model.price, size.most(model)) for model, size in calls if model.price]

    def is_over_ceiling(tokens: int) -> bool:
        return any(price.worst_case(most, tokens) > settings.router.max_cost_usd for price, most in priced)

    if not is_over_ceiling(allowed):
        return OutputLimit(allowed, False)
    affordable = bisect_right(range(1, allowed + 1), False, key=is_over_ceiling)
    tokens = min(allowed, max(affordable, limits.least_tokens))
    return OutputLimit(tokens, tokens < allowed)


def room_in_context(model: Model, size: InputSize) -> int | None:
    return model.context_tokens - size.generous if model.context_tokens else None


def fitted_in_words(tokens: int, ceiling: Decimal) -> str:
    return f"The output limit is {tokens:,} tokens, to fit the ceiling of {dollars(ceiling)} for one call."


def _allowed(model: Model, size: InputSize, wanted: int) -> int:
    room = room_in_context(model, size)
    # A model with no room left fails alone, without cutting the others short.
    return min(
        wanted, model.max_output_tokens or wanted, room if room and room >= _LEAST_USEFUL_ROOM else wanted
    )
