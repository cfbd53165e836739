"""Results for a build: JUnit XML, and Markdown for a pull request or a job's summary."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sqlalchemy import Connection

from arena.core import Case
from arena.leaderboard.words import excerpt
from arena.suites.cases import current_cases
from arena.suites.deciding.by_checks import CheckReport
from arena.suites.deciding.decision import SuiteDecision
from arena.suites.deciding.sheet import Sheet, SheetColumn
from arena.suites.deciding.words import Table, criterion_cell, criterion_titles
from arena.suites.scoring.checks import Grade

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ACTIVE_IN_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&!#@$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_UNGRADED = {"left_out": "The case has no expected value.", "waiting": "No answer or no grade yet."}


class JunitCase(NamedTuple):
    name: str
    outcome: Literal["failure", "skipped"] | None = None
    message: str = ""


def junit_file(
    connection: Connection, sheet: Sheet, suite_name: str, result: CheckReport | SuiteDecision
) -> tuple[bytes, list[str]]:
    """Also gives the answers that it lists. It lists none where people are still to vote on them."""
    groups: dict[str, Iterable[JunitCase]] = {}
    if isinstance(result, CheckReport):
        names = [rate.name for rate in result.contestants]
    else:
        groups["decision"] = _verdict_tests(result)
        awaits_votes = any("people" in candidate.decided_by for candidate in result.candidates)
        everyone = [result.current, *(candidate.name for candidate in result.candidates)]
        names = everyone if sheet.check_kinds and not awaits_votes else []
    columns = [column for column in sheet.columns.values() if column.contestant.handle in names]
    cases = current_cases(connection, sheet.suite_id)
    groups |= {column.contestant.handle: _answer_tests(sheet, column, cases) for column in columns}
    return _junit_xml(suite_name, groups), [cell.id for column in columns for cell in column.cells.values()]


def _answer_tests(sheet: Sheet, column: SheetColumn, cases: Mapping[str, Case]) -> Iterator[JunitCase]:
    for number, (turn_id, case) in enumerate(cases.items(), 1):
        if cell := column.cells.get(turn_id):
            name = f"Case {number}: {excerpt(' '.join(case.prompt[:200].split()), 80)}"
            name += " (model-labelled)" * sheet.has_rubric
            if not isinstance(cell.grade, Grade):
                yield JunitCase(name, "skipped", _UNGRADED[cell.grade])
            else:
                yield JunitCase(name, None if cell.grade.passed else "failure", cell.grade.reason)


def _verdict_tests(decision: SuiteDecision) -> Iterator[JunitCase]:
    for candidate in decision.candidates:
        titles = criterion_titles(decision).items()
        cells = " ".join(f"{title}: {criterion_cell(decision, candidate, name)}." for name, title in titles)
        name, message = f"{candidate.name} can replace {decision.current}", f"{candidate.verdict}. {cells}"
        outcome: Literal["failure", "skipped"] = "failure" if candidate.verdict == "no" else "skipped"
        yield JunitCase(name, None if candidate.verdict == "yes" else outcome, message)


def _junit_xml(suite_name: str, groups: Mapping[str, Iterable[JunitCase]]) -> bytes:
    root, everything = Element("testsuites", name=suite_name), []
    for group, listed in groups.items():
        tests = list(listed)
        element = SubElement(root, "testsuite", _totals(tests), name=group)
        for test in tests:
            inner = SubElement(element, "testcase", name=test.name, classname=group)
            if test.outcome:
                SubElement(inner, test.outcome, message=test.message).text = test.message
        everything += tests
    root.attrib.update(_totals(everything))
    indent(root)
    written = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{written}\n'.encode()


def _totals(tests: Sequence[JunitCase]) -> dict[str, str]:
    failures, skipped = (sum(test.outcome == kind for test in tests) for kind in ("failure", "skipped"))
    return {"tests": str(len(tests)), "failures": str(failures), "errors": "0", "skipped": str(skipped)}


def markdown_summary(title: str, above: Iterable[str], table: Table, below: Iterable[str]) -> bytes:
    header, rows = table
    lines = [f"| {' | '.join(map(_as_text, row))} |" for row in (header, ["---"] * len(header), *rows)]
    blocks = [f"## {_as_text(title)}", *map(_as_text, above), "\n".join(lines), *map(_as_text, below)]
    return ("\n\n".join(filter(None, blocks)) + "\n").encode(errors="replace")


def _as_text(text: str) -> str:
    return _ACTIVE_IN_MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))
