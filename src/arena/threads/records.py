"""A thread as it is stored, names and all. Only `reading` may hand any of it to a viewer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from decimal import Decimal
from itertools import groupby
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, Executable, Row, bindparam, exists, select

from arena.calls import METRIC_COLUMNS, STOPPED, Failure, Metrics
from arena.core import Case, Contestant, Message
from arena.errors import NotFoundError
from arena.store import now
from arena.store.cases import case_from, output_from
from arena.store.contestants import CONTESTANT_COLUMNS, contestant_from
from arena.store.tables import calls, comparisons, contestants, entries, responses, suites, threads, turns
from arena.voting import LABELS, Answer, Authorship, Masker, masker_for

INTERRUPTED = Failure("PROVIDER_ERROR", "Arena stopped before this answer was finished.", neutral=True)

Handicap = Literal["history", "limit"]

IS_SUITE = exists().where(suites.c.id == threads.c.id)

_NEVER = datetime.max.replace(tzinfo=UTC)
_THREAD = select(threads).where(threads.c.id == bindparam("id"), ~IS_SUITE)
_THREAD_OF_TURN = select(turns.c.thread_id).where(turns.c.id == bindparam("id"))
_TURN_OF_RESPONSE = select(responses.c.turn_id).where(responses.c.id == bindparam("id"))
_THREAD_OF_RESPONSE = select(turns.c.thread_id).join(responses).where(responses.c.id == bindparam("id"))
_TURNS = (
    select(turns, comparisons.c.id.label("comparison_id"), comparisons.c.blind, comparisons.c.hidden)
    .join(comparisons, comparisons.c.turn_id == turns.c.id)
    .where(turns.c.thread_id == bindparam("id"))
    .order_by(turns.c.position)
)
_ASKED_AT = calls.c.created_at.label("asked_at")
_RESPONSES = (
    select(
        responses,
        entries.c.position,
        calls.c.finish,
        calls.c.state,
        _ASKED_AT,
        *CONTESTANT_COLUMNS,
        *METRIC_COLUMNS,
    )
    .select_from(turns)
    .join(responses)
    .join(contestants, contestants.c.id == responses.c.contestant_id)
    .join(entries, entries.c.response_id == responses.c.id)
    .outerjoin(calls, calls.c.id == responses.c.call_id)
    .where(turns.c.thread_id == bindparam("id"))
    .order_by(turns.c.position, entries.c.position)
)
_ONE_TURN = tuple(statement.where(turns.c.id == bindparam("turn_id")) for statement in (_TURNS, _RESPONSES))
_EARLIER_PROMPTS = (
    select(turns.c.prompt)
    .where(turns.c.thread_id == bindparam("id"), turns.c.position < bindparam("position"))
    .order_by(turns.c.position)
)


@dataclass(frozen=True)
class ResponseRecord:
    answer: Answer
    contestant: Contestant
    seat: int
    lacks_history: bool
    max_tokens: int | None  # if a retry lowered the turn's
    asked_at: datetime | None  # of its latest call

    @property
    def continues(self) -> bool:
        """Whether it becomes part of its seat's history. A stopped answer does, as far as it came."""
        answer = self.answer
        if answer.failure and answer.failure.code == STOPPED.code:
            return not answer.output.is_empty
        return answer.status == "completed" and answer.output.finish != "refusal"


@dataclass(frozen=True)
class TurnRecord:
    id: str
    position: int
    case: Case
    max_tokens: int
    fitted_tokens: int | None
    lifts_ceiling: bool
    picked: bool
    pool: list[Any] | None  # as stored; see `pool_members`
    pool_call_cost: Decimal | None
    source: str
    created_at: datetime
    comparison_id: int
    blind: bool
    hidden: bool
    responses: list[ResponseRecord]  # in label order

    @property
    def pool_members(self) -> list[Contestant]:
        """Those that Arena picked from, for as long as the pick is secret."""
        return msgspec.convert(self.pool, list[Contestant]) if self.pool and self.hidden else []

    @property
    def handicaps(self) -> dict[int, Handicap]:
        """By position, why an answer had no fair chance and so is not rated."""
        limits = [response.max_tokens or self.max_tokens for response in self.responses]
        finished = [at for at, response in enumerate(self.responses) if response.answer.status == "completed"]
        longest = max((limits[at] for at in finished), default=0)
        found: dict[int, Handicap] = {}
        for at in finished:
            if self.responses[at].lacks_history:
                found[at] = "history"
            elif self.responses[at].answer.output.hit_limit and limits[at] < longest:
                found[at] = "limit"
        return found


_AS_STORED = {field.name for field in fields(TurnRecord)} - {"case", "responses"}


