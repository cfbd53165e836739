"""A model compares stored answers blind, in both orders."""

import hashlib
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import combinations, groupby
from typing import NamedTuple

from sqlalchemy import Connection, select

from arena.calls import Call, CallSpec, CatalogSnapshot, Gate, Limits, Outcome, Terms, prepare
from arena.core import Contestant
from arena.errors import InvalidInputError
from arena.providers import Reply
from arena.store import lock, upsert
from arena.store.contestants import contestant_id
from arena.store.tables import judgements, judges, responses, turns
from arena.suites.answers import (
    BALLOTS,
    StoredAnswer,
    contestants_of,
    open_pair,
    pair_key,
    read_written,
    stored_answers,
)
from arena.suites.batch import Batch, Job
from arena.suites.judge_prompt import Question
from arena.suites.quotes import Quote, RunLimits, check_sendable, quote_for
from arena.suites.running import BusyError
from arena.tabular import storable
from arena.voting import Signature, record_vote, reveal

SOURCE = "judge"
DEFAULT_OUTPUT_LIMIT = 2048
MAX_CRITERIA_CHARACTERS = 4000
MAX_CALLS_IN_A_PASS = 10_000
_LIKELY_REPLY_TOKENS = 200
_SWAPPED = {"a": "b", "b": "a", "tie": "tie"}


@dataclass(frozen=True)
class Judge:
    contestant: Contestant
    criteria: str

    @property
    def id(self) -> str:
        return _digest(self.contestant.full_id, self.criteria)

    @property
    def name(self) -> str:
        """As its votes are signed."""
        marked = f" (criteria {_digest(self.criteria)[:6]})" if self.criteria else ""
        return self.contestant.full_id + marked


@dataclass(frozen=True)
class JudgeRequest:
    suite_id: str
    user_id: str
    contestant: Contestant
    limits: RunLimits
    criteria: str = ""
    retries_unreadable: bool = False
    among: Collection[int] | None = None  # only the answers of these contestants

    def __post_init__(self) -> None:
        if len(self.criteria) > MAX_CRITERIA_CHARACTERS:
            raise InvalidInputError(f"The criteria hold at most {MAX_CRITERIA_CHARACTERS:,} characters.")

    @property
    def judge(self) -> Judge:
        return Judge(self.contestant, storable(self.criteria).strip())


class _JudgeCall(NamedTuple):
    a: StoredAnswer
    b: StoredAnswer
    question: Question
    spec: CallSpec
    is_fitted: bool


def both_orders(choice: str, swapped_choice: str) -> str:
    """A verdict that flips with the order is a tie."""
    return choice if choice == _SWAPPED[swapped_choice] else "tie"


def judgements_of(connection: Connection, suite_id: str, judge_id: str) -> dict[tuple[str, str], str | None]:
    rows = connection.execute(
        select(judgements.c.a_id, judgements.c.b_id, judgements.c.choice)
        .select_from(judgements.join(responses, responses.c.id == judgements.c.a_id).join(turns))
        .where(turns.c.thread_id == suite_id, judgements.c.judge_id == judge_id)
    )
    return {(a_id, b_id): choice for a_id, b_id, choice in rows}


async def quote_judging(gate: Gate, request: JudgeRequest) -> Quote:
    asked, kept = await _planned(gate, request)
    return quote_for(
        gate,
        [call.spec for call in asked],
        kept,
        _LIKELY_REPLY_TOKENS,
        request.limits,
        any(call.is_fitted for call in asked),
    )


@asynccontextmanager
async def judging(gate: Gate, request: JudgeRequest, cap: Decimal) -> AsyncIterator[Batch]:
    """The batch is to be run inside the block, where no other pass of this judge works on the suite."""
    release = await gate.database.try_lock(f"judge {request.suite_id} {request.judge.id}")
    if release is None:
        raise BusyError("This judge is already working on this suite.")
    try:
        asked, _ = await _planned(gate, request)
        check_sendable(call.spec for call in asked)
        jobs = [Job(call.spec, partial(_launch, gate, request.judge, call)) for call in asked]
        yield Batch(jobs, cap, request.limits.concurrency)
    finally:
        release()


