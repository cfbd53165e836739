"""Operations on suites: keeping them, running them, judging, reviewing and reporting."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple, Protocol

from arena import suites
from arena.calls import Gate
from arena.core import Case, Contestant
from arena.leaderboard import Leaderboards, Selection
from arena.pages import render_report
from arena.store import LOCAL_USER
from arena.suites import (
    Added,
    Batch,
    BoardResult,
    BusyError,
    CaseFile,
    JudgeDiagnostics,
    JudgeRequest,
    Progress,
    Quote,
    RunLimits,
    RunRequest,
    Suite,
    SuiteResults,
    SuiteRuns,
)
from arena.workspace.operations import Operations, reading, writing


class Supervisor(Protocol):
    """Whoever waits for many calls, and has the say over their cost."""

    def tell(self, message: str) -> None: ...

    async def may_spend(self, quote: Quote) -> bool: ...

    async def watch(self, title: str, batch: Batch, work: asyncio.Task[Progress]) -> None:
        """Returns when the work is done."""

    async def wait_for_turn(self, error: BusyError) -> None:
        """Another run holds the suite. When this returns, Arena tries again."""


class Spent(NamedTuple):
    quote: Quote
    progress: Progress | None  # None if nothing was sent

    @property
    def has_answers(self) -> bool:
        return bool(self.quote.kept or (self.progress and self.progress.done))


@dataclass(frozen=True)
class AuditionRequest:
    suite: Suite
    user_id: str
    candidate: Contestant
    limits: RunLimits  # its cap covers the judge too
    margin: float
    against: str | None = None  # by default the leader
    judge: Contestant | None = None
    criteria: str = ""
    only_quotes: bool = False


class Audition(NamedTuple):
    answered: Spent
    judged: Progress | None = None
    results: SuiteResults | None = None  # None if the candidate was not asked, or has no answer
    by_judge: tuple[JudgeDiagnostics, BoardResult] | None = None


class Suites(Operations):
    by_name = reading(suites.suite_by_name)
    by_id = reading(suites.suite_by_id)
    everyones = reading(suites.list_suites)
    one_to_review = reading(suites.suite_to_review)
    all_to_review = reading(suites.suites_to_review)
    to_audition_on = reading(suites.suite_to_audition_on)
    named = reading(suites.suite_named)
    cases = reading(suites.current_cases)
    cases_of_threads = reading(suites.cases_of_threads)
    page_of_cases = reading(suites.page_of_cases)
    case_numbered = reading(suites.case_numbered)
    needs = reading(suites.needs_of)
    caveats = reading(suites.caveats)
    asked_before = reading(suites.asked_before)
    record_answers = writing(suites.record_answers)
    open_to_team = writing(suites.set_open_to_team)
    remove_case = writing(suites.remove_case)
    delete = writing(suites.delete_suite)
    request_stop = writing(suites.request_stop)

    def __init__(self, gate: Gate, runs: SuiteRuns, boards: Leaderboards) -> None:
        super().__init__(gate.database)
        self._gate = gate
        self._runs = runs
        self._boards = boards

    async def add_cases(
        self,
        name: str,
        cases: CaseFile | Sequence[Case],
        owner_ids: Sequence[str] | None = None,
        model_written: bool = False,
        mirror: bool = False,
    ) -> Added:
        found = cases if isinstance(cases, CaseFile) else CaseFile.of(cases)
        if suites.unpriced_models(found):
            found = await asyncio.to_thread(suites.priced, found, await self._gate.directory.models())
        return await self._database.write(suites.add_cases, name, found, owner_ids, model_written, mirror)

    async def contestant(self, suite_id: str, name: str, user_id: str = LOCAL_USER) -> Contestant:
        """One of the suite's recorded contestants, or else a model or a variant."""
        recorded = await self._database.read(suites.recorded_contestant, suite_id, name)
        return recorded or await self._gate.directory.find(name, user_id=user_id)

    async def results(self, suite_id: str, margin: float) -> SuiteResults:
        return await suites.fresh_results(self._database, suite_id, margin)

    async def report(self, suite_id: str, reader_id: str, margin: float) -> tuple[SuiteResults, str]:
        """Gives its HTML, and notes which answers the reader has now seen by name."""
        results = await self.results(suite_id, margin)
        examples = await self._database.write(suites.take_examples, results, reader_id)
        return results, await asyncio.to_thread(render_report, results, examples, margin)

    async def quote(self, request: RunRequest) -> Quote:
        return await self._runs.quote(request)

    async def start(self, request: RunRequest, quoted: Decimal | None = None) -> None:
        """The run goes on by itself, and spends no more than its starter was `quoted`."""
        cap = (await self.quote(request)).cap
        await self._runs.start(request, cap if quoted is None else min(cap, quoted))

    async def run(self, request: RunRequest, supervisor: Supervisor) -> Spent:
        async def attempt(cap: Decimal) -> Progress:
            batch, work = await self._runs.start(request, cap)
            await supervisor.watch("Answering", batch, work)
            return work.result()

        return await _spend(await self.quote(request), attempt, supervisor)

    async def judge(self, request: JudgeRequest, supervisor: Supervisor) -> Spent:
        async def attempt(cap: Decimal) -> Progress:
            async with suites.judging(self._gate, request, cap) as batch:
                work = asyncio.create_task(batch.run())
                await supervisor.watch("Judging", batch, work)
                return work.result()

        return await _spend(await suites.quote_judging(self._gate, request), attempt, supervisor)

    async def audition(self, request: AuditionRequest, supervisor: Supervisor) -> Audition:
        """Only the candidate is paid for. Its comparisons with the current one are then reviewed first."""
        suite, candidate, limits = request.suite, request.candidate, request.limits
        before, overall = await self.results(suite.id, request.margin), await self._boards.board(Selection())
        current, why = suites.choose_current(before, overall, candidate, request.against)
        supervisor.tell(f'{candidate.name} against {current.name} ({why}), on "{suite.name}".')
        answered = await self.run(
            RunRequest(suite.id, request.user_id, [candidate], limits, current), supervisor
        )
        progress = answered.progress
        if request.only_quotes or (answered.quote.calls and progress is None) or not answered.has_answers:
            return Audition(answered)
        rivals = await self._database.write(suites.queue_audition, suite.id, current, candidate)
        if request.judge is None or (progress and progress.ending != "finished"):
            return Audition(answered, None, await self.results(suite.id, request.margin))
        if progress and limits.max_cost:
            limits = replace(limits, max_cost=max(limits.max_cost - progress.spend.cost, Decimal(0)))
        asked = JudgeRequest(suite.id, request.user_id, request.judge, limits, request.criteria, among=rivals)
        judged = (await self.judge(asked, supervisor)).progress
        after = await self.results(suite.id, request.margin)
        return Audition(answered, judged, after, after.of_judge(asked.judge))


class Reviews(Operations):
    resume = writing(suites.resume_review)
    choose = writing(suites.choose)
    undo = writing(suites.undo)
    end = writing(suites.end_review)


async def _spend(
    quote: Quote, attempt: Callable[[Decimal], Awaitable[Progress]], supervisor: Supervisor
) -> Spent:
    if not await supervisor.may_spend(quote):
        return Spent(quote, None)
    while True:
        try:
            return Spent(quote, await attempt(quote.cap))
        except BusyError as error:
            await supervisor.wait_for_turn(error)
