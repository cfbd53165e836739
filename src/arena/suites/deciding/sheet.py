"""A suite's cases by its contestants, without their text: all that a decision or a review needs to know."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeVar, cast

from sqlalchemy import Connection, Row, bindparam, delete, select

from arena.calls import CONTESTANT_FAULTS, OUR_FAULTS, TOO_LONG
from arena.core import Case, Contestant, Output, name_all
from arena.errors import InvalidInputError, NotFoundError
from arena.store import Database, now, upsert
from arena.store.cases import CASE_COLUMNS, OUTPUT_COLUMNS, case_from, output_from
from arena.store.contestants import all_contestants
from arena.store.tables import calls, check_results, responses, suites, threads, turns
from arena.suites.answers import StoredAnswer
from arena.suites.caveats import NOT_SENT
from arena.suites.deciding.conversations import conversations_of
from arena.suites.deciding.grading import CaseChecks, Grader, Ungraded
from arena.suites.deciding.remembered import CheckSet, checks_of, remember_checks
from arena.suites.order import place_in_order
from arena.suites.scoring.checks import Check, Grade
from arena.suites.scoring.json_values import sameness_key
from arena.suites.storage import is_answer_in, is_case_of
from arena.tabular import storable

Derived = TypeVar("Derived")

# Empty, refused, filtered or beyond its abilities; or kept from answering by an outage, our key or a cap.
CellState = Literal["answered", "at_fault", "not_run"]

_FAULTS = {*CONTESTANT_FAULTS, NOT_SENT}
_KEPT_SHEETS = 8
_KEPT_DERIVED = 200


class SheetCase(NamedTuple):
    turn_id: str
    position: int
    key: str
    category: str | None
    conversation: int
    is_checked: bool  # some check applies to it


class SheetCell(NamedTuple):
    id: str
    state: CellState
    sameness: str
    grade: Grade | Ungraded


class LackingGrade(NamedTuple):
    response_id: str
    rubric: Check
    check_key: str


@dataclass
class SheetColumn:
    contestant: Contestant
    id: int = 0
    cells: dict[str, SheetCell] = field(default_factory=dict)  # by turn id
    answers: int = 0
    failures: int = 0  # the contestant's or its provider's, never ours
    costs: list[Decimal] = field(default_factory=list)
    wasted: Decimal = Decimal(0)  # paid for calls that gave no answer, through its own fault
    durations_ms: list[int] = field(default_factory=list)
    lacking_grades: list[LackingGrade] = field(default_factory=list)

    def ran(self, case: SheetCase) -> SheetCell | None:
        cell = self.cells.get(case.turn_id)
        return cell if cell and cell.state != "not_run" else None

    def answer_to(self, turn_id: str) -> StoredAnswer:
        return StoredAnswer(self.cells[turn_id].id, turn_id, self.id)

    @cached_property
    def cost_per_1000(self) -> Decimal | None:
        return 1000 * sum(self.costs, self.wasted) / len(self.costs) if self.costs else None

    @cached_property
    def p95_ms(self) -> int | None:
        ordered = sorted(self.durations_ms)
        return ordered[math.ceil(0.95 * len(ordered)) - 1] if ordered else None


@dataclass(eq=False)
class Sheet:
    """It stands for one state of a suite, so whatever is derived from it can be kept with it."""

    suite_id: str
    check_set: CheckSet
    cases: list[SheetCase] = field(default_factory=list)  # in the suite's random order
    columns: dict[int, SheetColumn] = field(default_factory=dict)  # by contestant id
    answers: dict[str, StoredAnswer] = field(default_factory=dict)  # the finished ones, by id
    check_kinds: set[str] = field(default_factory=set)
    problem: str | None = None  # why the checks cannot be applied
    _derived: dict[Hashable, tuple[Hashable, object]] = field(default_factory=dict)

    @property
    def has_rubric(self) -> bool:
        return "rubric" in self.check_kinds

    @property
    def contestants(self) -> list[Contestant]:
        return [column.contestant for column in self.columns.values()]

    def column(self, contestant: Contestant) -> SheetColumn:
        found = (column for column in self.columns.values() if column.contestant == contestant)
        return next(found, SheetColumn(contestant))

    def lacking_grades(self, among: Sequence[Contestant]) -> list[LackingGrade]:
        """Of these contestants, or of all if none is given."""
        return [
            gap for contestant in among or self.contestants for gap in self.column(contestant).lacking_grades
        ]

    def kept(self, derive: Callable[..., Derived], *arguments: Hashable) -> Derived:
        """Calls `derive(sheet, *arguments)` only the first time."""
        return self.kept_while((derive, *arguments), None, lambda: derive(self, *arguments))

    def kept_while(self, key: Hashable, state: Hashable, derive: Callable[[], Derived]) -> Derived:
        """For what also rests on something outside the sheet, whose present `state` is given."""
        if (found := self._derived.get(key)) is None or found[0] != state:
            if len(self._derived) >= _KEPT_DERIVED:
                self._derived = {}
            found = self._derived[key] = state, derive()
        return cast(Derived, found[1])


class _Stamp(NamedTuple):
    """Whatever changes a suite's cases or answers changes one of these."""

    updated_at: object
    progress: object
    is_running: bool
    check_set: CheckSet


