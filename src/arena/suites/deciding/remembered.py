"""What a suite remembers: its checks, and the question that it is to settle."""

from collections.abc import Iterable
from typing import Literal

import msgspec
from sqlalchemy import Connection, delete, select

from arena.core import Contestant
from arena.core.case import Data
from arena.errors import InvalidInputError
from arena.ranking import DEFAULT_MARGIN
from arena.store import upsert
from arena.store.contestants import all_contestants, contestant_id
from arena.store.tables import decisions, showings
from arena.suites.storage import Suite, change_suite

Criterion = Literal["checks", "people", "judge"]

DEFAULT_CHECK_MARGIN = 5.0


class CheckSet(Data, frozen=True):
    """Every answer must pass these, and the checks of its own case. Contestants go by their full ids."""

    checks: tuple[str, ...] = ()
    expected_from: str | None = None  # whose outputs stand in for the expected values
    judge: str | None = None  # who grades rubrics


class Question(Data, frozen=True):
    """Can one of the candidates replace the current contestant? All go by their full ids."""

    current: str
    candidates: tuple[str, ...]
    by: tuple[Criterion, ...] = ()  # if empty, by checks where the suite has any, and else by people
    margin: float = DEFAULT_MARGIN
    check_margin: float = DEFAULT_CHECK_MARGIN  # in percentage points
    judge: str | None = None
    criteria: str = ""  # the judge's
    allows_named: bool = False  # votes by someone who has read the names count, and are labelled
    is_audition: bool = False


def store_contestants(connection: Connection, contestants: Iterable[Contestant]) -> None:
    """So that their full ids can be looked up before they have answered."""
    for contestant in contestants:
        contestant_id(connection, contestant)


def stored_contestants(connection: Connection, *full_ids: str) -> list[Contestant]:
    known = {contestant.full_id: contestant for contestant in all_contestants(connection).values()}
    for lacking in set(full_ids) - known.keys():
        raise InvalidInputError(f"{lacking} is no longer known. Ask the suite's question again.")
    return [known[full_id] for full_id in full_ids]


def checks_of(connection: Connection, suite_id: str) -> CheckSet:
    stored = connection.execute(select(decisions.c.checks).where(decisions.c.suite_id == suite_id)).scalar()
    return msgspec.convert(stored or {}, CheckSet)


def question_of(connection: Connection, suite: Suite) -> Question | None:
    """An audition lapses when a newcomer answers the suite. Older versions stored only its two ids."""
    stored = connection.execute(select(decisions.c.question).where(decisions.c.suite_id == suite.id)).scalar()
    if stored:
        question = msgspec.convert(stored, Question)
        return None if question.is_audition and not suite.audition else question
    if suite.audition is None:
        return None
    known = all_contestants(connection)
    current, candidate = (known[key].full_id for key in suite.audition)
    return Question(current, (candidate,), ("people",), is_audition=True)


def remember_checks(connection: Connection, suite_id: str, checks: CheckSet) -> None:
    _remember(connection, suite_id, "checks", checks)


def remember_question(connection: Connection, suite: Suite, question: Question) -> None:
    """What was drawn for another question, and not yet voted on, goes back."""
    if question == question_of(connection, suite):
        return
    _remember(connection, suite.id, "question", question)
    connection.execute(delete(showings).where(showings.c.suite_id == suite.id, showings.c.choice.is_(None)))
    if not question.is_audition:
        change_suite(connection, suite.id, {"current_id": None, "candidate_id": None})


def _remember(connection: Connection, suite_id: str, column: str, value: Data) -> None:
    values = {column: msgspec.to_builtins(value)}
    statement = upsert(connection, decisions).values(suite_id=suite_id, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["suite_id"], set_=values))
