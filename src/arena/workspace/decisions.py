"""Operations that turn a suite's answers into a decision: checks, judges, verdicts and reports."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from typing import NamedTuple, get_args

from sqlalchemy import Connection

from arena import suites
from arena.calls import Gate
from arena.core import Contestant, find_named
from arena.errors import InvalidInputError
from arena.leaderboard import MAX_MARGIN, Leaderboards, Selection
from arena.pages import render_report
from arena.store import LOCAL_USER
from arena.suites import (
    BoardResult,
    CheckFunction,
    CheckReport,
    CheckSet,
    Criterion,
    Job,
    JudgeDiagnostics,
    JudgePass,
    JudgeRequest,
    Progress,
    Question,
    RunLimits,
    RunRequest,
    Sheet,
    Sheets,
    Suite,
    SuiteDecision,
    SuiteResults,
    SuiteRuns,
)
from arena.workspace.operations import Operations, reading, writing
from arena.workspace.spending import PaidStep, Spent, Supervisor


@dataclass(frozen=True, kw_only=True)
class _Request:
    """Contestants go by the names that people type."""

    suite_id: str
    user_id: str = LOCAL_USER  # who pays, and who reads the result
    checks: Sequence[str | CheckFunction] | None = None  # replace those that the suite remembers
    expected_from: str | None = None
    judge: str | None = None
    limits: RunLimits = field(default_factory=RunLimits)  # its cap covers all the calls together


@dataclass(frozen=True, kw_only=True)
class CheckRequest(_Request):
    models: Sequence[str] = ()  # by default, all that have answered
    minimum: float | None = None  # in percent


@dataclass(frozen=True, kw_only=True)
class DecideRequest(_Request):
    """Without `current` and `candidates`, the suite's question carries on, with whatever else is given."""

    current: str | None = None
    candidates: Sequence[str] = ()
    by: Sequence[str] = ()
    criteria: str = ""
    margin: float | None = None
    check_margin: float | None = None
    allows_named: bool = False
    fresh: bool = False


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


class Checked(NamedTuple):
    report: CheckReport
    spent: list[Spent]


class Decided(NamedTuple):
    decision: SuiteDecision
    spent: list[Spent]


class Audition(NamedTuple):
    answered: Spent
    judged: Progress | None = None
    results: SuiteResults | None = None  # None if the candidate was not asked, or has no answer
    by_judge: tuple[JudgeDiagnostics, BoardResult] | None = None


