"""How a call ended, what it cost and how long it took."""

from dataclasses import dataclass, field, fields
from decimal import Decimal
from typing import Self

from sqlalchemy import Row, func

from arena.core import Finish
from arena.errors import ArenaError
from arena.providers import Price, ProviderError, Reply, Usage
from arena.providers.errors import DataPolicyError, PausedError
from arena.store.tables import calls

# A call's `error_code` tells whose fault its failure was. Any code in neither set is the provider's.
CONTESTANT_FAULTS = frozenset({"EMPTY_RESPONSE", "INVALID_OUTPUT"})
OUR_FAULTS = frozenset({"ACCOUNT_ERROR", "PROVIDER_PAUSED", "ABORTED"})
TOO_LONG = "CONTEXT_LENGTH"  # the case is beyond the model
IS_OUR_FAULT = func.coalesce(calls.c.error_code, "").in_(OUR_FAULTS)


@dataclass(frozen=True)
class Failure:
    code: str
    message: str
    neutral: bool = False  # it says nothing about the contestant, so a voter may read it
    cause: str | None = field(default=None, compare=False)  # for the ledger, where it says more than the code

    @property
    def is_contestants_fault(self) -> bool:
        return self.code in CONTESTANT_FAULTS

    @property
    def is_an_answer(self) -> bool:
        """Whether it is the contestant's own result on this case, so that asking again is a second chance."""
        return self.is_contestants_fault or self.cause == TOO_LONG


STOPPED = Failure("ABORTED", "Stopped.", neutral=True)
_SAFE_SENTENCES = {
    "TIMEOUT": "The model took too long to answer. Try again.",
    "RATE_LIMITED": "The model's provider is busy. Try again in a moment.",
    "MODEL_UNAVAILABLE": "This model is not available now. Try again, or choose another.",
}
# By the kind of error, where the same request would only fail again.
_SAFE_REFUSALS = {
    "context_length": "The conversation is too long for this model. Shorten it, or choose another.",
    "invalid_request": "The model's provider refused this request. The server's log has the reason.",
}


def cause_of(error: ArenaError) -> str | None:
    if isinstance(error, PausedError):
        return "PROVIDER_PAUSED"
    if isinstance(error, ProviderError) and error.kind == "context_length":
        return TOO_LONG
    is_ours = isinstance(error, ProviderError) and error.kind in ("auth", "credits", "missing_key")
    return "ACCOUNT_ERROR" if is_ours or isinstance(error, DataPolicyError) else None


def for_a_team(code: str, error: ArenaError) -> Failure:
    """A provider's own words may name the operator's account, credit or network."""
    if isinstance(error, DataPolicyError):
        advice = f"Choose another, or ask an admin to {error.ADVICE}."
        return Failure(code, f"{error.PROBLEM} {advice}", cause=cause_of(error))
    refusal = _SAFE_REFUSALS.get(error.kind) if isinstance(error, ProviderError) else None
    if isinstance(error, PausedError):
        refusal = (
            "This model's provider keeps failing, so calls to it are paused. Try later, or choose another."
        )
    message = _SAFE_SENTENCES.get(code) or refusal or "The model could not answer. Try again."
    return Failure(code, message, cause=cause_of(error))


@dataclass(frozen=True)
class Metrics:
    """A call's figures, named as in the ledger. None means not reported."""

    cost: Decimal
    cost_is_bound: bool
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    first_token_ms: int | None = None
    writing_ms: int | None = None
    duration_ms: int | None = None

    @classmethod
    def from_row(cls, row: Row[*tuple[object, ...]]) -> Self:
        return cls(*(getattr(row, column.name) for column in METRIC_COLUMNS))

    @property
    def tokens_per_second(self) -> float | None:
        return self.output_tokens * 1000 / self.writing_ms if self.output_tokens and self.writing_ms else None


METRIC_COLUMNS = tuple(calls.c[field.name] for field in fields(Metrics))


@dataclass(frozen=True)
class Outcome:
    metrics: Metrics
    finish: Finish | None
    failure: Failure | None


def conclude(
    reply: Reply, failure: Failure | None, price: Price, worst_case: Decimal, started: float, ended: float
) -> Outcome:
    if failure is None and not reply.tool_pieces and not reply.text.strip():
        cause = ": the output limit ran out before the answer began" if reply.hit_limit else ""
        cause = ": its provider filtered it" if reply.was_filtered else cause
        failure = Failure("EMPTY_RESPONSE", f"The model wrote no answer{cause}.")
    usage = (reply.usage if reply.usage_is_final else None) or Usage()
    cost = _known_cost(reply, price)
    metrics = Metrics(
        cost=worst_case if cost is None else cost,
        cost_is_bound=cost is None and worst_case > 0,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        reasoning_tokens=usage.reasoning_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        first_token_ms=_milliseconds(started, reply.first_text_at),
        writing_ms=_milliseconds(_writing_began(reply, usage, started), ended),
        duration_ms=_milliseconds(started, ended),
    )
    return Outcome(metrics, reply.finish, failure)


def _known_cost(reply: Reply, price: Price) -> Decimal | None:
    if reply.cost_usd is not None:
        return reply.cost_usd
    if not reply.may_be_billed:
        return Decimal(0)
    cost = price.cost(reply.usage if reply.usage and reply.usage_is_final else Usage())
    return cost and cost * reply.surcharge


def _writing_began(reply: Reply, usage: Usage, started: float) -> float | None:
    # Reasoning that is counted but not streamed was written before the first output arrived.
    thought_unseen = usage.reasoning_tokens and not reply.reasoning_parts
    return started if thought_unseen else reply.first_output_at


def _milliseconds(start: float | None, end: float | None) -> int | None:
    return None if start is None or end is None else round((end - start) * 1000)
