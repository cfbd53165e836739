"""Whose a suite is, and who may review it."""

from sqlalchemy import ColumnElement, Connection

from arena.accounts import Person
from arena.errors import NotFoundError
from arena.store import LOCAL_USER
from arena.store.tables import suites, threads
from arena.suites.storage import Suite, list_suites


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
