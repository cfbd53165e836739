"""Creates turns, with their seats, labels and money; takes their votes, and reveals them."""

import asyncio
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, insert, update

from arena.calls import CallSpec, Gate
from arena.core import Case, Contestant
from arena.errors import BudgetError, ConflictError, InvalidInputError
from arena.events import PromptSent
from arena.store import lock, new_id, now
from arena.store.cases import case_values, store_attachments
from arena.store.contestants import contestant_ids
from arena.store.tables import responses, threads, turns
from arena.threads.claims import UNANSWERED, link_call
from arena.threads.listing import title_from
from arena.threads.planning import (
    PoolPlan,
    TurnRequest,
    case_of,
    figures_withheld,
    may_lack_history,
    plan_pool,
    plan_specs,
    seat,
    worst_case_of,
)
from arena.threads.reading import Thread, Turn, read_thread, read_turn
from arena.threads.records import ThreadRecord, TurnRecord, load_one_turn, load_thread, thread_of_turn
from arena.voting import Ballot, Entry, open_comparison, record_vote, reveal_thread


@dataclass(frozen=True)
class Estimate:
    at_most: (
        Decimal | None
    )  # None if a price is unknown or has no bound, or if the figure would tell who was picked
    max_tokens: int | None
    refusal: BudgetError | None
    fitted_tokens: int | None  # the output limit, if the ceiling lowered it
    uneven_history: bool = False  # some contestant may lack a turn that another remembers


@dataclass(frozen=True)
class _Plan:
    user_id: str
    request: TurnRequest
    case: Case
    specs: dict[int, CallSpec]  # by seat
    max_tokens: int
    fitted_tokens: int | None
    position: int
    picked: bool
    pool: PoolPlan | None
    uneven_history: bool

    @property
    def sendable(self) -> dict[int, CallSpec]:
        return {at: spec for at, spec in self.specs.items() if spec.obstacle is None}


