"""Claims, stops, votes and budgets in any order, on two workspaces that share a database."""

import asyncio
import threading
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy import delete, func, select, update

from arena.calls import Limits, ledger
from arena.core import Case
from arena.errors import BudgetError, ConflictError
from arena.store import LOCAL_USER, now, tables
from arena.threads import TurnRequest, TurnVote, claims, generation, read_thread, reveal_turn, vote_on_turns
from arena.workspace import open_workspace
from tests.support.client import eventually
from tests.support.server import priced
from tests.support.stand_in import Answer

WORST_CASE, BUDGET = Decimal("0.01"), Decimal("0.07")
# How an attempt may end: the provider's part in it, the response's status, and what is booked.
ENDINGS = {
    "finishes": ({"usage": (0, 250)}, "completed", WORST_CASE / 4),
    "reports no usage": ({"usage": None}, "completed", WORST_CASE),
    "breaks off": ({"break_off": True}, "failed", WORST_CASE),
}
anywhere = st.integers(0, 11)


@dataclass(eq=False)
class Attempt:
    response: "Response"
    workspace: object
    call: object
    answer: Answer
    ending: str


@dataclass(eq=False)
class Response:
    id: str
    is_held: bool
    status: str = "pending"
    text: str = ""
    attempt: Attempt | None = None
    sent: int = 0
    saved: Decimal = Decimal(0)  # below the worst case of what was sent


@dataclass(eq=False)
class Turn:
    id: str
    thread_id: str
    hidden: bool
    responses: list[Response]
    votes: dict = field(default_factory=dict)  # the winner's position, by whether the vote was blind


def one_of(items, at):
    return items[at % len(items)]