async def _planned(gate: Gate, request: JudgeRequest) -> tuple[list[_JudgeCall], int]:
    return await gate.database.read(_plan, request, await gate.directory.snapshot([request.contestant]))


def _plan(
    connection: Connection, request: JudgeRequest, catalog: CatalogSnapshot
) -> tuple[list[_JudgeCall], int]:
    """Also gives the number of judgements that need not be asked for again."""
    answers = stored_answers(connection, request.suite_id)
    hiding = contestants_of(connection, answers.values()).values()
    made = judgements_of(connection, request.suite_id, request.judge.id)
    kept = {pair for pair, choice in made.items() if choice or not request.retries_unreadable}
    compared = (
        answer
        for answer in answers.values()
        if request.among is None or answer.contestant_id in request.among
    )
    limits = Limits(request.limits.max_tokens, request.limits.lifts_ceiling, DEFAULT_OUTPUT_LIMIT)
    terms = Terms(request.user_id, SOURCE, limits)
    asked: list[_JudgeCall] = []
    possible = already = 0
    for _, group in groupby(compared, lambda answer: answer.turn_id):
        pairs = list(_in_both_orders(list(group)))
        missing = [(a, b) for a, b in pairs if (a.id, b.id) not in kept]
        possible, already = possible + len(pairs), already + len(pairs) - len(missing)
        if missing and len(asked) + len(missing) <= MAX_CALLS_IN_A_PASS:
            written = read_written(connection, {answer.id for pair in missing for answer in pair}, hiding)
            for a, b in missing:
                question = Question(written[a.id], written[b.id], request.judge.criteria)
                (spec,), limit = prepare(question.as_case(), [request.contestant], catalog, terms)
                asked.append(_JudgeCall(a, b, question, spec, limit.is_fitted))
    if not possible:
        raise InvalidInputError("No prompt of this suite has two answers yet. Run it on two models first.")
    return asked, already


def _in_both_orders(answers: list[StoredAnswer]) -> Iterator[tuple[StoredAnswer, StoredAnswer]]:
    for a, b in combinations(answers, 2):
        yield from ((a, b), (b, a))


async def _launch(gate: Gate, judge: Judge, asked: _JudgeCall) -> Call:
    (reservation,) = await gate.database.write(gate.ledger.reserve, [asked.spec])
    return gate.send(reservation, partial(_save, judge, asked))


def _save(judge: Judge, asked: _JudgeCall, connection: Connection, reply: Reply, outcome: Outcome) -> None:
    a, b = asked.a, asked.b
    # A reply with no text was paid for like any other that cannot be read.
    if outcome.failure and outcome.failure.code != "EMPTY_RESPONSE":
        return
    lock(connection, f"judgements {judge.id}")
    if not connection.execute(select(responses.c.id).where(responses.c.id == a.id)).first():
        return  # the suite has been deleted
    row = {
        "id": judge.id,
        "contestant_id": contestant_id(connection, judge.contestant),
        "criteria": judge.criteria,
    }
    connection.execute(upsert(connection, judges).on_conflict_do_nothing(), row)
    # A reply that was cut off might have gone on to say otherwise.
    said = {"choice": None if reply.hit_limit else asked.question.read(reply.text), "reply": reply.text}
    statement = upsert(connection, judgements).values(a_id=a.id, b_id=b.id, judge_id=judge.id, **said)
    connection.execute(
        statement.on_conflict_do_update(index_elements=["a_id", "b_id", "judge_id"], set_=said)
    )
    swapped = select(judgements.c.choice).filter_by(a_id=b.id, b_id=a.id, judge_id=judge.id)
    if said["choice"] and (swapped_choice := connection.execute(swapped).scalar()):
        _vote(connection, judge, a, b, both_orders(said["choice"], swapped_choice))


def _vote(connection: Connection, judge: Judge, a: StoredAnswer, b: StoredAnswer, choice: str) -> None:
    if comparison_id := open_pair(connection, _digest(judge.id, pair_key(a.id, b.id)), a, b, None):
        record_vote(
            connection, comparison_id, None, BALLOTS[choice], (0, 1), judge=Signature(judge.id, judge.name)
        )
        reveal(connection, comparison_id)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]