class Turns:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def create(self, user_id: str, request: TurnRequest) -> Thread:
        """Calls no model. The thread that is returned holds only the new turn."""
        plan = await self._plan(user_id, request)
        with figures_withheld(plan.picked):
            thread = await self._gate.database.write(self._store, plan)
        turn = thread.turns[-1]
        named = [answer.identity.contestant.model_id for answer in turn.answers if answer.identity]
        await self._gate.events.publish(PromptSent(user_id, thread.id, turn.id, len(turn.answers), named))
        return thread

    async def estimate(self, user_id: str, request: TurnRequest) -> Estimate:
        """The most that the turn can cost, and the refusal that it would meet now."""
        plan = await self._plan(user_id, request)
        specs, total, refusal = list(plan.sendable.values()), None, None
        try:
            total = worst_case_of(specs)
            with figures_withheld(plan.picked):
                for dearest in plan.pool.dearest if plan.pool else [specs]:
                    await self._check(dearest)
        except BudgetError as error:
            refusal = error
        if not all(spec.is_bounded for spec in specs if spec.model.price):
            total = None
        if plan.picked and request.contestants is None:
            return Estimate(None, None, refusal, plan.fitted_tokens, plan.uneven_history)
        return Estimate(total, plan.max_tokens, refusal, plan.fitted_tokens, plan.uneven_history)

    async def estimate_pick(
        self, user_id: str, request: TurnRequest, pool: Sequence[Contestant], count: int
    ) -> Estimate:
        """The most that any pick could cost. The output limit is given only if every pick would have it."""
        thread = await self._thread(user_id, request)
        catalog = await self._gate.directory.snapshot(pool)
        total = limit = fitted = None
        try:
            dearest, fitted = await asyncio.to_thread(
                plan_pool, user_id, request, pool, count, thread, catalog
            )
            total = worst_case_of(dearest[0])
            limit = dearest[0][0].request.max_tokens if len(dearest) == 1 else None
            for specs in dearest:
                await self._check(specs)
        except BudgetError as error:
            return Estimate(total, limit, error, fitted)
        return Estimate(total, limit, None, fitted, uneven_history=thread is not None)

    async def _check(self, specs: Sequence[CallSpec]) -> None:
        await self._gate.database.read(self._gate.ledger.check, specs, [spec.worst_case for spec in specs])

    async def _thread(self, user_id: str, request: TurnRequest) -> ThreadRecord | None:
        if request.thread_id is None:
            return None
        return await self._gate.database.read(load_thread, request.thread_id, user_id)

    async def _plan(self, user_id: str, request: TurnRequest) -> _Plan:
        thread = await self._thread(user_id, request)
        picked, seated = bool(request.pool), seat(request.contestants or (), thread)
        if thread and request.contestants is None:
            last = thread.turns[-1]
            seated = dict(sorted((response.seat, response.contestant) for response in last.responses))
            if picked := last.picked and last.hidden:
                limits = replace(request.limits, usual_tokens=last.fitted_tokens)
                request = replace(request, limits=limits, pool=last.pool_members)
        catalog = await self._gate.directory.snapshot([*seated.values(), *request.pool])
        pool = None
        if members := list(filter(catalog.model_of, request.pool)):
            pool = await asyncio.to_thread(plan_pool, user_id, request, members, len(seated), thread, catalog)
            usual = pool.fitted_tokens or request.limits.usual_tokens
            request = replace(request, limits=replace(request.limits, usual_tokens=usual))
        specs, limit = plan_specs(user_id, request, seated, thread, catalog)
        fitted = limit.tokens if limit.is_fitted else None
        if picked:
            # Only the pool's limit may be told.
            fitted = None if request.limits.max_tokens else request.limits.usual_tokens
        position = len(thread.turns) + 1 if thread else 1
        by_seat = dict(zip(seated, specs, strict=True))
        return _Plan(
            user_id,
            request,
            case_of(request, thread),
            by_seat,
            limit.tokens,
            fitted,
            position,
            picked,
            pool,
            may_lack_history(request, seated, thread),
        )

    def _store(self, connection: Connection, plan: _Plan) -> Thread:
        """Locks are taken in one order everywhere: the thread, the budget, new contestants, attachments."""
        request = plan.request
        thread_id, earlier = _touch_thread(connection, plan)
        lock(connection, "budget")
        for specs in plan.pool.dearest if plan.pool else ():
            self._gate.ledger.check(connection, specs, [spec.worst_case for spec in specs])
        ids = contestant_ids(connection, (spec.contestant for spec in plan.specs.values()))
        lacking = earlier.lacking_history(plan.specs) if earlier else ()
        turn_id = _insert_turn(connection, thread_id, plan)
        response_ids = {at: new_id() for at in plan.specs}
        shown = {
            at: Entry(ids[plan.specs[at].contestant], response_ids[at]) for at in _label_order(plan, earlier)
        }
        rows = [
            {
                "id": entry.response_id,
                "turn_id": turn_id,
                "seat": at,
                "contestant_id": entry.contestant_id,
                "lacks_history": at in lacking,
                **UNANSWERED,
            }
            for at, entry in shown.items()
        ]
        connection.execute(insert(responses), rows)
        comparison_id = open_comparison(
            connection,
            list(shown.values()),
            source="turn",
            voter_id=plan.user_id,
            blind=request.blind,
            turn_id=turn_id,
            case=plan.case,
            after_reveal=bool(earlier and not earlier.turns[0].hidden),
        )
        if request.blind or request.all_or_none:
            # As a whole, because a budget that refused one panel would mark it as the dearest.
            holds = self._gate.ledger.hold(connection, list(plan.sendable.values()), comparison_id)
            for at, call_id in zip(plan.sendable, holds, strict=True):
                link_call(connection, response_ids[at], call_id)
        store_attachments(connection, {turn_id: plan.case})
        if earlier and not request.blind:
            # Named answers that continue a hidden one give it away, so no vote on that may count as blind.
            reveal_thread(connection, thread_id)
        return read_thread(connection, plan.user_id, thread_id, last_only=True)


def _touch_thread(connection: Connection, plan: _Plan) -> tuple[str, ThreadRecord | None]:
    request, moment = plan.request, now()
    if request.thread_id is None:
        values = {
            "id": new_id(),
            "owner_id": plan.user_id,
            "title": title_from(plan.case.prompt) or "Attached files",
        }
        connection.execute(
            insert(threads), {**values, "shared": request.shared, "created_at": moment, "updated_at": moment}
        )
        return values["id"], None
    lock(connection, f"thread {request.thread_id}")
    earlier = load_thread(connection, request.thread_id, plan.user_id)
    if len(earlier.turns) + 1 != plan.position:
        raise ConflictError("Another prompt reached this thread first. Send yours again.")
    changes = {"updated_at": moment, "shared": earlier.shared or request.shared}
    connection.execute(update(threads).where(threads.c.id == earlier.id).values(changes))
    return earlier.id, earlier