class Decisions(Operations):
    question = reading(suites.question_of)
    _stored = reading(suites.stored_contestants)
    _suite = reading(suites.suite_by_id)
    _remember = writing(suites.remember_question)

    def __init__(self, gate: Gate, runs: SuiteRuns, boards: Leaderboards, sheets: Sheets) -> None:
        super().__init__(gate.database)
        self._gate, self._runs, self._boards, self._sheets = gate, runs, boards, sheets

    async def apply_checks(self, suite_id: str) -> Sheet:
        """Brings the table `check_results` up to date. It calls no model."""
        return await self._sheets.of(suite_id)

    async def check(self, request: CheckRequest, supervisor: Supervisor | None) -> Checked:
        """Checks the stored answers. Only a rubric costs anything, and needs a supervisor."""
        if request.minimum is not None and not 0 <= request.minimum <= 100:
            raise InvalidInputError("The minimum is a percentage, from 0 to 100.")
        sheet = await self._sheets.of(request.suite_id)
        if not sheet.columns:
            raise InvalidInputError("This suite has no answers to check. Run it first, or add recorded ones.")
        among = list(dict.fromkeys([await self._answering(request, sheet, name) for name in request.models]))
        sheet = await self._set_checks(request)
        if not any(case.is_checked for case in sheet.cases):
            raise InvalidInputError(suites.nothing_to_check(sheet))
        await self._apply_functions(request)
        grading = await self._grading(request.suite_id, request.user_id, request.limits, among)
        spent = [await grading.supervised_by(supervisor)] if grading and supervisor else []
        sheet = await self._sheets.of(request.suite_id)
        return Checked(await asyncio.to_thread(suites.check_report, sheet, among, request.minimum), spent)

    async def decide(self, request: DecideRequest, supervisor: Supervisor) -> Decided:
        """Asks the question, and pays for what it lacks: answers, then grades, then the judge's votes."""
        await self.ask(request)
        spent: list[Spent] = []
        async for plan in self._stages(request):
            if step := await plan(_what_is_left(request.limits, spent)):
                spent.append(await step.supervised_by(supervisor))
                if not spent[-1].ran_to_its_end:
                    break
        decision = await self.decision(request.suite_id, request.user_id)
        assert decision is not None
        return Decided(decision, spent)

    async def ask(self, request: DecideRequest) -> None:
        """The suite remembers the question and the checks. No model is called."""
        question, asked = await self._question_in(request)
        if "checks" in (question.by or ["checks"]) or request.checks is not None or request.expected_from:
            sheet = await self._set_checks(request)
            if "checks" in question.by and not sheet.check_kinds:
                raise InvalidInputError(suites.nothing_to_check(sheet))
        await self._database.write(suites.store_contestants, asked)
        await self._remember(await self._suite(request.suite_id), question)

    async def next_step(self, suite_id: str, user_id: str, limits: RunLimits) -> PaidStep | None:
        """The first thing that the suite's question still has to pay for."""
        async for plan in self._stages(DecideRequest(suite_id=suite_id, user_id=user_id)):
            if (step := await plan(limits)) and step.quote.calls:
                return step
        return None

    async def decision(self, suite_id: str, reader_id: str) -> SuiteDecision | None:
        """As things stand. None if the suite has no question."""
        return (await self.results(suite_id, None, reader_id)).decision

    async def results(
        self, suite_id: str, margin: float | None = None, reader_id: str = LOCAL_USER
    ) -> SuiteResults:
        """Without a margin, by that of the suite's question."""
        await self._database.write(suites.end_abandoned_reviews)
        sheet = await self._sheets.of(suite_id)
        results, attempts = await self._database.read(suites.read_results, sheet, margin, reader_id)
        if attempts and attempts.new:
            await self._database.write(attempts.store)
        return results

    async def report(self, suite_id: str, reader_id: str, margin: float | None) -> tuple[SuiteResults, str]:
        """Gives its HTML, and notes which answers the reader has now seen by name."""
        results = await self.results(suite_id, margin, reader_id)
        examples = await self._database.write(suites.take_examples, results, reader_id)
        return results, await asyncio.to_thread(render_report, results, examples)

    async def junit(self, suite: Suite, reader_id: str, result: CheckReport | SuiteDecision) -> bytes:
        """It quotes answers beside their names, so it notes that the reader has seen those."""
        sheet = await self._sheets.of(suite.id)
        document, named = await self._database.read(suites.junit_file, sheet, suite.name, result)
        await self._database.write(suites.note_names_read, reader_id, named)
        return document

    async def judge(self, request: JudgeRequest, supervisor: Supervisor) -> Spent:
        """Has the judge compare every two answers that differ."""
        return await (await self._judge_step("Judging", request, JudgePass.plan_all_pairs)).supervised_by(
            supervisor
        )

    async def audition(self, request: AuditionRequest, supervisor: Supervisor) -> Audition:
        """Only the candidate is paid for. Its comparisons with the current one are then reviewed first."""
        suite, candidate, limits = request.suite, request.candidate, request.limits
        before, overall = await self.results(suite.id), await self._boards.board(Selection())
        current, why = suites.choose_current(before, overall, candidate, request.against)
        supervisor.tell(f'{candidate.name} against {current.name} ({why}), on "{suite.name}".')
        answering = await self._answers(RunRequest(suite.id, request.user_id, [candidate], limits, current))
        answered = await answering.supervised_by(supervisor)
        was_declined = answered.quote.calls and answered.progress is None
        if request.only_quotes or was_declined or not answered.has_answers:
            return Audition(answered)
        rivals = await self._database.write(
            suites.queue_audition, suite.id, current, candidate, request.margin
        )
        if request.judge is None or not answered.ran_to_its_end:
            return Audition(answered, None, await self.results(suite.id))
        limits = _what_is_left(limits, [answered])
        asked = JudgeRequest(suite.id, request.user_id, request.judge, limits, request.criteria, among=rivals)
        judged = (await self.judge(asked, supervisor)).progress
        after = await self.results(suite.id)
        return Audition(answered, judged, after, after.of_judge(asked.judge))

    async def _find(self, request: _Request, name: str) -> Contestant:
        """A model that has left its catalog is still found among those with stored answers."""
        stored = (await self._sheets.of(request.suite_id)).contestants
        found = find_named(name, stored)
        if found and (found.is_recorded or found.full_id == name):
            return found
        try:
            return await self._gate.directory.find(name, user_id=request.user_id)
        except InvalidInputError as error:
            if found:
                return found
            answered = f" These have answered the suite: {', '.join(named.handle for named in stored)}."
            raise InvalidInputError(error.message + answered * bool(stored), code=error.code) from None

    async def _answering(self, request: _Request, sheet: Sheet, name: str) -> Contestant:
        if (contestant := await self._find(request, name)) not in sheet.contestants:
            raise InvalidInputError(f"{contestant.short_id} has not answered this suite. Run it first.")
        return contestant

    async def _judge_in(self, request: _Request) -> Contestant | None:
        return (
            await self._gate.directory.find(request.judge, user_id=request.user_id) if request.judge else None
        )

    async def _question_in(self, request: DecideRequest) -> tuple[Question, list[Contestant]]:
        """Also gives the contestants that it names."""
        asked = [await self._find(request, name) for name in (request.current, *request.candidates) if name]
        earlier = await self.question(await self._suite(request.suite_id))
        if request.current and request.candidates:
            question = Question(asked[0].full_id, tuple(dict.fromkeys(other.full_id for other in asked[1:])))
        elif earlier and not asked:
            question = earlier
        else:
            raise InvalidInputError("Name the current contestant, and at least one candidate to replace it.")
        judge = await self._judge_in(request)
        given = {
            "by": tuple(dict.fromkeys(request.by)) or None,
            "margin": request.margin,
            "check_margin": request.check_margin,
            "judge": judge and judge.full_id,
            "criteria": suites.tidy_criteria(request.criteria) or None,
            "allows_named": request.allows_named or None,
        }
        question = question.with_(**{name: value for name, value in given.items() if value is not None})
        _check_question(question)
        return question, [*asked, *filter(None, [judge])]

    async def _set_checks(self, request: _Request) -> Sheet:
        sheet, judge = await self._sheets.of(request.suite_id), await self._judge_in(request)
        check_set = sheet.check_set
        if request.checks is not None:
            check_set = CheckSet(tuple(map(str, suites.parse_checks(request.checks))), judge=check_set.judge)
        if request.expected_from:
            source = await self._find(request, request.expected_from)
            check_set = check_set.with_(expected_from=source.full_id, checks=check_set.checks or ("exact",))
        if judge:
            await self._database.write(suites.store_contestants, [judge])
            check_set = check_set.with_(judge=judge.full_id)
        return await self._sheets.of(request.suite_id, check_set)

    async def _apply_functions(self, request: _Request) -> None:
        if functions := [check for check in suites.parse_checks(request.checks or ()) if check.function]:
            answers = await self._database.read(suites.outputs_of, request.suite_id)
            grades = await asyncio.to_thread(suites.grade_by_functions, functions, answers)
            await self._database.write(suites.store_function_grades, request.suite_id, grades)

    async def _stages(
        self, request: DecideRequest
    ) -> AsyncIterator[Callable[[RunLimits], Awaitable[PaidStep | None]]]:
        """Each can be planned only when the one before it has ended."""
        suite_id, user_id = request.suite_id, request.user_id
        if (question := await self.question(await self._suite(suite_id))) is None:
            return
        asked = await self._stored(question.current, *question.candidates)
        only_where = asked[0] if asked[0].is_recorded or question.is_audition else None
        run = RunRequest(
            suite_id, user_id, asked, request.limits, only_where, request.fresh, keeps_faults=True
        )
        if run.callable_contestants:
            yield partial(self._missing_answers, run)
        await self._apply_functions(request)
        for_judge = _for_a_judge if run.callable_contestants else lambda limits: limits
        yield lambda limits: self._grading(suite_id, user_id, for_judge(limits), asked)
        yield lambda limits: self._judging(suite_id, user_id, question, for_judge(limits))

    async def _missing_answers(self, run: RunRequest, limits: RunLimits) -> PaidStep:
        """Once none is missing, another output limit is meant for the judge, and is no mistake."""
        sheet = await self._sheets.of(run.suite_id)
        if not run.fresh and suites.has_run_all(sheet, run.callable_contestants, run.answered_by):
            limits = replace(limits, max_tokens=None)
        return await self._answers(replace(run, limits=limits))

    async def _answers(self, request: RunRequest) -> PaidStep:
        quote = await self._runs.quote(request)
        if quote.unable and not quote.calls and not request.fresh:
            # No call is made, but only a run notes the cases that a model cannot take.
            await (await self._runs.start(request, Decimal(0)))[1]
        return PaidStep("Answering", quote, partial(self._runs.start, request))

    async def _grading(
        self, suite_id: str, user_id: str, limits: RunLimits, among: Sequence[Contestant]
    ) -> PaidStep | None:
        sheet = await self._sheets.of(suite_id)
        if sheet.problem or not sheet.check_set.judge or not sheet.lacking_grades(among):
            return None
        (judge,) = await self._stored(sheet.check_set.judge)
        request = JudgeRequest(suite_id, user_id, judge, limits)
        return await self._judge_step("Grading", request, partial(JudgePass.plan_rubrics, among=among))

    async def _judging(
        self, suite_id: str, user_id: str, question: Question, limits: RunLimits
    ) -> PaidStep | None:
        trials = await self._database.read(suites.read_trials, await self._sheets.of(suite_id), question)
        if trials.judge is None or not (pairings := trials.for_the_judge):
            return None
        request = JudgeRequest(suite_id, user_id, trials.judge.contestant, limits, question.criteria)
        plan = partial(JudgePass.plan_until_settled, pairings=pairings, margin=question.margin)
        return await self._judge_step("Judging", request, plan)

    async def _judge_step(
        self, title: str, request: JudgeRequest, plan: Callable[[JudgePass, Connection], None]
    ) -> PaidStep:
        async def planned() -> JudgePass:
            catalog = await self._gate.directory.snapshot([request.contestant])
            work = JudgePass(self._gate, request, await self._sheets.of(request.suite_id), catalog)
            await self._database.read(partial(plan, work))
            return work

        async def jobs() -> list[Job]:
            return (await planned()).jobs

        start = partial(self._runs.start_judging, request.suite_id, jobs, request.limits.concurrency)
        return PaidStep(title, (await planned()).quote, start)


