"""The grades that cannot be had again for nothing: a rubric's, and a function's."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from arena.checks import StoredGrade
from arena.core import Case, Output
from arena.store import upsert
from arena.store.cases import OUTPUT_COLUMNS, output_from
from arena.store.tables import calls, grades, responses, turns
from arena.suites.cases import current_cases
from arena.suites.storage import is_answer_in, note_use
from arena.tabular import storable


def stored_grades(connection: Connection, suite_id: str) -> list[StoredGrade]:
    query = select(grades).select_from(grades.join(responses).join(turns))
    return list(map(StoredGrade._make, connection.execute(query.where(turns.c.thread_id == suite_id))))


def store_grades(connection: Connection, found: Collection[StoredGrade]) -> None:
    statement = upsert(connection, grades)
    newer = {name: statement.excluded[name] for name in ("passed", "reason")}
    if rows := [grade._asdict() | {"reason": storable(grade.reason)} for grade in found]:
        replacing = statement.on_conflict_do_update(index_elements=["response_id", "check_key"], set_=newer)
        connection.execute(replacing, rows)


def store_function_grades(connection: Connection, suite_id: str, found: Collection[StoredGrade]) -> None:
    store_grades(connection, found)
    note_use(connection, suite_id)


def outputs_of(
    connection: Connection, suite_id: str, contestant_ids: Collection[int]
) -> dict[str, tuple[Case, Output]]:
    """Each finished answer of these contestants, by its id, with its case."""
    cases = current_cases(connection, suite_id)
    rows = connection.execute(
        select(responses.c.id, responses.c.turn_id, *OUTPUT_COLUMNS)
        .select_from(turns.join(responses).outerjoin(calls))
        .where(is_answer_in(suite_id), responses.c.status == "completed")
        .where(responses.c.contestant_id.in_(contestant_ids))
    )
    return {row.id: (cases[row.turn_id], output_from(row)) for row in rows}
