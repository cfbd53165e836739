"""A question that one command has asked, and the calls that it still has to pay for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from sqlalchemy import Connection

from arena.calls import CatalogSnapshot, Gate
from arena.checks import CheckSet, StoredGrade
from arena.core import Contestant
from arena.deciding import Question
from arena.suites import JUDGE_OUTPUT_LIMIT, Job, JudgePass, JudgeRequest, RunLimits, RunRequest, SuiteRuns
from arena.suites.asking import ChecksRequest, DecideRequest
from arena.suites.decisions import assess
from arena.suites.memory import Memory
from arena.suites.running.runs import JudgingRun
from arena.suites.sheet import Sheet, SheetCase, sheet_of
from arena.suites.versions import Roster
from arena.workspace.spending import PaidStep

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


class Stages:
    """Plans an inquiry's paid steps. Each can be planned only when the one before it has ended."""

    def __init__(self, gate: Gate, runs: SuiteRuns, inquiry: Inquiry) -> None:
        self._gate, self._runs, self._inquiry = gate, runs, inquiry
        asked = [inquiry.newcomer] if inquiry.newcomer else inquiry.among
        self._paid_for = [inquiry.roster[full_id] for full_id in asked]
        self._calls_models = bool(inquiry.question) and not all(each.is_recorded for each in self._paid_for)

    def __iter__(self) -> Iterator[Stage]:
        return iter((self.answering, self._grading, self._judging))

    def up_to_the_first_cost(self, connection: Connection) -> list[PaidStep]:
        steps: list[PaidStep] = []
        for stage in self:
            if not any(step.quote.calls for step in steps):
                steps += filter(None, [stage(connection, self._inquiry.request.limits)])
        return steps

    def answering(self, connection: Connection, limits: RunLimits) -> PaidStep | None:
        inquiry, request = self._inquiry, self._inquiry.request
        if not (self._calls_models and inquiry.question and isinstance(request, DecideRequest)):
            return None
        sheet = inquiry.sheet(connection)
        current = sheet.columns[inquiry.roster.ids[inquiry.question.current]]
        is_fixed = current.is_recorded or inquiry.newcomer  # so only its own cases can count
        turn_ids = {case.id for case in sheet.cases if not is_fixed or current.ran(case)}
        run = RunRequest(inquiry.suite_id, request.user_id, self._paid_for, limits, turn_ids, request.fresh)
        return PaidStep(
            "Answering", self._runs.quote(connection, run, inquiry.catalog), partial(self._runs.start, run)
        )

    def _grading(self, connection: Connection, limits: RunLimits) -> PaidStep | None:
        inquiry, sheet = self._inquiry, self._inquiry.sheet(connection)
        if sheet.problem or not inquiry.checks.judge or not sheet.lacking_grades(inquiry.among):
            return None
        request = self._request_to(inquiry.checks.judge, limits)
        return self.judge_step(
            connection, "grading", request, partial(JudgePass.plan_rubrics, among=inquiry.among)
        )

    def _judging(self, connection: Connection, limits: RunLimits) -> PaidStep | None:
        inquiry, question = self._inquiry, self._inquiry.question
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
            work = JudgePass(self._gate, request, self._inquiry.sheet(connection), self._inquiry.catalog)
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
        inquiry = self._inquiry
        return JudgeRequest(inquiry.suite_id, inquiry.request.user_id, inquiry.judges[judge], limits)
