"""A question that one command has asked, and the calls that it still has to pay for."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from sqlalchemy import Connection

from arena.calls import CatalogSnapshot, Gate
from arena.checks import CheckSet, StoredGrade
from arena.core import Contestant
from arena.deciding import Assessment, Question
from arena.store.contestants import all_contestants
from arena.suites import JUDGE_OUTPUT_LIMIT, Job, JudgePass, JudgeRequest, RunLimits, RunRequest, SuiteRuns
from arena.suites.asking import ChecksRequest, DecideRequest
from arena.suites.decisions import assess
from arena.suites.memory import Memory
from arena.suites.running.rounds import open_round, present_programs
from arena.suites.running.runs import BusyError, JudgingRun
from arena.suites.sheet import Sheet, SheetCase, sheet_of
from arena.suites.versions import Roster, answering_ids, roster_of
from arena.workspace.spending import PaidStep, Supervisor

Stage = Callable[[Connection, RunLimits], PaidStep | None]


@dataclass(frozen=True)
class Inquiry:
    """It holds its own contestants, checks and cases, so no other command can change what it is about."""

    request: ChecksRequest
    roster: Roster
    checks: CheckSet
    among: Sequence[str]  # the full ids of those that it is about
    judges: Mapping[str, Contestant]  # by full id
    catalog: CatalogSnapshot
    memory: Memory
    cases: Sequence[SheetCase] | None = None
    question: Question | None = None
    is_remembered: bool = True  # the question is the suite's own
    newcomer: str | None = None  # the only one that is paid for
    unstored: Sequence[StoredGrade] = ()  # the grades of a dry run's functions
    notes: Sequence[str] = ()  # on what was chosen unasked, such as the check

    @property
    def suite_id(self) -> str:
        return self.roster.suite_id

    def sheet(self, connection: Connection) -> Sheet:
        return sheet_of(connection, self.memory, self.roster, self.checks, self.cases, self.unstored)

    @property
    def paid_for(self) -> list[Contestant]:
        """Those whose answers it asks for. A program's version that is named by number stays as it is."""
        pinned = self.question.pinned if self.question else ()
        asked = (self.roster[full_id] for full_id in ([self.newcomer] if self.newcomer else self.among))
        return [each for each in asked if not (each.is_program and each.full_id in pinned)]

    def asked_again(self, connection: Connection) -> list[Contestant]:
        """The programs that it asks again. By votes only `fresh` does, since new answers would void them."""
        programs, question = [each for each in self.paid_for if each.is_program], self.question
        if not (programs and question and isinstance(self.request, DecideRequest)):
            return []
        if self.request.fresh:
            return programs
        if self.request.carries_on or assess(connection, self.sheet(connection), question).by != ["checks"]:
            return []
        return [each for each in programs if each.full_id != question.current]

    def assess_unpaid(self, connection: Connection, sheet: Sheet) -> Assessment:
        """Assesses the question before any call, and so without the answers that are to be asked again."""
        assert self.question
        stale = [program.full_id for program in self.asked_again(connection)]
        return assess(connection, sheet, self.question, self.request.user_id, stale=stale)

    def with_new_versions(self, connection: Connection) -> "Inquiry":
        """The same about the versions that its programs have become by answering."""
        if self.question is None or not any(each.is_program for each in self.paid_for):
            return self
        known, earlier = all_contestants(connection), self.roster
        present = {**earlier.present, **present_programs(known, self.suite_id)}
        build = partial(
            roster_of,
            self.suite_id,
            known,
            answering_ids(connection, self.suite_id),
            present_variants=present.values(),
            mentioned=earlier.contestants.values(),
        )
        everyone = build()
        question = everyone.followed(self.question)
        return replace(
            self,
            roster=build([everyone[full_id] for full_id in question.named]),
            checks=question.checks,
            among=question.contestants,
            question=question,
            newcomer=self.newcomer
            and (self.newcomer if self.newcomer in question.named else everyone.now(self.newcomer)),
        )


