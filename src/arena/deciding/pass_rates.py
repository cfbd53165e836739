"""Each contestant's own pass rate, and the cheapest that reaches a minimum."""

from collections.abc import Collection

from pydantic import Field

from arena.checks import CheckSet, Grade
from arena.deciding.breakdown import Breakdown, breakdown_of
from arena.deciding.evidence import Column, Evidence
from arena.ranking.pass_rates import wilson_interval
from arena.summary import Summary


class PassRate(Breakdown):
    """Rates are from 0 to 1, with Wilson's 95% interval."""

    name: str
    passed: int
    total: int
    rate: float | None
    lower: float
    upper: float
    not_run: int = Field(description="Not answered, or not graded, through no fault of its own. Not counted.")
    cut_off: int = Field(description="Answers that the output limit cut off.")
    cost_per_1000_usd: float | None


class CheckReport(Summary):
    suite: str
    contestants: list[PassRate]
    choice: str | None = Field(description="The cheapest that has every answer, and reaches the minimum.")
    not_eligible: list[str] = Field(description="Never the choice: the current one, and earlier versions.")
    minimum: float | None
    checks: list[str]
    ignore_fields: list[str]
    left_out: int = Field(description="Cases that give the checks nothing to compare with.")
    model_labelled: bool
    expected_from: str | None
    tables_closed: bool = Field(default=False, description="Those by field and label, until you have voted.")

    @property
    def breakdowns(self) -> dict[str, Breakdown]:
        """By contestant, but for the one that gives the expected values."""
        return {rate.name: rate for rate in self.contestants if rate.name != self.expected_from}

    @property
    def has_tables(self) -> bool:
        return any(rate.fields or rate.labels for rate in self.contestants)

    def closed(self) -> "CheckReport":
        """Without the figures by field and by label, which could tell a voter who wrote an answer."""
        emptied = [rate.emptied(keeps_cause=bool(self.expected_from)) for rate in self.contestants]
        return self.model_copy(update={"contestants": emptied, "tables_closed": self.has_tables})


def check_report(
    evidence: Evidence, checks: CheckSet, minimum: float | None, not_eligible: Collection[str] = ()
) -> CheckReport:
    """Rates every column of the evidence. `minimum` is in percent, and `not_eligible` holds full ids."""
    rates = {column: _pass_rate(evidence, column) for column in evidence.columns.values()}
    barred = {*not_eligible, checks.expected_from}
    reaching = (
        rate.name
        for column in sorted(rates, key=lambda column: column.cost_rank)
        if (rate := rates[column]).total and not rate.not_run and column.full_id not in barred
        if minimum is not None and round(100 * rate.passed / rate.total, 9) >= minimum
    )
    source = evidence.columns.get(checks.expected_from or "")
    ungraded = sum(answer.grade == "left_out" for answer in source.answers.values()) if source else 0
    return CheckReport(
        suite=evidence.suite,
        contestants=list(rates.values()),
        choice=next(reaching, None),
        not_eligible=[rate.name for column, rate in rates.items() if column.full_id in barred],
        minimum=None if minimum is None else minimum / 100,
        checks=checks.shown,
        ignore_fields=list(checks.ignore_fields),
        left_out=max(ungraded, sum(not case.is_checked for case in evidence.cases)),
        model_labelled="rubric" in evidence.check_kinds,
        expected_from=evidence.names.get(checks.expected_from or ""),
    )


def _pass_rate(evidence: Evidence, column: Column) -> PassRate:
    answers = (column.ran(case) for case in evidence.cases if case.is_checked)
    grades = [answer.grade if answer else "waiting" for answer in answers]
    passes = [grade.passed for grade in grades if isinstance(grade, Grade)]
    lower, upper = wilson_interval(sum(passes), len(passes))
    return PassRate(
        **dict(breakdown_of(evidence, column)),
        name=evidence.names[column.full_id],
        passed=sum(passes),
        total=len(passes),
        rate=sum(passes) / len(passes) if passes else None,
        lower=lower,
        upper=upper,
        not_run=grades.count("waiting"),
        cut_off=sum(answer.is_cut_off for answer in column.answers.values()),
        cost_per_1000_usd=None if column.cost_per_1000 is None else float(column.cost_per_1000),
    )
