"""Puts an answer through all of its checks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, select

from arena.core import Case, Output
from arena.core.case import digest_of
from arena.store import upsert
from arena.store.cases import OUTPUT_COLUMNS, output_from
from arena.store.tables import calls, grades, responses, turns
from arena.suites.cases import current_cases
from arena.suites.deciding.remembered import CheckSet
from arena.suites.scoring.checks import Check, Grade, UnusableCheckError, parse_check
from arena.suites.storage import is_answer_in, touch
from arena.tabular import storable

MAX_CHECKING_SECONDS = 60

# Without a grade: its case gives nothing to compare with, or a judge or a function has yet to see it.
Ungraded = Literal["left_out", "waiting"]


class StoredGrade(NamedTuple):
    response_id: str
    check_key: str
    passed: bool | None
    reason: str


@dataclass(frozen=True)
class CaseChecks:
    """The checks that can be applied to the answers of one case."""

    case: Case
    expected: Any
    checks: Sequence[Check]
    judge: str | None

    def key_of(self, check: Check) -> str:
        """Covers all that a stored grade rests on, besides the answer."""
        if check.kind == "rubric":
            return digest_of((self.judge, check.value, self.case.expected))
        return digest_of((str(check), self.case.expected, self.case.fields))


class Grader:
    """After a check has proved unusable, it grades nothing more, and `problem` says why."""

    def __init__(self, connection: Connection, suite_id: str, check_set: CheckSet) -> None:
        self.check_set = check_set
        self.problem: str | None = None
        self.kinds: set[str] = set()  # of the checks that some case has
        self._deadline = monotonic() + MAX_CHECKING_SECONDS
        rows = connection.execute(
            select(grades)
            .select_from(grades.join(responses).join(turns))
            .where(turns.c.thread_id == suite_id)
        )
        self._stored = {(row.response_id, row.check_key): row for row in rows}

    def checks_for(self, case: Case, reference: Output | None) -> CaseChecks:
        """`reference` is the output of the contestant that the expected values come from."""
        expected = reference if self.check_set.expected_from else case.expected
        checks = [_stored_check(written) for written in (*self.check_set.checks, *case.checks)]
        self.kinds.update(check.kind for check in checks)
        usable = [
            check for check in checks if check.is_graded_once or check.wanted(case, expected) is not None
        ]
        return CaseChecks(case, expected, usable, self.check_set.judge)

    def grade(self, of_case: CaseChecks, response_id: str, output: Output, number: int) -> Grade | Ungraded:
        """The first failure decides, so no judge is paid for an answer that has failed already."""
        if monotonic() > self._deadline and not self.problem:
            self.problem = f"The checks took more than {MAX_CHECKING_SECONDS} seconds. Use simpler patterns."
        found: list[Grade | None] = []
        for check in () if self.problem else of_case.checks:
            try:
                grade = self._grade(of_case, check, response_id, output)
            except UnusableCheckError as error:
                self.problem = f"Case {number:,}: {error.message}"
                break
            if grade and not grade.passed:
                return grade
            found.append(grade)
        return "waiting" if self.problem or None in found else Grade(True)

    def lacking_rubrics(self, of_case: CaseChecks, response_id: str) -> list[Check]:
        rubrics = (check for check in of_case.checks if check.kind == "rubric")
        return [check for check in rubrics if self._stored_grade(of_case, check, response_id) is None]

    def _grade(self, of_case: CaseChecks, check: Check, response_id: str, output: Output) -> Grade | None:
        if check.is_graded_once:
            return self._stored_grade(of_case, check, response_id)
        return check.grade(of_case.case, output, of_case.expected)

    def _stored_grade(self, of_case: CaseChecks, check: Check, response_id: str) -> Grade | None:
        row = self._stored.get((response_id, of_case.key_of(check)))
        if row is None or row.passed is None:
            return None
        return Grade(True) if row.passed != check.negated else Grade(False, row.reason)


def _stored_check(written: str) -> Check:
    """Of a function, a suite remembers only the name."""
    kind, _, name = written.partition(":")
    return Check(kind, name) if kind == "function" else parse_check(written)


def outputs_of(connection: Connection, suite_id: str) -> dict[str, tuple[Case, Output]]:
    """Each finished answer, by its id, with its case."""
    cases = current_cases(connection, suite_id)
    rows = connection.execute(
        select(responses.c.id, responses.c.turn_id, *OUTPUT_COLUMNS)
        .select_from(turns.join(responses).outerjoin(calls))
        .where(is_answer_in(suite_id), responses.c.status == "completed")
    )
    return {row.id: (cases[row.turn_id], output_from(row)) for row in rows}


def grade_by_functions(
    functions: Sequence[Check], answers: Mapping[str, tuple[Case, Output]]
) -> list[StoredGrade]:
    return [
        StoredGrade(response_id, CaseChecks(case, None, (), None).key_of(check), *grade)
        for check in functions
        for response_id, (case, output) in answers.items()
        if (grade := check.grade(case, output, case.expected))
    ]


def store_function_grades(connection: Connection, suite_id: str, found: Collection[StoredGrade]) -> None:
    store_grades(connection, found)
    touch(connection, suite_id)


def store_grades(connection: Connection, found: Collection[StoredGrade]) -> None:
    statement = upsert(connection, grades)
    newer = {name: statement.excluded[name] for name in ("passed", "reason")}
    if rows := [grade._asdict() | {"reason": storable(grade.reason)} for grade in found]:
        replacing = statement.on_conflict_do_update(index_elements=["response_id", "check_key"], set_=newer)
        connection.execute(replacing, rows)
