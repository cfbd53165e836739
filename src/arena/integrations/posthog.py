"""Tells PostHog of prompts, calls and votes. The SDK only queues, so an outage holds nothing up."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from posthog import Posthog

from arena.calls import CallEnded
from arena.events import ORIGIN, Events, PromptSent, VoteCast
from arena.settings import Settings

_TIMEOUT_SECONDS = 3


@asynccontextmanager
async def reporting(settings: Settings, events: Events) -> AsyncIterator[None]:
    keys = settings.services
    client = Posthog(
        keys.posthog_token or "",
        host=keys.posthog_host,
        timeout=_TIMEOUT_SECONDS,
        capture_ai_timeout=_TIMEOUT_SECONDS,
        max_retries=1,  # or an outage would hold up the server's exit
    )
    reporter = _Reporter(client, settings.posthog.send_text)
    events.listen(PromptSent, reporter.prompt_sent)
    events.listen(CallEnded, reporter.call_ended)
    events.listen(VoteCast, reporter.vote_cast)
    try:
        yield
    finally:
        await asyncio.to_thread(client.shutdown)


class _Reporter:
    def __init__(self, client: Posthog, sends_text: bool) -> None:
        self._client = client
        self._sends_text = sends_text

    async def prompt_sent(self, sent: PromptSent) -> None:
        about = {name: value for name, value in vars(sent).items() if name != "user_id"}
        self._client.capture("prompt_sent", distinct_id=sent.user_id, properties=_linked(about))

    async def vote_cast(self, vote: VoteCast) -> None:
        about = {"turn_id": vote.turn_id, "response_id": vote.winner_id}
        self._client.capture("vote_cast", distinct_id=vote.user_id, properties=_linked(about))

    async def call_ended(self, ended: CallEnded) -> None:
        spec, metrics, failure = ended.reservation.spec, ended.outcome.metrics, ended.outcome.failure
        generation = _generation(ended) | (_text(ended) if self._sends_text else {})
        self._client.capture_ai(
            "$ai_generation", distinct_id=spec.terms.user_id, properties=_linked(generation)
        )
        if spec.terms.subject is None:
            return
        about = {
            **vars(spec.terms.subject),
            "model_id": spec.model.id,
            "trace_id": generation["$ai_trace_id"],
            "duration_ms": metrics.duration_ms,
            "time_to_first_token_ms": metrics.first_token_ms,
            "output_tokens": metrics.output_tokens,
            "error_code": failure and failure.code,
        }
        name = "model_response_failed" if failure else "model_response_finished"
        self._client.capture(name, distinct_id=spec.terms.user_id, properties=_linked(about))


def _linked(properties: dict[str, Any]) -> dict[str, Any]:
    """Ties the event to the browser's replay, and leaves out what is unknown."""
    session = ORIGIN.get().header("x-posthog-session-id")
    is_usable = 0 < len(session) <= 200 and session.isascii() and session.isprintable()
    linked = properties | {"$session_id": session if is_usable else None}
    return {name: value for name, value in linked.items() if value is not None}


def _generation(ended: CallEnded) -> dict[str, Any]:
    spec, outcome, metrics = ended.reservation.spec, ended.outcome, ended.outcome.metrics
    return {
        "$ai_trace_id": ORIGIN.get().trace_id,
        "$ai_span_id": ended.reservation.call_id,
        "$ai_session_id": spec.terms.subject and spec.terms.subject.thread_id,
        "$ai_model": spec.model.id,
        "$ai_provider": spec.model.provider,
        "$ai_stream": True,
        "$ai_stop_reason": outcome.finish,
        "$ai_latency": _seconds(metrics.duration_ms),
        "$ai_time_to_first_token": _seconds(metrics.first_token_ms),
        "$ai_input_tokens": metrics.input_tokens,
        "$ai_output_tokens": metrics.output_tokens,
        "$ai_reasoning_tokens": metrics.reasoning_tokens,
        "$ai_cache_read_input_tokens": metrics.cache_read_tokens,
        "$ai_cache_creation_input_tokens": metrics.cache_write_tokens,
        "$ai_cache_reporting_exclusive": False,
        "$ai_total_cost_usd": None if metrics.cost_is_bound else float(metrics.cost),
        "$ai_is_error": outcome.failure is not None,
        "$ai_error": outcome.failure and outcome.failure.code,
        "source": spec.terms.source,
    }


def _text(ended: CallEnded) -> dict[str, Any]:
    conversation = ended.reservation.spec.request.case.conversation
    return {
        "$ai_input": [{"role": message.role, "content": message.text} for message in conversation],
        "$ai_output_choices": [{"role": "assistant", "content": ended.reply.output.markdown}],
    }


def _seconds(milliseconds: int | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000
