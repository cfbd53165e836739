"""Keeps what has been worked out from a suite, for as long as the database's revision of it stays."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import NamedTuple, TypeVar, cast

from sqlalchemy import Connection, select

from arena.errors import NotFoundError
from arena.store.tables import suite_revisions

Derived = TypeVar("Derived")

_MOST_SUITES = 8
_MOST_OF_A_SUITE = 6


class Revision(NamedTuple):
    answers: int  # changes with the suite's cases, answers and grades
    votes: int
    decided: str | None


def revision_of(connection: Connection, suite_id: str) -> Revision:
    columns = suite_revisions.c["answers", "votes", "decided"]
    row = connection.execute(select(*columns).where(suite_revisions.c.suite_id == suite_id)).first()
    if row is None:
        raise NotFoundError("That does not exist, or it has been deleted.")
    return Revision(*row)


class _Kept:
    def __init__(self, revision: int) -> None:
        self.revision = revision
        self.lock = RLock()  # so that two readers do not both do the work
        self.values: dict[Hashable, tuple[Hashable, object]] = {}


class Memory:
    """On PostgreSQL a revision moves at the commit, so a write must use a new `Memory` after its changes."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._suites: dict[str, _Kept] = {}

    def kept(
        self,
        connection: Connection,
        suite_id: str,
        key: Hashable,
        derive: Callable[[], Derived],
        state: Hashable = None,
    ) -> Derived:
        """Calls `derive` unless its result is kept. `state` is whatever else the result rests on."""
        revision = revision_of(connection, suite_id).answers
        with self._lock:
            kept = self._suites.pop(suite_id, None)
            kept = kept if kept and kept.revision == revision else _Kept(revision)
            self._suites = dict([*self._suites.items(), (suite_id, kept)][-_MOST_SUITES:])
        with kept.lock:
            found = kept.values.pop(key, None)
            found = found if found and found[0] == state else (state, derive())
            kept.values = dict([*kept.values.items(), (key, found)][-_MOST_OF_A_SUITE:])
            return cast(Derived, found[1])
