"""Has contestants answer a suite. One run at a time works on it, whichever process that is."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from arena.calls import Call, CallSpec, Gate
from arena.errors import BudgetError, ConflictError, NotFoundError, StorageError
from arena.routing.candidates import LIKELY_ANSWER
from arena.store import new_id, now
from arena.store.contestants import contestant_id
from arena.store.tables import responses, suites, turns
from arena.suites.caveats import NotSent, note_not_sent
from arena.suites.hidden_calls import hidden_comparison_for
from arena.suites.recorded import replace_answers
from arena.suites.running.batch import Batch, Job, Progress, past_the_cap
from arena.suites.running.planning import Gap, Plan, PlannedCall, RunRequest, asked_before, plan_run
from arena.suites.running.quotes import Quote, check_sendable, quote_for
from arena.suites.storage import Suite, change_suite, touch
from arena.threads import UNANSWERED, Generations

_BEAT_SECONDS = 0.5
_PRESUMED_ALIVE = timedelta(seconds=5)
_SILENCE = (
    "The run has stopped reporting: Arena was ended, or it cannot write to its database, as on a full disk.",
    "The next run carries on, and retries what failed.",
)

_SET_LIMIT = update(turns).where(turns.c.id == bindparam("turn_id"))
_SEATED = (
    select(turns.c.max_tokens, responses.c.id, responses.c.contestant_id, responses.c.replaced)
    .outerjoin_from(turns, responses)
    .where(turns.c.id == bindparam("turn_id"))
)
_ADD_RESPONSE = insert(responses)


class BusyError(ConflictError):
    code = "ALREADY_RUNNING"


class SuiteRuns:
    def __init__(self, gate: Gate, generations: Generations) -> None:
        self._gate = gate
        self._database = gate.database
        self._generations = generations
        # Two calls may share a turn, whose seats are taken in order. One writer sees to that by itself.
        self._in_order = nullcontext() if self._database.has_one_writer else asyncio.Lock()
        self._releasing: set[asyncio.Task[None]] = set()
        self._running: dict[asyncio.Task[Progress], Batch] = {}

    async def quote(self, request: RunRequest) -> Quote:
        plan, likely = await self._plan(request), LIKELY_ANSWER["medium"]

        def total(connection: Connection) -> Quote:
            specs = (call.spec for call in plan.calls(connection))
            return quote_for(self._gate, specs, plan.kept, likely, request.limits, plan.limit.is_fitted)

        return replace(await self._database.read(total), earlier_cap=plan.earlier_cap)

    async def start(self, request: RunRequest, cap: Decimal) -> tuple[Batch, asyncio.Task[Progress]]:
        """The run goes on by itself. It plans afresh, since another may have ended after the quote."""

        async def planned() -> Batch:
            plan = await self._plan(request)
            total, unable, first = await self._database.read(_survey, plan)
            if request.fresh and first:
                await self._check_affordable(first, cap)
            batch = Batch(self._pages(plan), total, cap, request.limits.concurrency)
            await self._database.write(_take_over, plan, unable, batch.progress)
            return batch

        return await self._start(request.suite_id, planned)

    async def start_judging(
        self, suite_id: str, plan: Callable[[], Awaitable[list[Job]]], concurrency: int, cap: Decimal
    ) -> tuple[Batch, asyncio.Task[Progress]]:
        """A judge's calls are a run like any other: one at a time, shown on the page, and stopped there."""

        async def planned() -> Batch:
            jobs = await plan()
            batch = Batch(_one_page(jobs), len(jobs), cap, concurrency)
            await self._database.write(_begin_judging, suite_id, batch.progress)
            return batch

        return await self._start(suite_id, planned)

    async def _start(
        self, suite_id: str, planned: Callable[[], Awaitable[Batch]]
    ) -> tuple[Batch, asyncio.Task[Progress]]:
        release = await self._lock(suite_id)
        try:
            batch = await planned()
        except BaseException:
            release()
            raise
        task = asyncio.create_task(self._run(suite_id, batch, release))
        self._running[task] = batch
        task.add_done_callback(self._running.pop)
        return batch, task

    async def close(self) -> None:
        for batch in self._running.values():
            batch.stop()
        await asyncio.gather(*self._running, return_exceptions=True)
        await self._gate.backlog.close()
        await asyncio.gather(*self._releasing)

    async def _lock(self, suite_id: str) -> Callable[[], None]:
        # A run says that it has ended a moment before it lets go.
        for pause in (0, 0.1, 0.5):
            await asyncio.sleep(pause)
            if release := await self._database.try_lock(f"run {suite_id}"):
                return release
        raise BusyError("Another run is working on this suite.")

    async def _plan(self, request: RunRequest) -> Plan:
        catalog = await self._gate.directory.snapshot(request.contestants)
        return await self._database.read(plan_run, request, catalog)

    async def _check_affordable(self, spec: CallSpec, cap: Decimal) -> None:
        """Or a fresh run would put paid answers aside, and get nothing in their place."""
        if spec.worst_case > cap:
            raise BudgetError(f"{past_the_cap(spec, cap)} The answers that you have stay as they are.")
        await self._database.write(self._gate.ledger.check, [spec], [spec.worst_case])

    async def _pages(self, plan: Plan) -> AsyncIterator[list[Job]]:
        def jobs(connection: Connection, page: Sequence[Gap]) -> list[Job]:
            wanted = (call for call in plan.calls(connection, page) if not call.spec.is_beyond_its_model)
            return [Job(call.spec, partial(self._launch, call)) for call in wanted]

        for page in plan.pages:
            yield await self._database.read(jobs, page)

    async def _launch(self, wanted: PlannedCall) -> Call:
        async with self._in_order:
            return await self._generations.launch(partial(_add_response, wanted=wanted), wanted.spec)

    async def _run(self, suite_id: str, batch: Batch, release: Callable[[], None]) -> Progress:
        try:
            work = asyncio.create_task(batch.run())
            while not (await asyncio.wait([work], timeout=_BEAT_SECONDS))[0]:
                with suppress(StorageError):  # the calls report an outage themselves
                    if await self._database.write(_publish, suite_id, _as_json(batch.progress, False)):
                        batch.stop()
            ending = _as_json(work.result(), has_ended=True)
            with suppress(StorageError):
                await self._gate.backlog.write_or_keep(partial(_publish, suite_id=suite_id, progress=ending))
            return work.result()
        finally:
            releasing = asyncio.create_task(self._release_once_saved(release))
            self._releasing.add(releasing)
            releasing.add_done_callback(self._releasing.discard)

    async def _release_once_saved(self, release: Callable[[], None]) -> None:
        """Or the next run would pay again for answers that are waiting for the database."""
        await self._gate.backlog.written()
        await asyncio.to_thread(release)


