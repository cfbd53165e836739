"""What the checks show: each contestant's pass rate, and whether a candidate's falls short."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from arena.core import Contestant
from arena.leaderboard.summaries import Summary
from arena.ranking.betting import Conclusion
from arena.ranking.pass_rates import PairedPasses, wilson_interval
from arena.suites.deciding.attempts import Attempts
from arena.suites.deciding.pairing import one_of_each_conversation, shared_cases
from arena.suites.deciding.sheet import Sheet, SheetCase, SheetColumn
from arena.suites.files.contents import MAX_CASES
from arena.suites.scoring.checks import KINDS, Grade

PLAUSIBLE_RATE = 0.1  # if neither passes this many, the checks are probably wrong

ChecksReason = Literal["unusable", "no_cases", "partial", "probably_wrong", "disagrees", "few_cases"]


class PassRate(Summary):
    """Rates are from 0 to 1, with Wilson's 95% interval."""

    name: str
    passed: int
    total: int
    rate: float | None
    lower: float
    upper: float
    not_run: int = Field(description="Not answered, or not graded, through no fault of its own. Not counted.")
    cost_per_1000_usd: float | None


class CheckReport(Summary):
    contestants: list[PassRate]
    choice: str | None = Field(description="The cheapest that has every answer, and reaches the minimum.")
    minimum: float | None
    checks: list[str]
    left_out: int = Field(description="Cases that give the checks nothing to compare with.")
    model_labelled: bool
    expected_from: str | None


class ChecksVerdict(Summary):
    """`lower` and `upper` bound the candidate's pass rate minus the current one's."""

    verdict: Conclusion
    reason: ChecksReason | None
    passed: int
    current_passed: int
    total: int
    rate: float | None
    current_rate: float | None
    lower: float
    upper: float
    not_run: int
    left_out: int
    more_cases: int | None
    margin_for_yes: int | None
    attempt: int
    look: int
    is_agreement: bool = Field(description="The current one's outputs are the expected values.")
    model_labelled: bool


class PairedGrades(NamedTuple):
    outcomes: Counter[tuple[bool, bool]]  # whether the current one passed, and whether the candidate did
    by_category: Counter[tuple[str | None, float]]  # 1 where only the candidate passed, 0 for the reverse
    not_run: int
    left_out: int


def cheapest_first(columns: Iterable[SheetColumn]) -> list[SheetColumn]:
    """Unknown costs last, and otherwise in the order given."""
    return sorted(
        columns, key=lambda column: math.inf if column.cost_per_1000 is None else column.cost_per_1000
    )


def usd_per_1000(column: SheetColumn) -> float | None:
    return None if column.cost_per_1000 is None else float(column.cost_per_1000)


def check_report(sheet: Sheet, among: Sequence[Contestant], minimum: float | None) -> CheckReport:
    """`minimum` is in percent."""
    columns = [sheet.column(contestant) for contestant in among] or list(sheet.columns.values())
    rates = {column.contestant: _pass_rate(sheet, column) for column in columns}
    source = next(
        (named for named in sheet.contestants if named.full_id == sheet.check_set.expected_from), None
    )
    reaching = (
        rate.name
        for column in cheapest_first(columns)
        if (rate := rates[column.contestant]).total and not rate.not_run and column.contestant != source
        if minimum is not None and round(100 * rate.passed / rate.total, 9) >= minimum
    )
    return CheckReport(
        contestants=list(rates.values()),
        choice=next(reaching, None),
        minimum=None if minimum is None else minimum / 100,
        checks=list(sheet.check_set.checks),
        left_out=sum(not case.is_checked for case in sheet.cases),
        model_labelled=sheet.has_rubric,
        expected_from=source.handle if source else None,
    )


