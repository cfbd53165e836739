"""Rules that pass or fail an output, with no voter. All of it is pure: a case and an output give a grade."""

from arena.checks.grading import (
    RULES_VERSION,
    CaseChecks,
    CheckSet,
    Grader,
    StoredGrade,
    Ungraded,
    grade_by_functions,
)
from arena.checks.json_values import parsed_calls, sameness_key
from arena.checks.kinds import KINDS, Check, CheckFunction, Grade, kinds_with, parse_checks
from arena.checks.picking import fitting_check

__all__ = [
    "KINDS",
    "RULES_VERSION",
    "CaseChecks",
    "Check",
    "CheckFunction",
    "CheckSet",
    "Grade",
    "Grader",
    "StoredGrade",
    "Ungraded",
    "fitting_check",
    "grade_by_functions",
    "kinds_with",
    "parse_checks",
    "parsed_calls",
    "sameness_key",
]
