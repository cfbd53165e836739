"""Grades single answers as a suite does."""

from arena.checks import CheckSet, Grader, parse_checks
from arena.core import Case, Output, ToolCall
from arena.errors import InvalidInputError

CASE = Case.of("Q")


def calling(*calls, text=""):
    return Output(text, tool_calls=tuple(ToolCall(f"id{at}", *call) for at, call in enumerate(calls)))


def grade(checks, output, expected=None, case=CASE, labels=(), **options):
    """`expected` may be another contestant's output. `labels` are the expected values of other cases."""
    return _graded(checks, output, expected, case, labels, options)[0]


def agrees(checks, output, reference, labels=(), **options):
    return _graded(checks, output, _output(reference), CASE, labels, options)[1]


def _output(given):
    return Output(given) if isinstance(given, str) else given


def _graded(checks, output, expected, case, labels, options):
    written = tuple(map(str, parse_checks([checks] if isinstance(checks, str) else checks)))
    reference = expected if isinstance(expected, Output) else None
    case = case if reference else case.with_(expected=expected)
    grader = Grader(
        CheckSet(written, expected_from=reference and "old", **options),
        cases=[*(CASE.with_(expected=label) for label in labels), case],
        references=[*map(_output, labels), reference],
    )
    of_case = grader.checks_for(case, reference, 1)
    found = grader.grade(of_case, "answer", _output(output), 1)
    if grader.problem:
        raise InvalidInputError(grader.problem)
    return found, grader.agrees(of_case, _output(output), found)
