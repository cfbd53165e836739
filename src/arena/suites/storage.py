"""Suites as they are stored: making, finding and adding to them, and who may review one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from arena.accounts import Person
from arena.core import Case, Message
from arena.errors import ConflictError, InvalidInputError, NotFoundError
from arena.store import LOCAL_USER, lock, new_id, now
from arena.store.cases import CASE_COLUMNS, case_from, case_values, store_attachments
from arena.store.tables import suites, threads, turns
from arena.suites.files import MAX_PROMPTS, check_case
from arena.tabular import storable
from arena.threads import IS_SUITE

SOURCE = "suite"
MAX_NAME_CHARACTERS = 80

_SUITES = (
    select(
        suites,
        threads.c.title.label("name"),
        threads.c.owner_id,
        select(func.count()).where(turns.c.thread_id == suites.c.id).scalar_subquery().label("prompts"),
    )
    .join(threads)
    .order_by(threads.c.updated_at.desc())
)


@dataclass(frozen=True)
class Suite:
    id: str
    name: str
    owner_id: str
    prompts: int
    open_to_team: bool
    model_written: bool
    max_tokens: int | None
    current_id: int | None
    candidate_id: int | None
    running_until: datetime | None
    stop_requested: bool
    progress: dict[str, Any] | None

    @property
    def is_running(self) -> bool:
        return self.running_until is not None and self.running_until > now()

    @property
    def audition(self) -> tuple[int, int] | None:
        """The current contestant and the candidate."""
        return (self.current_id, self.candidate_id) if self.current_id and self.candidate_id else None


class Added(NamedTuple):
    suite: Suite
    added: int
    repeated: int


def list_suites(connection: Connection, *conditions: ColumnElement[bool]) -> list[Suite]:
    """The one that was added to or run last comes first."""
    return [Suite(**row) for row in connection.execute(_SUITES.where(*conditions)).mappings()]


def suite_by_id(connection: Connection, suite_id: str) -> Suite:
    for suite in list_suites(connection, suites.c.id == suite_id):
        return suite
    raise NotFoundError("That does not exist, or it has been deleted.")


def suite_by_name(connection: Connection, name: str) -> Suite:
    if suite := _named(connection, name):
        return suite
    names = ", ".join(suite.name for suite in list_suites(connection)[:10])
    advice = f"These exist: {names}." if names else "Make one with: arena suite add NAME FILE"
    raise NotFoundError(f'There is no suite called "{name[:MAX_NAME_CHARACTERS]}". {advice}')


def add_cases(
    connection: Connection,
    name: str,
    cases: Sequence[Case],
    owner_ids: Sequence[str] | None = None,
    model_written: bool = False,
) -> Added:
    """Appends to the suite of that name, or makes it.

    With `owner_ids` it must belong to one of them, and a new one belongs to the first.
    A case that the suite already holds is passed over.
    """
    lock(connection, "suite names")
    suite = _named(connection, name) or _create(connection, name, owner_ids[0] if owner_ids else LOCAL_USER)
    if owner_ids and suite.owner_id not in owner_ids:
        raise ConflictError(f'Someone else has a suite called "{suite.name}". Choose another name.')
    held = connection.execute(select(turns.c.case_key).where(turns.c.thread_id == suite.id)).scalars()
    fresh = _without_repeats(cases, set(held))
    if suite.prompts + len(fresh) > MAX_PROMPTS:
        raise InvalidInputError(
            f"A suite holds at most {MAX_PROMPTS:,} prompts, and this one has {suite.prompts:,}.",
            code="SUITE_FULL",
        )
    if fresh:
        rows = [_turn(suite.id, at, case) for at, case in enumerate(fresh, suite.prompts + 1)]
        connection.execute(insert(turns), rows)
        store_attachments(connection, {row["id"]: case for row, case in zip(rows, fresh, strict=True)})
        touch(connection, suite.id)
        change_suite(connection, suite.id, {"model_written": suite.model_written or model_written})
    return Added(suite_by_id(connection, suite.id), len(fresh), len(cases) - len(fresh))


def prompts_of_threads(
    connection: Connection, user_id: str, thread_ids: Sequence[str] | None, most: int = MAX_PROMPTS
) -> list[Case]:
    """The first prompt of each, newest first, since a follow-up makes no sense without its history."""
    query = (
        select(*CASE_COLUMNS)
        .join(threads)
        .where(threads.c.owner_id == user_id, turns.c.position == 1, ~IS_SUITE)
        .order_by(threads.c.created_at.desc())
        .limit(most)
    )
    rows = connection.execute(
        query if thread_ids is None else query.where(threads.c.id.in_(thread_ids))
    ).all()
    if not rows:
        raise InvalidInputError("There are no threads to take prompts from.")
    return [case_from(row) for row in rows]


def first_prompts(connection: Connection, suite_id: str, most: int, characters: int) -> list[Case]:
    rows = connection.execute(
        select(func.substr(turns.c.prompt, 1, characters), turns.c.category)
        .where(turns.c.thread_id == suite_id, turns.c.position <= most)
        .order_by(turns.c.position)
    )
    return [Case.of(text, category=category) for text, category in rows]


def change_suite(connection: Connection, suite_id: str, values: dict[str, Any]) -> None:
    connection.execute(update(suites).where(suites.c.id == suite_id).values(values))


def touch(connection: Connection, suite_id: str) -> None:
    connection.execute(update(threads).where(threads.c.id == suite_id).values(updated_at=now()))


def _tidy(name: str) -> str:
    return " ".join(storable(name).split())


def _named(connection: Connection, name: str) -> Suite | None:
    return next(iter(list_suites(connection, func.lower(threads.c.title) == func.lower(_tidy(name)))), None)


def _create(connection: Connection, name: str, owner_id: str) -> Suite:
    if not 0 < len(_tidy(name)) <= MAX_NAME_CHARACTERS:
        raise InvalidInputError(f"A suite's name has 1 to {MAX_NAME_CHARACTERS} characters.")
    suite_id, moment = new_id(), now()
    thread = {"id": suite_id, "owner_id": owner_id, "title": _tidy(name), "shared": False}
    connection.execute(insert(threads).values(**thread, created_at=moment, updated_at=moment))
    connection.execute(
        insert(suites).values(id=suite_id, open_to_team=False, model_written=False, stop_requested=False)
    )
    return suite_by_id(connection, suite_id)


def _without_repeats(cases: Sequence[Case], seen: set[str]) -> list[Case]:
    fresh = []
    for number, case in enumerate(map(_tidied, cases), 1):
        try:
            check_case(case)
        except InvalidInputError as error:
            raise InvalidInputError(f"Prompt {number}: {error.message}.") from None
        if case.key not in seen:
            seen.add(case.key)
            fresh.append(case)
    return fresh


def _tidied(case: Case) -> Case:
    prompt, system, category = (
        storable(text or "").strip() for text in (case.prompt, case.system, case.category)
    )
    messages = (Message("user", prompt),) if case.is_plain else case.messages
    return case.with_(messages=messages, system=system or None, category=category or None)


def _turn(suite_id: str, position: int, case: Case) -> dict[str, Any]:
    return {
        "id": new_id(),
        "thread_id": suite_id,
        "position": position,
        **case_values(case),
        "case_key": case.key,
        "max_tokens": 0,
        "lifts_ceiling": False,
        "picked": False,
        "source": SOURCE,
        "created_at": now(),
    }


def owners_for(person: Person) -> list[str]:
    """Admins also look after the suites that were made with a command."""
    return [person.id, LOCAL_USER] if person.is_admin else [person.id]


def suites_to_review(connection: Connection, person: Person, *conditions: ColumnElement[bool]) -> list[Suite]:
    return list_suites(
        connection, threads.c.owner_id.in_(owners_for(person)) | suites.c.open_to_team, *conditions
    )


def suite_to_review(connection: Connection, suite_id: str, person: Person) -> Suite:
    """Someone else's is reported exactly like one that does not exist."""
    for suite in suites_to_review(connection, person, suites.c.id == suite_id):
        return suite
    raise NotFoundError("That does not exist, or it has been deleted.")
