"""Puts an answer through all of its checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any, Literal, NamedTuple

from arena.checks.json_values import sameness_key
from arena.checks.kinds import Check, Grade, UnusableCheckError, parse_check
from arena.core import Case, Output
from arena.core.case import Data, digest_of

MAX_CHECKING_SECONDS = 60

# Why an answer has no grade: no check has anything to compare, or a judge or a function has yet to see it.
Ungraded = Literal["left_out", "waiting"]


class CheckSet(Data, frozen=True):
    """The checks that every answer must pass, besides those of its own case. Contestants go by full ids."""

    checks: tuple[str, ...] = ()
    expected_from: str | None = None  # whose outputs stand in for the expected values
    judge: str | None = None  # who grades rubrics
    ignore_text: bool = False  # for `tool-call`, two outputs that call no tool are alike

    @property
    def shown(self) -> list[str]:
        """The checks as people read them, without the digest that tells two functions of one name apart."""
        return [check.partition("#")[0] if check.startswith("function:") else check for check in self.checks]


class StoredGrade(NamedTuple):
    """What a rubric's judge, or a function, said of one answer."""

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
        """A digest of all that a stored grade rests on, besides the answer."""
        if check.kind == "rubric":
            return digest_of((self.judge, check.value, self.case.expected))
        return digest_of((str(check), self.case.expected, self.case.fields))


class Grader:
    """Grades a suite's answers. It stops at a check that proves unusable, and `problem` says why."""

    def __init__(self, check_set: CheckSet, stored: Sequence[StoredGrade] = ()) -> None:
        self.check_set = check_set
        self.problem: str | None = None
        self.kinds: set[str] = set()  # of the checks that some case has
        self._deadline = monotonic() + MAX_CHECKING_SECONDS
        self._stored = {grade[:2]: grade for grade in stored}

    def checks_for(self, case: Case, reference: Output | None) -> CaseChecks:
        """Finds a case's checks. `reference` is the output that stands for its expected value, if any."""
        expected = reference if self.check_set.expected_from else case.expected
        checks = [_stored_check(written) for written in (*self.check_set.checks, *case.checks)]
        self.kinds.update(check.kind for check in checks)
        usable = [
            check for check in checks if check.is_graded_once or check.wanted(case, expected) is not None
        ]
        return CaseChecks(case, expected, usable, self.check_set.judge)

    def grade(self, of_case: CaseChecks, response_id: str, output: Output, number: int) -> Grade | Ungraded:
        """Grades one answer. The first failure decides, so no judge is paid for one that has failed."""
        if monotonic() > self._deadline and not self.problem:
            self.problem = f"The checks took more than {MAX_CHECKING_SECONDS} seconds. Use simpler patterns."
        found: list[Grade | None] = []
        for check in () if self.problem else self._applying(of_case, output):
            try:
                grade = self._grade(of_case, check, response_id, output)
            except UnusableCheckError as error:
                self.problem = f"Case {number:,}: {error.message}"
                break
            if grade and not grade.passed:
                return grade
            found.append(grade)
        return "waiting" if self.problem or None in found else Grade(True) if found else "left_out"

    def agrees(self, of_case: CaseChecks, output: Output, grade: Grade | Ungraded) -> bool:
        """Whether the checks have compared an output with the reference, and found the two alike."""
        reference = of_case.expected
        return (
            isinstance(reference, Output)
            and isinstance(grade, Grade)
            and grade.passed
            and any(check.reads_expected for check in self._applying(of_case, output))
            and sameness_key(output.with_(text="")) == sameness_key(reference.with_(text=""))
        )

    def lacking_rubrics(self, of_case: CaseChecks, response_id: str) -> list[Check]:
        rubrics = (check for check in of_case.checks if check.kind == "rubric")
        return [check for check in rubrics if self._stored_grade(of_case, check, response_id) is None]

    def _applying(self, of_case: CaseChecks, output: Output) -> Sequence[Check]:
        """The checks that say something of this output. `tool-call` says nothing of two texts."""
        reference = of_case.expected
        if not isinstance(reference, Output) or reference.tool_calls or output.tool_calls:
            return of_case.checks
        return [check for check in of_case.checks if self.check_set.ignore_text or str(check) != "tool-call"]

    def _grade(self, of_case: CaseChecks, check: Check, response_id: str, output: Output) -> Grade | None:
        if check.is_graded_once:
            return self._stored_grade(of_case, check, response_id)
        return check.grade(of_case.case, output, of_case.expected)

    def _stored_grade(self, of_case: CaseChecks, check: Check, response_id: str) -> Grade | None:
        found = self._stored.get((response_id, of_case.key_of(check)))
        if found is None or found.passed is None:
            return None
        return Grade(True) if found.passed != check.negated else Grade(False, found.reason)


def grade_by_functions(
    functions: Sequence[Check], answers: Mapping[str, tuple[Case, Output]]
) -> list[StoredGrade]:
    """Calls each function on each answer. `answers` goes by their ids."""
    return [
        StoredGrade(response_id, CaseChecks(case, None, (), None).key_of(check), *grade[:2])
        for check in functions
        for response_id, (case, output) in answers.items()
        if (grade := check.grade(case, output, case.expected))
    ]


def _stored_check(written: str) -> Check:
    """Reads a check as a suite remembers it, which for a function is only by name."""
    kind, _, name = written.partition(":")
    return Check(kind, name) if kind == "function" else parse_check(written)
