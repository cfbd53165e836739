"""Grading 5,000 cases by 6 contestants, with each answer's fields or label."""

import json
import time
from collections.abc import Callable
from typing import Any

from arena.checks import CheckSet, Grader
from arena.core import Case, Output, ToolCall

CASES, CONTESTANTS = 5000, 6


def invoice(case: int, total: object = None) -> dict[str, Any]:
    items = [{"name": f"Part {at}", "price": at + 0.5, "count": at} for at in range(3)]
    vendor = {"name": f"Vendor {case}", "city": "Leeds"}
    return {"total": total or case, "date": "2026-01-05", "vendor": vendor, "items": items}


def arguments(case: int, summary: str = "Late") -> dict[str, Any]:
    return {"id": case, "summary": summary, "urgent": True}


# For each check: a case's expected value, and its right or wrong answer.
JOBS: dict[str, tuple[Callable[[int], Any], Callable[[int, bool], Output]]] = {
    "json": (invoice, lambda case, is_right: Output(json.dumps(invoice(case, None if is_right else "1")))),
    "tool-call": (
        lambda case: {"name": "refund", "arguments": arguments(case)},
        lambda case, is_right: Output(
            tool_calls=(ToolCall("1", "refund", json.dumps(arguments(case, "Late" if is_right else "Lost"))),)
        ),
    ),
    "label": (
        lambda case: f"topic {case % 77}",
        lambda case, is_right: Output(
            f"Ticket {case} is about Topic {(case + (not is_right)) % 77}, I think."
        ),
    ),
}


def main() -> None:
    for check, (expected, answer) in JOBS.items():
        cases = [Case.of(f"Q{case}").with_(expected=expected(case)) for case in range(CASES)]
        answers = [[answer(case, who > 0) for who in range(CONTESTANTS)] for case in range(CASES)]
        began = time.process_time()
        grader = Grader(CheckSet((check,)), cases=cases)
        for number, (case, outputs) in enumerate(zip(cases, answers, strict=True)):
            of_case = grader.checks_for(case, None, number)
            for output in outputs:
                grader.grade(of_case, "", output, number)
        print(f"{check}: {time.process_time() - began:.2f} s")


if __name__ == "__main__":
    main()
