"""A suite's history: each version's figures, and the diff between two contestants with its answers."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from pydantic import Field
from sqlalchemy import Connection

from arena.checks import CheckSet, Grade
from arena.core import Contestant
from arena.deciding import Answer, Decision, check_report, words
from arena.deciding.diff import ChangedCase, Diff, Side, diff_of, edits_between
from arena.store.variants import private_among
from arena.suites.answers import CaseAnswer, read_written
from arena.suites.decisions import Record, records_of
from arena.suites.memory import Memory
from arena.suites.outlines import expected_text, in_one_text
from arena.suites.sheet import Sheet, sheet_of
from arena.suites.versions import Roster, Version, first_answers, read_versions
from arena.summary import Summary
from arena.words import UNKNOWN, cost, percent


class RatedVersion(Version):
    """A version with its figures, on those of today's cases that it has answered and by today's checks."""

    passed: int
    total: int
    rate: float | None = Field(description="From 0 to 1. Null without checks.")
    cost_per_1000_usd: float | None


class History(Summary):
    decisions: list[Decision] = Field(description="Newest first.")
    versions: list[RatedVersion] = Field(description="Of each name that has several, oldest first.")
    checks: list[str] = Field(description="Those that the versions' pass rates go by.")
    model_labelled: bool
    expected_from: str | None

    @property
    def decisions_table(self) -> words.Table:
        return words.history_table(self.decisions, {version.name for version in self.versions})

    @property
    def versions_table(self) -> words.Table:
        rows = [
            [
                f"{each.name}#{each.version}",
                f"{each.first_answered_at:%Y-%m-%d %H:%M}",
                UNKNOWN if each.rate is None else f"{percent(each.rate)} of {each.total:,}",
                UNKNOWN if each.cost_per_1000_usd is None else cost(Decimal(str(each.cost_per_1000_usd))),
                "; ".join(filter(None, (each.changed, "the present one" * each.is_present))),
            ]
            for each in self.versions
        ]
        passes = f"Agrees with {self.expected_from}" if self.expected_from else "Passes"
        passes += " (model-labelled)" * self.model_labelled
        return ["Version", "Time (UTC)", passes, "1,000 answers", "Change"], rows


def read_history(connection: Connection, memory: Memory, roster: Roster, checks: CheckSet) -> History:
    versions = read_versions(connection, roster)
    sheet = _sheet_of(connection, memory, roster, checks, [each.full_id for each in versions])
    report = check_report(sheet.evidence("", [each.full_id for each in versions]), checks, None)
    figures = {"passed", "total", "rate", "cost_per_1000_usd"}
    return History(
        decisions=[record.decision for record in records_of(connection, roster.suite_id)],
        versions=[
            RatedVersion(**dict(version), **rate.model_dump(include=figures))
            for version, rate in zip(versions, report.contestants, strict=True)
        ],
        checks=report.checks,
        model_labelled=report.model_labelled,
        expected_from=report.expected_from,
    )


def previous_version(connection: Connection, roster: Roster, contestant: Contestant) -> Contestant | None:
    """The version that its name stood for last, which after an undone edit has a higher number."""
    others = {
        key: each.full_id
        for key, each in roster.contestants.items()
        if each.lineage == contestant.lineage and each != contestant
    }
    dates = first_answers(connection, roster.suite_id) if others else {}
    last_used = {full_id: dates[key] for key, full_id in others.items() if key in dates}
    if not roster.is_present(contestant):
        last_used = {key: time for key, time in last_used.items() if roster[key].version < contestant.version}
    elif len(last_used) > 1:
        for record in records_of(connection, roster.suite_id):
            for key in _by_name(record) & last_used.keys():
                last_used[key] = max(last_used[key], record.decision.decided_at or last_used[key])
    latest = max(last_used, key=lambda key: (last_used[key], roster[key].version), default=None)
    return roster[latest] if latest else None


def newly_edited(
    connection: Connection, roster: Roster, full_ids: Collection[str], decided_at: datetime | None
) -> list[tuple[Contestant, Contestant]]:
    """The previous and the present version of each that was not in the decision before this one."""
    records = records_of(connection, roster.suite_id, 2)
    earlier = next((_by_name(each) for each in records if each.decision.decided_at != decided_at), set())
    new = (roster[key] for key in full_ids if key not in earlier and roster[key].has_versions)
    return [(old, each) for each in new if (old := previous_version(connection, roster, each))]


def _by_name(record: Record) -> set[str]:
    """The contestants that were their names' present versions at that decision."""
    return set(record.question.contestants).difference(record.question.pinned)


class Compared(NamedTuple):
    """A diff, with the answers that it was made from."""

    diff: Diff
    answers: dict[int, tuple[Answer, Answer]]  # by the number of each changed case

    def answer_ids(self, numbers: Collection[int]) -> list[str]:
        return [answer.id for number in numbers for answer in self.answers[number]]


def compare(
    connection: Connection,
    memory: Memory,
    roster: Roster,
    checks: CheckSet,
    pair: tuple[Contestant, Contestant],
    reader_id: str,
) -> Compared:
    """Makes the diff. It leaves out the text of a variant that is someone else's secret."""
    full_ids = [each.full_id for each in pair]
    evidence = _sheet_of(connection, memory, roster, checks, full_ids).evidence("", full_ids)
    diff = diff_of(evidence, *pair, checks)
    if not private_among(connection, pair, reader_id):
        diff = diff.model_copy(update={"edits": edits_between(*pair)})
    old, new = (evidence.columns[key].answers for key in full_ids)
    case_ids = {case.number: case.id for case in evidence.cases}
    return Compared(diff, {at: (old[case_ids[at]], new[case_ids[at]]) for at in diff.changed})


def with_cases(connection: Connection, compared: Compared, numbers: Sequence[int]) -> Diff:
    """The diff with these cases' answers. The caller must note that its reader has seen them by name."""
    written = read_written(connection, compared.answer_ids(numbers), None)
    outcomes = {number: outcome for outcome, its in compared.diff.by_outcome.items() for number in its}
    cases = [
        ChangedCase(
            case=number,
            outcome=outcomes[number],
            prompt=written[old.id].case.prompt,
            expected=expected_text(written[old.id].case),
            before=_side(old, written[old.id], compared.diff.is_checked),
            after=_side(new, written[new.id], compared.diff.is_checked),
        )
        for number in numbers
        for old, new in [compared.answers[number]]
    ]
    return compared.diff.model_copy(update={"cases": cases})


def _side(answer: Answer, written: CaseAnswer, is_checked: bool) -> Side:
    text = in_one_text(written.answer.output)
    if is_checked and isinstance(answer.grade, Grade):
        return Side(text=text, passed=answer.grade.passed, reason=answer.grade.reason)
    if answer.state == "at_fault":
        return Side(text=text, passed=False, reason="it gave no usable answer")
    return Side(text=text, passed=None, reason="")


def _sheet_of(
    connection: Connection, memory: Memory, roster: Roster, checks: CheckSet, full_ids: Sequence[str]
) -> Sheet:
    """A sheet of only these contestants, whether or not they are present versions."""
    shown = frozenset(roster.ids[key] for key in (*full_ids, checks.expected_from) if key)
    return sheet_of(connection, memory, replace(roster, shown=shown), checks)