def latest_run(suite: Suite) -> dict[str, Any] | None:
    """Its progress, with a reason if it fell silent before its end."""
    if suite.progress and not suite.progress["lines"] and not suite.is_running:
        return suite.progress | {"lines": list(_SILENCE)}
    return suite.progress


def request_stop(connection: Connection, suite_id: str) -> None:
    change_suite(connection, suite_id, {"stop_requested": True})


async def _one_page(jobs: list[Job]) -> AsyncIterator[list[Job]]:
    yield jobs


def _survey(connection: Connection, plan: Plan) -> tuple[int, list[NotSent], CallSpec | None]:
    """How many calls there are, those beyond their model, and the first. Refuses what cannot be sent."""
    total, unable, first = 0, [], None
    for turn_id, spec in plan.calls(connection):
        if spec.obstacle and spec.is_beyond_its_model:
            unable.append(NotSent(turn_id, spec.contestant, spec.obstacle.message))
        else:
            check_sendable(spec)
            total, first = total + 1, first or spec
    return total, unable, first


def _as_json(progress: Progress, has_ended: bool) -> dict[str, object]:
    return {
        "done": progress.done + progress.failed,
        "total": progress.total,
        "is_paused": progress.is_paused,
        "lines": progress.lines() if has_ended else [],
    }


def _publish(connection: Connection, suite_id: str, progress: dict[str, object]) -> bool:
    """Tells whether the run should stop, as it should when its suite is gone."""
    until = None if progress["lines"] else now() + _PRESUMED_ALIVE
    changed = update(suites).where(suites.c.id == suite_id).values(progress=progress, running_until=until)
    return connection.execute(changed.returning(suites.c.stop_requested)).scalar() is not False


def _begin_judging(connection: Connection, suite_id: str, progress: Progress) -> None:
    change_suite(connection, suite_id, {"stop_requested": False})
    touch(connection, suite_id)
    _publish(connection, suite_id, _as_json(progress, has_ended=False))


def _take_over(connection: Connection, plan: Plan, unable: list[NotSent], progress: Progress) -> None:
    """The lock is ours, so whoever holds a lease on one of these responses is dead."""
    request, suite_id = plan.request, plan.request.suite_id
    its_turns = select(turns.c.id).where(turns.c.thread_id == suite_id)
    abandoned = update(responses).where(responses.c.turn_id.in_(its_turns), responses.c.status == "streaming")
    connection.execute(abandoned.values(status="pending", attempt=None, lease_until=None))
    if request.fresh:
        replace_answers(connection, suite_id, request.callable_contestants)
    limits = {"max_tokens": plan.limit.tokens, "max_cost": request.limits.max_cost}
    change_suite(connection, suite_id, limits | {"stop_requested": False})
    if {contestant.full_id for contestant in request.callable_contestants} - set(
        asked_before(connection, suite_id)
    ):
        # With a newcomer, the suite's verdict is no longer about the last audition.
        change_suite(connection, suite_id, {"current_id": None, "candidate_id": None})
    note_not_sent(connection, suite_id, unable)
    touch(connection, suite_id)
    _publish(connection, suite_id, _as_json(progress, has_ended=False))


def _add_response(connection: Connection, wanted: PlannedCall) -> tuple[str, int]:
    """Gives the ids of the response and of the hidden comparison that its call belongs to."""
    turn_id, spec = wanted
    rows = connection.execute(_SEATED, {"turn_id": turn_id}).all()
    if not rows:
        raise NotFoundError("The suite, or one of its cases, has been deleted.")
    if rows[0].max_tokens != spec.request.max_tokens:
        connection.execute(_SET_LIMIT, {"turn_id": turn_id, "max_tokens": spec.request.max_tokens})
    who = contestant_id(connection, spec.contestant)
    seated = [row for row in rows if row.id]
    found = next((row.id for row in seated if row.contestant_id == who and not row.replaced), None)
    if found is None:
        found = new_id()
        row = {"id": found, "turn_id": turn_id, "seat": len(seated), "contestant_id": who}
        connection.execute(_ADD_RESPONSE, row | UNANSWERED | {"dropped": ", ".join(spec.dropped) or None})
    return found, hidden_comparison_for(connection, turn_id)