class Machine(RuleBasedStateMachine):
    def __init__(self, run, workspaces, provider):
        super().__init__()
        self.run, self.workspaces, self.provider = run, workspaces, provider
        self.database = workspaces[0].database
        self.turns, self.responses, self.attempts = [], [], []
        self.booked, self.sent = Decimal(0), 0
        provider.requests.clear()

    def teardown(self):
        for workspace in self.workspaces:
            self.run(workspace.gate.close())
        for table in (tables.calls, tables.comparisons, tables.threads):
            self.execute(delete(table))

    def execute(self, statement):
        return self.run(self.database.write(lambda connection: connection.execute(statement)))

    def committed(self):
        return self.booked + WORST_CASE * sum(response.is_held for response in self.responses)

    def counted(self):
        """By the budget: a hidden turn counts at its worst case, and as a whole once any of it does."""
        total = self.committed()
        for turn in self.turns:
            if turn.hidden:
                calls = sum(response.sent + response.is_held for response in turn.responses)
                total += sum(response.saved for response in turn.responses) + WORST_CASE * (calls == 1)
        return total

    @initialize(blind=st.booleans())
    def begin(self, blind):
        self.create_turn(blind)

    @precondition(lambda self: len(self.turns) < 3)
    @rule(blind=st.booleans())
    def create_turn(self, blind):
        workspace = self.workspaces[0]
        seats = [self.run(workspace.directory.find("kestrel", None))] * 2
        creating = workspace.threads.create_turn(
            LOCAL_USER, TurnRequest(Case.of("Why?"), seats, "page", blind=blind, limits=Limits(1000))
        )
        if blind and self.counted() + 2 * WORST_CASE > BUDGET:
            with pytest.raises(BudgetError):
                self.run(creating)
            return
        thread = self.run(creating)
        responses = [Response(answer.id, is_held=blind) for answer in thread.turns[0].answers]
        self.turns.append(Turn(thread.turns[0].id, thread.id, blind, responses))
        self.responses += responses

    @rule(at=anywhere, ending=st.sampled_from(list(ENDINGS)))
    def both_claim(self, at, ending):
        response = one_of(self.responses, at)
        answer = Answer(f"Attempt {self.sent}.", hold=threading.Event(), hold_after=0, **ENDINGS[ending][0])
        self.provider.script("kestrel", answer)

        async def race():
            starts = (workspace.generations.start(LOCAL_USER, response.id) for workspace in self.workspaces)
            return await asyncio.gather(*starts, return_exceptions=True)

        results = self.run(race())
        if response.status in ("streaming", "completed"):
            assert all(isinstance(result, ConflictError) for result in results)
        elif not response.is_held and self.counted() + WORST_CASE > BUDGET:
            assert all(isinstance(result, BudgetError) for result in results)
            response.status, response.attempt = "failed", None
        else:
            winner = results.index(None)
            assert isinstance(results[1 - winner], ConflictError)
            self.claimed(response, self.workspaces[winner], answer, ending)

    def claimed(self, response, workspace, answer, ending):
        call = workspace.generations.running_here(response.id)
        response.attempt = Attempt(response, workspace, call, answer, ending)
        response.status, response.text, response.is_held = "streaming", "", False
        self.attempts.append(response.attempt)
        response.sent += 1
        self.booked, self.sent = self.booked + WORST_CASE, self.sent + 1
        self.run(asyncio.to_thread(eventually, lambda: len(self.provider.requests) == self.sent, 60))

    @precondition(lambda self: self.attempts)
    @rule(at=anywhere)
    def provider_ends(self, at):
        attempt = one_of(self.attempts, at)
        _, status, cost = ENDINGS[attempt.ending]
        attempt.answer.hold.set()
        self.run(asyncio.wait([attempt.call.outcome]))
        self.booked += cost - WORST_CASE
        attempt.response.saved += WORST_CASE - cost
        self.end(attempt, status, attempt.call.reply.text)

    def end(self, attempt, status, text):
        self.attempts.remove(attempt)
        response = attempt.response
        if response.attempt is attempt:
            response.status, response.text, response.attempt = status, text, None

    @rule(at=anywhere)
    def answer_a_whole_turn(self, at):
        for response in one_of(self.turns, at).responses:
            self.both_claim(self.responses.index(response), "finishes")
            if response.attempt:
                self.provider_ends(self.attempts.index(response.attempt))

    @rule(at=anywhere)
    def stop(self, at):
        response = one_of(self.responses, at)
        if attempt := response.attempt:
            self.run(attempt.workspace.generations.stop(LOCAL_USER, response.id))
            self.end(attempt, "failed", "")
        elif response.status in ("pending", "completed"):
            self.run(one_of(self.workspaces, at).generations.stop(LOCAL_USER, response.id))
            response.status, response.is_held = response.status.replace("pending", "failed"), False

    @precondition(lambda self: self.attempts)
    @rule(at=anywhere)
    def lease_runs_out(self, at):
        """As when its process freezes. It may still end, but must not overwrite a retry."""
        response = one_of(self.attempts, at).response
        if response.status == "streaming":
            its_row = update(tables.responses).where(tables.responses.c.id == response.id)
            self.execute(its_row.values(lease_until=now() - timedelta(seconds=1)))
            response.status = "failed"

    @rule(at=anywhere, winner=st.integers(0, 1))
    def vote(self, at, winner):
        turn = one_of(self.turns, at)
        voting = self.database.write(
            vote_on_turns, LOCAL_USER, [TurnVote(turn.id, [[turn.responses[winner].id]])]
        )
        if all(response.status == "completed" for response in turn.responses):
            self.run(voting)
            turn.votes[turn.hidden], turn.hidden = winner, False
        else:
            with pytest.raises(ConflictError):
                self.run(voting)

    @rule(at=anywhere)
    def reveal(self, at):
        turn = one_of(self.turns, at)
        self.run(self.database.write(reveal_turn, LOCAL_USER, turn.id))
        turn.hidden = False

    @invariant()
    def the_ledger_is_exact_and_within_the_budget(self):
        call = tables.calls.c
        total = select(func.sum(call.cost)).where((call.state != "held") | (call.held_until > now()))
        in_ledger = self.run(self.database.read(lambda connection: connection.scalar(total))) or 0
        assert in_ledger == self.committed() <= BUDGET
        assert len(self.provider.requests) == self.sent

    @invariant()
    def each_turn_reads_as_expected(self):
        for turn in self.turns:
            (read,) = self.run(self.database.read(read_thread, LOCAL_USER, turn.thread_id)).turns
            assert [
                (answer.status, answer.output.text, answer.identity is None) for answer in read.answers
            ] == [(response.status, response.text, turn.hidden) for response in turn.responses]
            assert {vote.blind: vote.ballot.order[0][0] for vote in read.votes} == turn.votes


@pytest.mark.usefixtures("each_engine")
def test_any_order_of_events(provider, configure, monkeypatch):
    # Nothing happens by the clock, so that a seed always gives the same run.
    monkeypatch.setattr(claims, "LEASE", timedelta(hours=1))
    monkeypatch.setattr(ledger, "HOLD_TIME", timedelta(hours=1))
    monkeypatch.setattr(generation, "_HEARTBEAT_SECONDS", 3600)
    provider.script("kestrel")
    configured = configure(models=[priced("kestrel")], budget={"daily_usd": float(BUDGET)})
    with asyncio.Runner() as runner:
        closing = AsyncExitStack()
        workspaces = [runner.run(closing.enter_async_context(open_workspace(configured))) for _ in range(2)]
        try:
            run_state_machine_as_test(
                lambda: Machine(runner.run, workspaces, provider),
                settings=settings(max_examples=12, stateful_step_count=30),
            )
        finally:
            runner.run(closing.aclose())
