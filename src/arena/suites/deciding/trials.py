"""Each candidate against the current contestant, criterion by criterion, and who is next in the queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from arena.core import Contestant, name_all
from arena.ranking.betting import Conclusion
from arena.suites.deciding.attempts import Attempts
from arena.suites.deciding.by_checks import ChecksVerdict, cheapest_first, checks_verdict
from arena.suites.deciding.by_votes import Showing, judges_ballots, peoples_ballots, read_showings
from arena.suites.deciding.pairing import Count, Pairing, pairing_of
from arena.suites.deciding.remembered import Criterion, Question, stored_contestants
from arena.suites.deciding.sheet import Sheet
from arena.suites.judging.judges import Judge, judgements_of


@dataclass(frozen=True)
class Trial:
    candidate: Contestant
    by: Sequence[Criterion]
    pairing: Pairing
    checks: ChecksVerdict | None
    people: Count
    judge: Count | None

    @property
    def goes_by_people(self) -> bool:
        """Agreement with the current one can give a yes. Short of that, people settle the disagreements."""
        checks = self.checks if "checks" in self.by else None
        return "people" in self.by or bool(
            checks and checks.reason in ("disagrees", "few_cases") and checks.is_agreement
        )

    @cached_property
    def conclusions(self) -> dict[Criterion, Conclusion]:
        found: dict[Criterion, Conclusion] = {}
        if self.checks and "checks" in self.by and not (self.checks.is_agreement and self.goes_by_people):
            found["checks"] = self.checks.verdict
        if self.judge and "judge" in self.by:
            found["judge"] = self.judge.conclusion
        if self.goes_by_people:
            found["people"] = self.people.conclusion
        return found

    @property
    def conclusion(self) -> Conclusion:
        found = set(self.conclusions.values())
        return "no" if "no" in found else "yes" if found == {"yes"} else "undecided"


@dataclass(frozen=True)
class Trials:
    sheet: Sheet
    question: Question
    by: Sequence[Criterion]
    current: Contestant
    judge: Judge | None
    each: list[Trial]  # in the order given
    shown: list[Showing]
    attempts: Attempts

    @cached_property
    def cheapest_first(self) -> list[Trial]:
        by_candidate = {trial.candidate: trial for trial in self.each}
        return [by_candidate[candidate] for candidate in self.sheet.kept(_by_cost, *by_candidate)]

    @property
    def choice(self) -> Trial | None:
        return next((trial for trial in self.cheapest_first if trial.conclusion == "yes"), None)

    @cached_property
    def queue(self) -> list[Trial]:
        """Those still open that would be chosen if they passed. A judge's clear losers come last."""
        ordered = self.cheapest_first
        ahead = ordered[: ordered.index(self.choice)] if self.choice else ordered
        still_open = (trial for trial in ahead if trial.conclusion == "undecided")
        return sorted(still_open, key=lambda trial: bool(trial.judge and trial.judge.conclusion == "no"))

    @property
    def under_review(self) -> Trial | None:
        """The one that people are sent to."""
        waiting = (trial for trial in self.queue if trial.people.conclusion == "undecided")
        return next((trial for trial in waiting if trial.people.lacking), None)

    @property
    def for_the_judge(self) -> list[Pairing]:
        """A judge that was named only to grade a rubric compares nobody."""
        if self.sheet.has_rubric and list(self.by) == ["checks"]:
            return []
        return [trial.pairing for trial in self.cheapest_first if trial.conclusion != "no"]

    @property
    def focus(self) -> Trial:
        """The one that a short answer is about."""
        return self.choice or self.under_review or next(iter(self.queue), self.cheapest_first[0])


def read_trials(connection: Connection, sheet: Sheet, question: Question) -> Trials:
    asked = stored_contestants(connection, question.current, *question.candidates)
    # One that has answered keeps the name that it has on the suite's boards.
    names = {named: named for named in name_all(dict(enumerate(asked))).values()}
    names |= {named: named for named in sheet.contestants}
    current, *candidates = (names[contestant] for contestant in asked)
    by = question.by or ("checks" if sheet.check_kinds else "people",)
    shown, attempts = read_showings(connection, sheet), Attempts.read(connection, sheet)
    ballots = peoples_ballots(shown, question.allows_named)
    judge = (
        Judge(stored_contestants(connection, question.judge)[0], question.criteria)
        if question.judge
        else None
    )
    judged = judges_ballots(sheet, judgements_of(connection, sheet.suite_id, judge.id)) if judge else None
    agreeing_is_same = sheet.check_set.expected_from == question.current and "people" not in by

    def trial(candidate: Contestant) -> Trial:
        pairing = sheet.kept(pairing_of, current, candidate, question.is_audition, agreeing_is_same)
        is_checked = bool(sheet.check_kinds) and not question.is_audition
        checks = (
            checks_verdict(sheet, attempts, current, candidate, question.check_margin) if is_checked else None
        )
        by_judge = None if judged is None else Count(pairing, judged, question.margin)
        return Trial(candidate, by, pairing, checks, Count(pairing, ballots, question.margin), by_judge)

    return Trials(sheet, question, by, current, judge, list(map(trial, candidates)), shown, attempts)


def _by_cost(sheet: Sheet, *candidates: Contestant) -> list[Contestant]:
    return [column.contestant for column in cheapest_first(map(sheet.column, candidates))]