class Sheets:
    """Keeps the sheets of the suites used last, and the table `check_results` in step with them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: dict[str, tuple[_Stamp, Sheet]] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def of(self, suite_id: str, check_set: CheckSet | None = None) -> Sheet:
        """With `check_set`, the suite remembers that from now on, unless it cannot be applied."""
        async with self._turns[suite_id]:
            kept = self._kept.get(suite_id)
            stamp, sheet, changes = await self._database.read(_refreshed, suite_id, check_set, kept)
            if check_set is not None and sheet.problem:
                raise InvalidInputError(sheet.problem)
            if check_set is not None and sheet.has_rubric and not check_set.judge:
                raise InvalidInputError("A rubric is graded by a model. Name one as the judge.")
            if changes or check_set is not None:
                await self._database.write(_store, stamp, sheet, changes, check_set is not None)
            self._kept.pop(suite_id, None)
            self._kept = dict([*self._kept.items(), (suite_id, (stamp, sheet))][-_KEPT_SHEETS:])
            return sheet


def _stamp(connection: Connection, suite_id: str, check_set: CheckSet | None) -> _Stamp:
    state = select(threads.c.updated_at, suites.c.progress, suites.c.running_until).join_from(suites, threads)
    row = connection.execute(state.where(suites.c.id == suite_id)).first()
    if row is None:
        raise NotFoundError("That does not exist, or it has been deleted.")
    is_running = row.running_until is not None and row.running_until > now()
    return _Stamp(row.updated_at, row.progress, is_running, check_set or checks_of(connection, suite_id))


def _refreshed(
    connection: Connection, suite_id: str, check_set: CheckSet | None, kept: tuple[_Stamp, Sheet] | None
) -> tuple[_Stamp, Sheet, dict[str, Grade | None]]:
    """Also gives, by answer, the grades that differ from those in `check_results`."""
    stamp = _stamp(connection, suite_id, check_set)
    if kept and kept[0] == stamp:
        return stamp, kept[1], {}
    sheet = _read_sheet(connection, suite_id, stamp.check_set)
    rows = connection.execute(
        select(check_results)
        .select_from(check_results.join(responses).join(turns))
        .where(is_answer_in(suite_id))
    )
    stored = {row.response_id: Grade(row.passed, row.reason) for row in rows}
    present = {
        cell.id: cell.grade if isinstance(cell.grade, Grade) else None
        for column in sheet.columns.values()
        for cell in column.cells.values()
    }
    return stamp, sheet, {key: grade for key, grade in present.items() if grade != stored.get(key)}


def _store(
    connection: Connection, stamp: _Stamp, sheet: Sheet, changes: dict[str, Grade | None], remembers: bool
) -> None:
    if remembers:
        remember_checks(connection, sheet.suite_id, sheet.check_set)
    if _stamp(connection, sheet.suite_id, None)[::3] != stamp[::3]:
        return  # its cases or checks have changed meanwhile, so the next reader stores these
    if changes:
        outdated = delete(check_results).where(check_results.c.response_id == bindparam("key"))
        connection.execute(outdated, [{"key": key} for key in changes])
    if rows := [{"response_id": key, **grade._asdict()} for key, grade in changes.items() if grade]:
        connection.execute(upsert(connection, check_results).on_conflict_do_nothing(), rows)


def _read_sheet(connection: Connection, suite_id: str, check_set: CheckSet) -> Sheet:
    turn_rows = connection.execute(
        select(turns.c.id, turns.c.position, turns.c.case_key, *CASE_COLUMNS).where(is_case_of(suite_id))
    ).all()
    cases = {row.id: case_from(row) for row in turn_rows}
    answer_rows = connection.execute(
        select(
            *responses.c["id", "turn_id", "contestant_id", "status", "error_code"],
            *calls.c["cost", "cost_is_bound", "duration_ms"],
            calls.c.error_code.label("cause"),
            *OUTPUT_COLUMNS,
            turns.c.position,
        )
        .select_from(turns.join(responses).outerjoin(calls))
        .where(is_answer_in(suite_id))
        .order_by(turns.c.position, responses.c.seat)
    )
    known, grader = all_contestants(connection), Grader(connection, suite_id, check_set)
    sheet = Sheet(suite_id, check_set, check_kinds=grader.kinds)
    checks = {
        turn_id: _add_case(sheet, grader, cases[turn_id], list(rows), known)
        for turn_id, rows in groupby(answer_rows, lambda row: row.turn_id)
    }
    for row, conversation in zip(turn_rows, conversations_of(list(cases.values())), strict=True):
        of_case = checks.get(row.id) or grader.checks_for(cases[row.id], None)
        sheet.cases.append(
            SheetCase(row.id, row.position, row.case_key, row.category, conversation, bool(of_case.checks))
        )
    sheet.cases.sort(key=lambda case: place_in_order(suite_id, case.key))
    for key, named in name_all({key: known[key] for key in sheet.columns}).items():
        sheet.columns[key].contestant = named
    sheet.problem = grader.problem
    return sheet


def _add_case(
    sheet: Sheet,
    grader: Grader,
    case: Case,
    rows: Sequence[Row[*tuple[Any, ...]]],
    known: dict[int, Contestant],
) -> CaseChecks:
    outputs = {row.id: output_from(row) for row in rows if row.status == "completed"}
    source = sheet.check_set.expected_from
    reference = next(
        (outputs.get(row.id) for row in rows if known[row.contestant_id].full_id == source), None
    )
    of_case = grader.checks_for(case, reference)
    for row in rows:
        output = outputs.get(row.id)
        state, fault = _state(row, output)
        grade: Grade | Ungraded = "waiting" if of_case.checks else "left_out"
        if of_case.checks and fault:
            grade = Grade(False, fault)
        elif of_case.checks and output:
            grade = grader.grade(of_case, row.id, output, row.position)
        if row.contestant_id not in sheet.columns:
            sheet.columns[row.contestant_id] = SheetColumn(known[row.contestant_id], row.contestant_id)
        column = sheet.columns[row.contestant_id]
        if isinstance(grade, Grade):
            grade = grade._replace(reason=storable(grade.reason))
        elif output:
            rubrics = grader.lacking_rubrics(of_case, row.id)
            column.lacking_grades += [LackingGrade(row.id, check, of_case.key_of(check)) for check in rubrics]
        column.cells[row.turn_id] = SheetCell(row.id, state, sameness_key(output) if output else "", grade)
        column.failures += state == "at_fault" or (
            row.status == "failed" and row.error_code not in OUR_FAULTS
        )
        if output:
            sheet.answers[row.id] = column.answer_to(row.turn_id)
            _measure(column, row)
        elif state == "at_fault" and row.cost and not row.cost_is_bound:
            column.wasted += row.cost
    return of_case


def _measure(column: SheetColumn, row: Row[*tuple[Any, ...]]) -> None:
    column.answers += 1
    if row.cost is not None and not row.cost_is_bound:
        column.costs.append(row.cost)
    if row.duration_ms is not None:
        column.durations_ms.append(row.duration_ms)


def _state(row: Row[*tuple[Any, ...]], output: Output | None) -> tuple[CellState, str | None]:
    """With the contestant's fault in words. A provider's own could name an account."""
    if output:
        return (
            ("at_fault", "it was refused or filtered")
            if output.finish in ("refusal", "filtered")
            else ("answered", None)
        )
    if row.status == "failed" and row.cause == TOO_LONG:
        return "at_fault", "the case is too long for this model"
    if row.status != "failed" or row.error_code not in _FAULTS:
        return "not_run", None
    is_unable = row.error_code == NOT_SENT
    return "at_fault", "the model cannot take this case" if is_unable else "it gave no usable answer"
