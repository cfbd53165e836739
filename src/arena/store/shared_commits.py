"""SQLite has one writer, and each commit waits for the disk. So writes that queue up share a commit."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager
from time import monotonic
from typing import Any, TypeVar

from sqlalchemy import Connection

from arena.store.outages import is_outage

Returned = TypeVar("Returned")

_LONGEST_GATHERING_SECONDS = 0.05


class SharedCommits:
    """A write that raises is undone alone. No write's result is given out before the commit."""

    def __init__(self, thread: Executor, begin: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._thread = thread
        self._begin = begin
        self._waiting: deque[tuple[Callable[[Connection], Any], Future[Any]]] = deque()

    def submit(self, work: Callable[[Connection], Returned]) -> Future[Returned]:
        future: Future[Returned] = Future()
        self._waiting.append((work, future))
        self._thread.submit(self._commit_waiting)
        return future

    def _commit_waiting(self) -> None:
        if not self._waiting:
            return
        work, first = self._waiting.popleft()
        taken: list[Future[Any]] = [first]
        try:
            with self._begin() as connection:
                deadline = monotonic() + _LONGEST_GATHERING_SECONDS
                # If the first fails there is nothing to keep, so it needs no savepoint.
                outcomes: list[tuple[Any, Exception | None]] = [(work(connection), None)]
                while self._waiting and monotonic() < deadline:
                    work, future = self._waiting.popleft()
                    taken.append(future)
                    outcomes.append(_attempt(connection, work))
        except BaseException as error:  # noqa: BLE001 - handed to those who wait
            for future in taken:
                future.set_exception(error)
            return
        for future, (result, failure) in zip(taken, outcomes, strict=True):
            if failure is None:
                future.set_result(result)
            else:
                future.set_exception(failure)


def _attempt(connection: Connection, work: Callable[[Connection], Any]) -> tuple[Any, Exception | None]:
    outcome: tuple[Any, Exception | None]
    connection.exec_driver_sql("SAVEPOINT work")
    try:
        outcome = work(connection), None
    except Exception as error:
        if is_outage(error):
            raise  # SQLite may have undone the whole transaction
        connection.exec_driver_sql("ROLLBACK TO work")
        outcome = None, error
    connection.exec_driver_sql("RELEASE work")
    return outcome
