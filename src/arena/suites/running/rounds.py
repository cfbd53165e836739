"""Asking a program again, since only its answers can show that it was edited.

A round gives each of its answers a standby. Once all have arrived, they either confirm the present version or
become the next one. While a round is open, the stored answers may be stale, and no verdict goes by them.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select, update

from arena.core import Contestant
from arena.store import new_id
from arena.store.contestants import all_contestants, contestant_id
from arena.store.tables import calls, responses, turns
from arena.suites.recorded import insert_responses, pass_on_names_read
from arena.suites.storage import OWN_FAULTS, is_case_of

_HAS_ENDED = (responses.c.status == "completed") | func.coalesce(responses.c.error_code, "").in_(OWN_FAULTS)
_CHANGE = update(responses).where(responses.c.id == bindparam("response_id"))
_SET_ASIDE = {"replaced": True, "is_standby": False}
_OF_THE_ANSWER = ("turn_id", "status", "content", "tool_calls", "error_code")
_OF_THE_CALL = ("call_id", "run_id", "error", "reasoning", "dropped")

_Rows = dict[str, Row[*tuple[Any, ...]]]  # by turn


def present_programs(known: Mapping[int, Contestant], suite_id: str) -> dict[str, Contestant]:
    """The latest version of each of the suite's programs, by lineage. Only that one can be asked."""
    return {each.lineage: each for each in known.values() if each.is_program and each.suite_id == suite_id}


def open_rounds(connection: Connection, suite_id: str, programs: Collection[int]) -> dict[int, set[str]]:
    """For each of these ids that has an open round, the cases that it has answered in it."""
    standbys = (
        select(responses.c.contestant_id, responses.c.turn_id, _HAS_ENDED)
        .join(turns)
        .where(is_case_of(suite_id), responses.c.contestant_id.in_(programs))
        .where(responses.c.is_standby, ~responses.c.replaced)
    )
    found: dict[int, set[str]] = {}
    for who, turn_id, has_ended in connection.execute(standbys) if programs else ():
        found.setdefault(who, set()).update([turn_id] if has_ended else [])
    return found


def open_round(connection: Connection, program: Contestant, turn_ids: Collection[str] | None) -> None:
    """Begins a round on these cases, or on all. What came in an unfinished one may predate an edit."""
    who = contestant_id(connection, program)
    stored, standbys = _answers(connection, program, who)
    due = {key: row for key, row in stored.items() if row.has_ended and (turn_ids is None or key in turn_ids)}
    waiting = {key for key, row in standbys.items() if key in due and row.status == "pending"}
    _change(connection, {row.id: _SET_ASIDE for key, row in standbys.items() if key not in waiting})
    values = [
        {"turn_id": key, "contestant_id": who, "run_id": row.run_id, "is_standby": True}
        for key, row in due.items()
        if key not in waiting
    ]
    insert_responses(connection, program.suite_id or "", values)


def close_rounds(connection: Connection, suite_id: str) -> None:
    """Ends each round in which every stored answer has its successor."""
    for program in present_programs(all_contestants(connection), suite_id).values():
        stored, standbys = _answers(connection, program, contestant_id(connection, program))
        pairs = [
            (stored[key], new) for key, new in standbys.items() if key in stored and stored[key].has_ended
        ]
        if not standbys or not all(new.has_ended for _, new in pairs):
            continue
        alike = [(old, new) for old, new in pairs if _said(old) == _said(new)]
        if len(alike) == len(pairs):
            _confirm(connection, stored, standbys)
        else:
            ids = _make_a_version(connection, program, standbys)
            pass_on_names_read(connection, {old.id: ids[old.turn_id] for old, _ in alike})


def _confirm(connection: Connection, stored: _Rows, standbys: _Rows) -> None:
    """An answer that came again keeps its row, and so its grades, votes and try. It takes the new call."""
    kept, repeats, others = {}, {}, {}
    for key, new in standbys.items():
        if (old := stored.get(key)) and old.has_ended:
            kept[old.id] = {name: getattr(new, name) for name in _OF_THE_CALL}
            repeats[new.id] = {name: getattr(old, name) for name in _OF_THE_CALL} | _SET_ASIDE
        else:
            others[new.id] = {"replaced": False, "is_standby": False}
            others |= {old.id: _SET_ASIDE} if old else {}
    for changes in (kept, repeats, others):
        _change(connection, changes)


def _make_a_version(connection: Connection, program: Contestant, standbys: _Rows) -> dict[str, str]:
    """Stores the standbys as a new version's answers, and gives their ids by turn."""
    who = contestant_id(connection, replace(program, recording=new_id()[:10]))
    ids = {key: new_id() for key in standbys}
    # They are copied, since the database lets no finished answer change hands.
    copies = [
        {name: getattr(row, name) for name in _OF_THE_ANSWER + _OF_THE_CALL}
        | {"id": ids[key], "contestant_id": who}
        for key, row in standbys.items()
    ]
    insert_responses(connection, program.suite_id or "", copies)
    _change(connection, {row.id: _SET_ASIDE | {"call_id": None} for row in standbys.values()})
    its_calls = [{"call_id": row.call_id, "contestant_id": who} for row in standbys.values()]
    connection.execute(update(calls).where(calls.c.id == bindparam("call_id")), its_calls)
    return ids


def _answers(connection: Connection, program: Contestant, who: int) -> tuple[_Rows, _Rows]:
    """Its standing answers, and its standbys."""
    rows = connection.execute(
        select(
            *responses.c["id", "is_standby", *_OF_THE_ANSWER, *_OF_THE_CALL],
            _HAS_ENDED.label("has_ended"),
        )
        .join(turns)
        .where(is_case_of(program.suite_id or ""), responses.c.contestant_id == who, ~responses.c.replaced)
    ).all()
    return (
        {row.turn_id: row for row in rows if not row.is_standby},
        {row.turn_id: row for row in rows if row.is_standby},
    )


def _said(row: Row[*tuple[Any, ...]]) -> object:
    """All failures are alike, since an error's words may hold a time or a request's id."""
    return (row.content, row.tool_calls) if row.status == "completed" else None


def _change(connection: Connection, changes: Mapping[str, Mapping[str, object]]) -> None:
    if changes:
        connection.execute(_CHANGE, [{"response_id": key, **values} for key, values in changes.items()])
