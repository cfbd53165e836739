"""Rules that pass or fail an output, with no voter. All of it is pure: a case and an output give a grade."""

from arena.checks.grading import CaseChecks, CheckSet, Grader, StoredGrade, Ungraded, grade_by_functions
from arena.checks.json_values import parsed_calls, sameness_key
from arena.checks.kinds import KINDS, Check, CheckFunction, Grade, parse_checks

__all__ = [
    "KINDS",
    "CaseChecks",
    "Check",
    "CheckFunction",
    "CheckSet",
    "Grade",
    "Grader",
    "StoredGrade",
    "Ungraded",
    "grade_by_functions",
    "parse_checks",
    "parsed_calls",
    "sameness_key",
]