@dataclass(frozen=True)
class ThreadRecord:
    id: str
    owner_id: str
    title: str
    shared: bool
    updated_at: datetime
    turns: list[TurnRecord]
    earlier_prompts: Sequence[str] = ()  # of turns that were not loaded, where a masker needs them

    def turn(self, turn_id: str) -> TurnRecord:
        return next(turn for turn in self.turns if turn.id == turn_id)

    def response(self, response_id: str) -> tuple[TurnRecord, ResponseRecord]:
        return next(
            (turn, response)
            for turn in self.turns
            for response in turn.responses
            if response.answer.id == response_id
        )

    def history(self, seat: int, before: int) -> tuple[Message, ...]:
        """What this seat was asked and answered. A turn that it failed, refused or missed is left out."""
        return tuple(
            message
            for turn in self.turns[: before - 1]
            for response in turn.responses
            if response.seat == seat and response.continues
            for message in (*turn.case.messages, Message("assistant", response.answer.output.markdown))
        )

    def lacking_history(self, seats: Collection[int]) -> set[int]:
        """Those of the seats that missed a turn which another of them remembers."""
        answered = [
            {response.seat for response in turn.responses if response.continues} for turn in self.turns
        ]
        return {seat for some in answered if not some.isdisjoint(seats) for seat in seats if seat not in some}

    def asked_with_less(self, turn: TurnRecord, seat: int) -> list[str]:
        """The ids of rivals that were sent without an earlier turn which this seat has answered since."""

        def had(earlier: TurnRecord, its_seat: int, by: datetime) -> bool:
            return any(
                response.seat == its_seat and response.continues and (response.asked_at or by) <= by
                for response in earlier.responses
            )

        remembered = [earlier for earlier in self.turns[: turn.position - 1] if had(earlier, seat, _NEVER)]
        return [
            rival.answer.id
            for rival in turn.responses
            if rival.seat != seat and rival.asked_at and rival.answer.status != "pending"
            if not all(had(earlier, rival.seat, rival.asked_at) for earlier in remembered)
        ]

    def masker(self, turn: TurnRecord) -> Masker | None:
        if not turn.hidden:
            return None
        prompts = (earlier.case.prompt for earlier in self.turns[: turn.position])
        written = [turn.case.system, *self.earlier_prompts, *prompts]
        return masker_for((response.contestant for response in turn.responses), written)


def load_thread(
    connection: Connection, thread_id: str | None, user_id: str | None, *, or_shared: bool = False
) -> ThreadRecord:
    return _load(connection, {"id": thread_id}, user_id, or_shared, _TURNS, _RESPONSES)


def load_one_turn(
    connection: Connection, turn_id: str | None, user_id: str | None, *, or_shared: bool = False
) -> ThreadRecord:
    """The thread without its other turns, and so without a history."""
    key = {"id": thread_of_turn(connection, turn_id), "turn_id": turn_id}
    thread = _load(connection, key, user_id, or_shared, *_ONE_TURN)
    turn = thread.turns[0]
    if not turn.hidden or turn.position == 1:
        return thread
    prompts = connection.execute(_EARLIER_PROMPTS, {"id": thread.id, "position": turn.position})
    return replace(thread, earlier_prompts=prompts.scalars().all())


def _load(
    connection: Connection,
    key: Mapping[str, str | None],
    user_id: str | None,
    or_shared: bool,
    of_turns: Executable,
    of_responses: Executable,
) -> ThreadRecord:
    """Someone else's thread is reported exactly like one that does not exist."""
    thread = connection.execute(_THREAD, key).first()
    if thread is None or not (thread.owner_id == user_id or (or_shared and thread.shared)):
        raise NotFoundError("That does not exist, or it has been deleted.")
    by_turn = groupby(connection.execute(of_responses, key), lambda row: row.turn_id)
    answers = {turn_id: [_response(row) for row in rows] for turn_id, rows in by_turn}
    its_turns = [
        TurnRecord(
            **{name: getattr(row, name) for name in _AS_STORED},
            case=case_from(row),
            responses=answers[row.id],
        )
        for row in connection.execute(of_turns, key)
    ]
    return ThreadRecord(thread.id, thread.owner_id, thread.title, thread.shared, thread.updated_at, its_turns)


def thread_of_turn(connection: Connection, turn_id: str | None) -> str | None:
    return connection.execute(_THREAD_OF_TURN, {"id": turn_id}).scalar()


def thread_of_response(connection: Connection, response_id: str) -> str | None:
    return connection.execute(_THREAD_OF_RESPONSE, {"id": response_id}).scalar()


def turn_of_response(connection: Connection, response_id: str) -> str | None:
    return connection.execute(_TURN_OF_RESPONSE, {"id": response_id}).scalar()


def _response(row: Row[*tuple[Any, ...]]) -> ResponseRecord:
    status, failure = row.status, None
    if status == "failed":
        failure = Failure(row.error_code, row.error, row.error_is_neutral)
    elif status == "streaming" and row.lease_until < now():
        status, failure = "failed", INTERRUPTED
    has_ended = status in ("completed", "failed") and row.state not in (None, "held")
    contestant = contestant_from(row)
    identity = Authorship(contestant, Metrics.from_row(row) if has_ended else None)
    answer = Answer(row.id, LABELS[row.position], status, output_from(row), failure, identity)
    return ResponseRecord(answer, contestant, row.seat, row.lacks_history, row.max_tokens, row.asked_at)