def _insert_turn(connection: Connection, thread_id: str, plan: _Plan) -> str:
    turn_id = new_id()
    values = {
        "id": turn_id,
        "thread_id": thread_id,
        "position": plan.position,
        **case_values(plan.case),
        "max_tokens": plan.max_tokens,
        "fitted_tokens": plan.fitted_tokens,
        "lifts_ceiling": plan.request.limits.lifts_ceiling,
        "picked": plan.picked,
        "source": plan.request.source,
        "created_at": now(),
    }
    if plan.pool:
        values |= {
            "pool": msgspec.to_builtins(plan.request.pool),
            "pool_cost": worst_case_of(plan.pool.dearest[0]),
            "pool_call_cost": max(spec.worst_case for specs in plan.pool.dearest for spec in specs),
        }
    connection.execute(insert(turns), values)
    return turn_id


def _label_order(plan: _Plan, earlier: ThreadRecord | None) -> list[int]:
    seats = list(plan.specs)
    if not plan.request.blind:
        return seats
    # The voter knows who cannot take a file, and its failing panel must not name the earlier ones.
    someone_is_unable = any(spec.is_beyond_its_model for spec in plan.specs.values())
    if earlier and earlier.turns[-1].hidden and not someone_is_unable:
        # Only for the same seats: if one label changed while the rest stayed, it would be the newcomer's.
        last = [response.seat for response in earlier.turns[-1].responses]
        if sorted(last) == sorted(seats):
            return last
    return random.SystemRandom().sample(seats, len(seats))


class TurnVote(NamedTuple):
    turn_id: str
    ranking: Sequence[Sequence[str]]  # response ids, best first, with ties grouped; empty means all bad
    among: Collection[str] | None = None  # those that the voter saw finished; by default, all that are


def vote_on_turns(connection: Connection, user_id: str, votes: Sequence[TurnVote]) -> list[Turn]:
    """On turns of one thread. All are cast before the reveal, so that each is as blind as the first."""
    own = [_own_turn(connection, user_id, vote.turn_id) for vote in votes]
    if len({thread_id for thread_id, _ in own}) > 1 or len({vote.turn_id for vote in votes}) < len(votes):
        raise InvalidInputError("Votes that are cast together must be on different turns of one thread.")
    for vote, (_, turn) in zip(votes, own, strict=True):
        _record(connection, user_id, turn, vote)
    if any(turn.hidden for _, turn in own):
        reveal_thread(connection, own[0][0])
    return [read_turn(connection, user_id, vote.turn_id) for vote in votes]


def _record(connection: Connection, user_id: str, turn: TurnRecord, vote: TurnVote) -> None:
    positions = {response.answer.id: at for at, response in enumerate(turn.responses)}
    if any(response_id not in positions for group in vote.ranking for response_id in group):
        raise ConflictError("That answer does not belong to this turn.", code="VOTE_REFUSED")
    ballot = Ballot(tuple(tuple(positions[response_id] for response_id in group) for group in vote.ranking))
    seen = [
        at
        for at, response in enumerate(turn.responses)
        if response.answer.status == "completed" and (vote.among is None or response.answer.id in vote.among)
    ]
    if vote.among is not None and len(seen) < 2:
        raise ConflictError("A vote needs at least two finished answers.", code="VOTE_REFUSED")
    record_vote(connection, turn.comparison_id, user_id, ballot, seen, unrated=turn.handicaps)


def reveal_turn(connection: Connection, user_id: str, turn_id: str) -> Turn:
    thread_id, turn = _own_turn(connection, user_id, turn_id)
    if turn.hidden:
        reveal_thread(connection, thread_id)
    return read_turn(connection, user_id, turn_id)


def _own_turn(connection: Connection, user_id: str, turn_id: str) -> tuple[str, TurnRecord]:
    thread_id = thread_of_turn(connection, turn_id)
    lock(connection, f"thread {thread_id}")
    thread = load_one_turn(connection, turn_id, user_id)
    return thread.id, thread.turn(turn_id)