class Stages:
    """Plans an inquiry's paid steps. Each can be planned only when the one before it has ended."""

    def __init__(self, gate: Gate, runs: SuiteRuns, inquiry: Inquiry) -> None:
        self._gate, self._runs, self.inquiry = gate, runs, inquiry
        self._paid_for = inquiry.paid_for
        self._calls_models = bool(inquiry.question) and not all(each.is_recorded for each in self._paid_for)

    def __iter__(self) -> Iterator[Stage]:
        return iter((self.answering, self._grading, self._judging))

    def up_to_the_first_cost(self, connection: Connection) -> list[PaidStep]:
        steps: list[PaidStep] = []
        for stage in self:
            if not any(step.quote.calls for step in steps):
                steps += filter(None, [stage(connection, self.inquiry.request.limits)])
        return steps

    @asynccontextmanager
    async def programs_to_itself(self, supervisor: Supervisor) -> AsyncIterator[None]:
        """Keeps another decision from asking the programs again, which would leave this one no verdict."""
        if not any(each.is_program for each in self._paid_for):
            yield
            return
        while not (release := await self._gate.database.try_lock(f"programs {self.inquiry.suite_id}")):
            await supervisor.wait_for_turn(BusyError("Another decision is working on this suite."))
        try:
            yield
        finally:
            await asyncio.to_thread(release)

    def follow_versions(self, connection: Connection) -> Inquiry:
        """Has the later steps go by the versions that the programs have become."""
        self.inquiry = self.inquiry.with_new_versions(connection)
        return self.inquiry

    def open_rounds(self, connection: Connection) -> None:
        """For a question whose answers are paid for later: has that step ask its programs again."""
        if self.inquiry.asked_again(connection) and (
            run := self._run(connection, self.inquiry.request.limits)
        ):
            self._runs.quote(
                connection, replace(run, contestants=run.again), self.inquiry.catalog
            )  # may refuse
            for program in run.again:
                open_round(connection, program, run.turn_ids)

    def answering(self, connection: Connection, limits: RunLimits) -> PaidStep | None:
        if (run := self._run(connection, limits)) is None:
            return None
        quote = self._runs.quote(connection, run, self.inquiry.catalog)
        return PaidStep("Answering", quote, partial(self._runs.start, run))

    def _run(self, connection: Connection, limits: RunLimits) -> RunRequest | None:
        inquiry, request = self.inquiry, self.inquiry.request
        if not (self._calls_models and inquiry.question and isinstance(request, DecideRequest)):
            return None
        sheet = inquiry.sheet(connection)
        current = sheet.columns[inquiry.roster.ids[inquiry.question.current]]
        # If the current one is not asked, only its own cases can count.
        is_fixed = current.is_recorded or inquiry.roster[current.full_id] not in self._paid_for
        turn_ids = {case.id for case in sheet.cases if not is_fixed or current.ran(case)}
        run = RunRequest(inquiry.suite_id, request.user_id, self._paid_for, limits, turn_ids, request.fresh)
        return replace(run, again=inquiry.asked_again(connection))

    def _grading(self, connection: Connection, limits: RunLimits) -> PaidStep | None:
        inquiry, sheet = self.inquiry, self.inquiry.sheet(connection)
        if sheet.problem or not inquiry.checks.judge or not sheet.lacking_grades(inquiry.among):
            return None
        request = self._request_to(inquiry.checks.judge, limits)
        return self.judge_step(
            connection, "grading", request, partial(JudgePass.plan_rubrics, among=inquiry.among)
        )

    def _judging(self, connection: Connection, limits: RunLimits) -> PaidStep | None:
        inquiry, question = self.inquiry, self.inquiry.question
        if question is None or question.judge is None:
            return None
        sheet = inquiry.sheet(connection)
        if sheet.has_rubric and assess(connection, sheet, question).by == ["checks"]:
            return None  # the judge was named to grade the rubric

        def plan(work: JudgePass, connection: Connection) -> None:
            assessment, request = assess(connection, work.sheet, question), inquiry.request
            trials = [
                trial
                for trial in assessment.cheapest_first
                if trial.verdict != "no" and inquiry.newcomer in (None, trial.candidate.full_id)
            ]
            for_not_worse = isinstance(request, DecideRequest) and request.for_not_worse
            work.plan_until_settled(connection, assessment, trials, for_not_worse)

        request = replace(self._request_to(question.judge, limits), criteria=question.criteria)
        return self.judge_step(connection, "judging", request, plan)

    def judge_step(
        self,
        connection: Connection,
        kind: Literal["grading", "judging"],
        request: JudgeRequest,
        plan: Callable[[JudgePass, Connection], None],
    ) -> PaidStep:
        def planned(connection: Connection) -> JudgePass:
            work = JudgePass(self._gate, request, self.inquiry.sheet(connection), self.inquiry.catalog)
            plan(work, connection)
            return work

        async def jobs() -> list[Job]:
            return await self._gate.database.read(lambda connection: planned(connection).jobs)

        run = JudgingRun(request.suite_id, kind, request.limits, jobs)
        return PaidStep(kind.capitalize(), planned(connection).quote, partial(self._runs.start_judging, run))

    def _request_to(self, judge: str, limits: RunLimits) -> JudgeRequest:
        """An output limit that suits the contestants' answers may raise the judge's, but never lowers it."""
        if self._calls_models and (limits.max_tokens or 0) <= JUDGE_OUTPUT_LIMIT:
            limits = replace(limits, max_tokens=None)
        inquiry = self.inquiry
        return JudgeRequest(inquiry.suite_id, inquiry.request.user_id, inquiry.judges[judge], limits)