def _for_a_judge(limits: RunLimits) -> RunLimits:
    """An output limit that suits the contestants' answers may raise the judge's, but never lowers it."""
    return (
        limits if (limits.max_tokens or 0) > suites.JUDGE_OUTPUT_LIMIT else replace(limits, max_tokens=None)
    )


def _what_is_left(limits: RunLimits, spent: Sequence[Spent]) -> RunLimits:
    if limits.max_cost is None:
        return limits
    cost = sum(step.progress.spend.cost for step in spent if step.progress)
    return replace(limits, max_cost=max(limits.max_cost - cost, Decimal(0)))


def _check_question(question: Question) -> None:
    faults = {
        "A contestant cannot be its own candidate.": question.current in question.candidates,
        f"Name at most {suites.MAX_CONTESTANTS - 1} candidates.": len(question.candidates)
        >= suites.MAX_CONTESTANTS,
        "A decision goes by checks, people or judge.": not set(question.by) <= set(get_args(Criterion)),
        "To decide by a judge, name the model that is to judge.": "judge" in question.by
        and not question.judge,
        f"The margin must be between 0 and {MAX_MARGIN:,} points.": not 0 <= question.margin <= MAX_MARGIN,
        "The check margin must be at least 0 and below 100 points.": not 0 <= question.check_margin < 100,
    }
    for message in filter(faults.get, faults):
        raise InvalidInputError(message)
