"""Reads other programs' JSON into typed records."""

from decimal import Decimal
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from arena.calls import Metrics
from arena.tabular import storable

ForeignRecord = TypeVar("ForeignRecord")

TokenCount = Annotated[int, Meta(ge=0, lt=2**31)]
Figure = Annotated[float, Meta(ge=0, le=1_000_000)]


class _OutputDetails(Struct):
    reasoning_tokens: TokenCount | None = None


class _InputDetails(Struct):
    cached_tokens: TokenCount | None = None


class ForeignUsage(Struct):
    """As OpenAI-compatible providers report it."""

    prompt_tokens: TokenCount | None = None
    completion_tokens: TokenCount | None = None
    cost: Figure | None = None
    prompt_tokens_details: _InputDetails | None = None
    completion_tokens_details: _OutputDetails | None = None

    def metrics(self) -> Metrics | None:
        """None without a cost, since the ledger would take an unknown one for zero."""
        if self.cost is None:
            return None
        read, written = self.prompt_tokens_details, self.completion_tokens_details
        return Metrics(
            cost=Decimal(repr(self.cost)),
            cost_is_bound=False,
            input_tokens=self.prompt_tokens,
            output_tokens=self.completion_tokens,
            reasoning_tokens=written.reasoning_tokens if written else None,
            cache_read_tokens=read.cached_tokens if read else None,
        )


def typed(value: object, kind: type[ForeignRecord]) -> ForeignRecord:
    """Raises ValueError. Unknown keys are passed over, and all text is made fit to store."""
    try:
        return msgspec.convert(_storable(value), kind, strict=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return storable(value) if isinstance(value, str) else value
