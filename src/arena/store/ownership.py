"""Who looks after a suite on a team server, as conditions for queries."""

from sqlalchemy import ColumnElement, Connection, exists, select

from arena.store import LOCAL_USER
from arena.store.tables import suites, threads, users

_local, _person = users.alias(), users.alias()

# What commands make belongs to the local user. Once a person has become that user, it is theirs alone.
IS_LOCAL_UNCLAIMED = exists().where(
    _local.c.id == LOCAL_USER, _local.c.handle.is_(None), _local.c.removed_at.is_(None)
)


def is_looked_after_by(user_id: str | ColumnElement[str]) -> ColumnElement[bool]:
    """For threads that are suites: a person's own and, for an admin, those that are nobody's."""
    is_admin = exists().where(_person.c.id == user_id, _person.c.is_admin).correlate_except(_person)
    return (threads.c.owner_id == user_id) | (
        (threads.c.owner_id == LOCAL_USER) & IS_LOCAL_UNCLAIMED & is_admin
    )


def readable_suites(connection: Connection, viewer_id: str) -> set[str]:
    """The ids of the suites whose cases this person may read."""
    query = select(suites.c.id).join(threads).where(suites.c.open_to_team | is_looked_after_by(viewer_id))
    return set(connection.execute(query).scalars())
