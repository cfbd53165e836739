"""Answers for a program or a pipe, and the line of figures that ends each."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from arena.calls import Failure, Metrics
from arena.cli.terminal import printable, tell
from arena.core import Contestant, Output
from arena.errors import BudgetError
from arena.threads import Frame
from arena.usage import Spend
from arena.voting import Answer, Authorship


def answer_json(answer: Answer) -> dict[str, Any]:
    assert answer.identity  # JSON is never blind
    contestant, metrics, failure = answer.identity.contestant, answer.identity.metrics, answer.failure
    return {
        "model": contestant.short_id,
        "provider": contestant.provider,
        "text": answer.output.text,
        "reasoning": answer.output.reasoning,
        "hit_limit": answer.output.hit_limit,
        "filtered": answer.output.was_filtered,
        "sources": [{"url": source.url, "title": source.title} for source in answer.output.sources],
        **metrics_json(metrics),
        "error": failure and failure.message,
        "error_code": failure and failure.code,
    }


def metrics_json(metrics: Metrics | None) -> dict[str, Any]:
    """No metrics means that nothing was sent."""
    kinds = ("input", "output", "reasoning", "cache_read", "cache_write")
    return {
        "usage": {f"{kind}_tokens": getattr(metrics, f"{kind}_tokens", None) for kind in kinds},
        "cost_usd": float(metrics.cost) if metrics else 0.0,
        "cost_is_bound": bool(metrics and metrics.cost_is_bound),
        "first_token_ms": metrics and metrics.first_token_ms,
        "duration_ms": metrics and metrics.duration_ms,
    }


def refused(contestant: Contestant, error: BudgetError) -> Answer:
    identity = Authorship(contestant, None)
    return Answer("", "", "failed", Output(), Failure(error.code, error.message), identity)


def summary(answer: Answer) -> str:
    """Model, tokens, time and cost, and then what went wrong."""
    assert answer.identity
    parts, metrics = [answer.identity.contestant.short_id], answer.identity.metrics
    if metrics and metrics.output_tokens is not None:
        tokens_in = "?" if metrics.input_tokens is None else f"{metrics.input_tokens:,}"
        parts.append(f"{tokens_in} tokens in, {metrics.output_tokens:,} out")
    if metrics and metrics.duration_ms is not None:
        parts.append(f"{metrics.duration_ms / 1000:.1f} s")
    if metrics:
        parts.append(Spend(1, metrics.cost, metrics.cost_is_bound).in_words)
    if ending := how_it_ended(answer):
        parts.append(ending)
    return " · ".join(parts)


def how_it_ended(answer: Answer) -> str:
    if answer.failure:
        return answer.failure.message
    if answer.output.was_filtered:
        return "filtered or refused"
    return "cut off at the output limit" if answer.output.hit_limit else ""


async def drain(streams: Sequence[AsyncIterator[Frame]]) -> None:
    for stream in streams:
        async for _ in stream:
            pass


async def stream_plainly(stream: AsyncIterator[Frame]) -> None:
    """The text as the model wrote it, but for control characters: a pipe often ends at a terminal."""
    last = "\n"
    async for frame in stream:
        if frame.restarts and last != "\n":
            print(flush=True)
        if frame.restarts:
            tell("What came so far was the model's reasoning. Its answer follows.")
            last = "\n"
        if text := printable("".join(frame.text)):
            print(text, end="", flush=True)
            last = text[-1]
    if last != "\n":
        print(flush=True)