def _pass_rate(sheet: Sheet, column: SheetColumn) -> PassRate:
    checked = [case for case in sheet.cases if case.is_checked]
    passes = [passed for case in checked if (passed := _passed(column, case)) is not None]
    lower, upper = wilson_interval(sum(passes), len(passes))
    return PassRate(
        name=column.contestant.handle,
        passed=sum(passes),
        total=len(passes),
        rate=sum(passes) / len(passes) if passes else None,
        lower=lower,
        upper=upper,
        not_run=len(checked) - len(passes),
        cost_per_1000_usd=usd_per_1000(column),
    )


def _passed(column: SheetColumn, case: SheetCase) -> bool | None:
    cell = column.ran(case)
    return cell.grade.passed if cell and isinstance(cell.grade, Grade) else None


def paired_grades(sheet: Sheet, current: Contestant, candidate: Contestant) -> PairedGrades:
    old, new = sheet.column(current), sheet.column(candidate)
    shared = shared_cases(sheet.cases, old, only_answered=False)
    checked = [case for case in shared if case.is_checked]
    cases = one_of_each_conversation(checked)
    outcomes, by_category = Counter[tuple[bool, bool]](), Counter[tuple[str | None, float]]()
    for case in cases:
        theirs, its = _passed(old, case), _passed(new, case)
        if theirs is not None and its is not None:
            outcomes[theirs, its] += 1
            by_category[case.category, (1 + its - theirs) / 2] += 1
    return PairedGrades(outcomes, by_category, len(cases) - outcomes.total(), len(shared) - len(checked))


def checks_verdict(
    sheet: Sheet, attempts: Attempts, current: Contestant, candidate: Contestant, margin: float
) -> ChecksVerdict:
    """`margin` is in percentage points."""
    graded = sheet.kept(paired_grades, current, candidate)
    is_whole = bool(graded.outcomes) and not graded.not_run
    attempt = attempts.present(current, candidate, "checks", (margin, sheet.check_set), is_whole)
    return sheet.kept(_verdict, current, candidate, margin, *attempt)


def _verdict(
    sheet: Sheet, current: Contestant, candidate: Contestant, margin: float, attempt: int, look: int
) -> ChecksVerdict:
    outcomes, _, not_run, left_out = sheet.kept(paired_grades, current, candidate)
    total, test = (
        outcomes.total(),
        PairedPasses(outcomes.total(), outcomes[False, True], outcomes[True, False], look),
    )
    passed, current_passed = (outcomes[True, True] + int(only) for only in test[1:3])
    is_agreement = sheet.check_set.expected_from == current.full_id
    conclusion = test.answer(margin / 100) if total else "undecided"
    obstacles: dict[ChecksReason, object] = {
        "unusable": sheet.problem,
        "partial": not_run,
        "no_cases": not total,
        "probably_wrong": max(passed, current_passed) < PLAUSIBLE_RATE * total,
        "disagrees": is_agreement and conclusion == "no",
        "few_cases": conclusion == "undecided",
    }
    reason = next((reason for reason, applies in obstacles.items() if applies), None)
    lower, upper = test.interval if total else (-1, 1)
    return ChecksVerdict(
        verdict="undecided" if reason else conclusion,
        reason=reason,
        passed=passed,
        current_passed=current_passed,
        total=total,
        rate=passed / total if total else None,
        current_rate=current_passed / total if total else None,
        lower=lower,
        upper=upper,
        not_run=not_run,
        left_out=left_out,
        more_cases=test.more_cases(margin / 100, MAX_CASES - total) if reason == "few_cases" else None,
        margin_for_yes=math.floor(-100 * lower) + 1 if reason == "few_cases" else None,
        attempt=attempt,
        look=look,
        is_agreement=is_agreement,
        model_labelled=sheet.has_rubric,
    )


def nothing_to_check(sheet: Sheet) -> str:
    if sheet.check_kinds:
        return (
            "No case has an expected value to compare with. Add a column called expected, write the value "
            "after the check, as in contains:Paris, or take the expected values from a contestant."
        )
    return f"This suite has no checks yet. Name one of these: {', '.join(KINDS)}."
