"""Threads, turns and responses as JSON. They arrive here already veiled; this only spells them out."""

from typing import Annotated

from pydantic import Field

from arena.calls import Metrics
from arena.rendering import render_attachments, render_output
from arena.rendering.cases import ATTACHMENTS_PATH
from arena.threads import Handicap, Thread, Turn
from arena.voting import Answer, Status, Vote
from arena.web.api.base import Json, Time, Usd

FittedTokens = Annotated[
    int | None,
    Field(
        description="The output limit, if Arena lowered it to fit the ceiling of one call.",
        exclude_if=lambda tokens: tokens is None,
    ),
]


class ToolCallJson(Json):
    id: str
    name: str
    arguments: str


class SourceJson(Json):
    url: str
    title: str | None


class AttachmentJson(Json):
    url: str
    name: str | None = Field(description="Of a PDF.")


class MetricsJson(Json):
    duration_ms: int
    output_tokens: int
    time_to_first_token_ms: int


class UsageJson(Json):
    """Null means that the provider did not report it."""

    input_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int | None
    first_token_ms: int | None
    tokens_per_second: float | None
    cost_usd: Usd
    cost_is_bound: bool = Field(description="The end of the call was never seen: it cost at most this.")


class HiddenResponseJson(Json):
    id: str
    label: str
    status: Status
    content: str
    html: str | None = Field(None, exclude_if=lambda html: html is None)
    tool_calls: list[ToolCallJson] = Field([], exclude_if=lambda calls: not calls)
    hit_limit: bool
    error_code: str | None
    error: str | None


class NamedResponseJson(HiddenResponseJson):
    model_id: str
    model_name: str
    provider: str
    effort: str | None
    variant: str | None = Field(description="Its name.", exclude_if=lambda name: name is None)
    sources: list[SourceJson] = Field(exclude_if=lambda sources: not sources)
    filtered: bool = Field(description="It was declined or filtered.", exclude_if=lambda is_so: not is_so)
    reasoning: str
    metrics: MetricsJson | None
    usage: UsageJson | None


ResponseJson = NamedResponseJson | HiddenResponseJson


class VoteJson(Json):
    ranking: list[list[str]]
    all_bad: bool
    blind: bool


class RoundJson(Json):
    turn_id: str
    created_at: Time
    prompt: str
    system_prompt: str | None
    attachments: list[AttachmentJson] = Field(exclude_if=lambda attachments: not attachments)
    attachments_html: str = Field(exclude_if=lambda html: not html)
    fitted_tokens: FittedTokens
    blind: bool
    revealed: bool
    responses: list[ResponseJson]
    unrated: dict[str, Handicap] = Field(
        description="After the reveal, by id: answers that lacked history, or that a lower limit cut off.",
        exclude_if=lambda unrated: not unrated,
    )
    winner_id: str | None = Field(description="The model id of the one answer in first place.")
    vote: VoteJson | None = Field(description="The current pick.")
    blind_vote: VoteJson | None = Field(description="The vote cast before the reveal, which ratings use.")


class ThreadJson(Json):
    id: str
    title: str
    updated_at: Time
    shared: bool
    can_interact: bool
    rounds: list[RoundJson]


def thread_json(thread: Thread, *, html: bool) -> ThreadJson:
    return ThreadJson(
        id=thread.id,
        title=thread.title,
        updated_at=thread.updated_at,
        shared=thread.shared,
        can_interact=thread.is_owner,
        rounds=[round_json(turn, html=html) for turn in thread.turns],
    )


def round_json(turn: Turn, *, html: bool) -> RoundJson:
    current = turn.votes[-1] if turn.votes else None
    winner = turn.winner
    return RoundJson(
        turn_id=turn.id,
        created_at=turn.created_at,
        prompt=turn.case.prompt,
        system_prompt=turn.case.system,
        attachments=[
            AttachmentJson(
                url=f"{ATTACHMENTS_PATH}/{attachment.hash}", name=getattr(attachment, "name", None)
            )
            for attachment in turn.case.attachments
        ],
        attachments_html=render_attachments(turn.case.attachments) if html else "",
        unrated={turn.answers[at].id: handicap for at, handicap in turn.handicaps.items()},
        fitted_tokens=turn.fitted_tokens,
        blind=turn.blind,
        revealed=not turn.hidden,
        responses=[response_json(answer, html=html) for answer in turn.answers],
        winner_id=winner.identity.contestant.model_id if winner and winner.identity else None,
        vote=_vote_json(turn, current),
        blind_vote=_vote_json(turn, next((vote for vote in turn.votes if vote.blind), None)),
    )


def response_json(answer: Answer, *, html: bool) -> ResponseJson:
    hidden = HiddenResponseJson(
        id=answer.id,
        label=answer.label,
        status=answer.status,
        content=answer.output.text,
        tool_calls=[
            ToolCallJson(id=call.id, name=call.name, arguments=call.arguments)
            for call in answer.output.tool_calls
        ],
        html=render_output(answer.output) if html else None,
        hit_limit=answer.output.hit_limit,
        error_code=answer.failure.code if answer.failure else None,
        error=answer.failure.message if answer.failure else None,
    )
    if answer.identity is None:
        return hidden
    contestant, metrics = answer.identity.contestant, answer.identity.metrics
    return NamedResponseJson(
        **dict(hidden),
        model_id=contestant.model_id,
        model_name=contestant.name,
        provider=contestant.provider,
        effort=contestant.effort or None,
        variant=contestant.variant.name if contestant.variant else None,
        sources=[SourceJson(url=source.url, title=source.title) for source in answer.output.sources],
        filtered=answer.output.finish == "refusal",
        reasoning=answer.output.reasoning,
        metrics=_metrics_json(metrics) if metrics else None,
        usage=usage_json(metrics) if metrics and answer.identity.shows_cost else None,
    )


def usage_json(metrics: Metrics) -> UsageJson:
    return UsageJson(
        input_tokens=metrics.input_tokens,
        output_tokens=metrics.output_tokens,
        reasoning_tokens=metrics.reasoning_tokens,
        first_token_ms=metrics.first_token_ms,
        tokens_per_second=metrics.tokens_per_second,
        cost_usd=metrics.cost,
        cost_is_bound=metrics.cost_is_bound,
    )


def _metrics_json(metrics: Metrics) -> MetricsJson | None:
    if metrics.duration_ms is None or metrics.output_tokens is None or metrics.first_token_ms is None:
        return None
    return MetricsJson(
        duration_ms=metrics.duration_ms,
        output_tokens=metrics.output_tokens,
        time_to_first_token_ms=metrics.first_token_ms,
    )


def _vote_json(turn: Turn, vote: Vote | None) -> VoteJson | None:
    if vote is None:
        return None
    ranking = [[turn.answers[position].id for position in group] for group in vote.ballot.order]
    return VoteJson(ranking=ranking, all_bad=vote.ballot.all_bad, blind=vote.blind)
