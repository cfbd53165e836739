"""The writes to a response's row. Only the holder of the attempt token may change a running one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from arena.calls import Failure, Outcome
from arena.core import Output
from arena.errors import ConflictError
from arena.providers import Reply
from arena.store import new_id, now
from arena.store.cases import output_values
from arena.store.tables import responses

LEASE = timedelta(seconds=10)
UNANSWERED = {
    "status": "pending",
    **output_values(Output()),
    "error_is_neutral": False,
    "stop_requested": False,
}

_RESPONSE = update(responses).where(responses.c.id == bindparam("response_id"))
_IDLE = _RESPONSE.where(
    responses.c.status.in_(["pending", "failed"])
    | ((responses.c.status == "streaming") & (responses.c.lease_until < bindparam("now")))
)
_CLAIM = _IDLE.returning(responses.c.call_id)
_OWN = _RESPONSE.where(responses.c.attempt == bindparam("token"))

# A database rewrites a whole text to add to it. So that the work keeps in proportion to the answer,
# a longer one waits a beat for each so many characters.
CHARACTERS_PER_BEAT = 32_000


@dataclass(frozen=True)
class Claim:
    response_id: str
    token: str


class Draft(NamedTuple):
    content: str
    reasoning: str


def claim(connection: Connection, response_id: str) -> tuple[Claim, str | None]:
    """One conditional update, so of any number of racers one wins. Also gives the row's latest call."""
    won, moment = Claim(response_id, new_id()), now()
    values = {
        "status": "streaming",
        **output_values(Output()),
        "attempt": won.token,
        "lease_until": moment + LEASE,
        "stop_requested": False,
        **_failure_columns(None),
    }
    keys = {"response_id": response_id, "now": moment}
    row = connection.execute(_CLAIM, keys | values).first()
    if row is None:
        raise ConflictError("This response is already running or finished.")
    return won, row.call_id


def link_call(connection: Connection, response_id: str, call_id: str) -> None:
    connection.execute(_RESPONSE, {"response_id": response_id, "call_id": call_id})


def fail_unsent(connection: Connection, response_id: str, failure: Failure) -> bool:
    """Fails a response that is not running, and keeps its text. False if it is running or completed."""
    values = {"status": "failed", "attempt": None, "lease_until": None, **_failure_columns(failure)}
    return connection.execute(_IDLE, {"response_id": response_id, "now": now(), **values}).rowcount == 1


def finish(connection: Connection, held: Claim, reply: Reply, outcome: Outcome) -> None:
    values = {
        "status": "failed" if outcome.failure else "completed",
        **output_values(reply.output),
        "attempt": None,
        "lease_until": None,
        **_failure_columns(outcome.failure),
    }
    connection.execute(_OWN, vars(held) | values)


def renew(connection: Connection, running: Sequence[Claim], drafts: Mapping[Claim, Draft]) -> set[str]:
    """Extends each lease, and saves the drafts. Gives the tokens that may go on."""
    lease = {"lease_until": now() + LEASE}
    with_text = [vars(held) | lease | draft._asdict() for held, draft in drafts.items()]
    without = [vars(held) | lease for held in running if held not in drafts]
    for rows in filter(None, (with_text, without)):
        connection.execute(_OWN, rows)
    ids = [held.response_id for held in running]
    going_on = select(responses.c.attempt).where(responses.c.id.in_(ids), ~responses.c.stop_requested)
    return set(connection.execute(going_on).scalars())


@contextmanager
def leases_spared(connection: Connection) -> Iterator[None]:
    """For a long write. On SQLite nobody can renew a lease meanwhile, so a live answer would seem dead."""
    began = now()
    yield
    if connection.dialect.name == "sqlite":
        was_alive = responses.c.lease_until >= began
        connection.execute(update(responses).where(was_alive).values(lease_until=now() + LEASE))


def request_stop(connection: Connection, response_id: str) -> None:
    running = _RESPONSE.where(responses.c.status == "streaming")
    connection.execute(running, {"response_id": response_id, "stop_requested": True})


def _failure_columns(failure: Failure | None) -> dict[str, object]:
    if failure is None:
        return {"error_code": None, "error": None, "error_is_neutral": False}
    return {"error_code": failure.code, "error": failure.message, "error_is_neutral": failure.neutral}


class _Saved(NamedTuple):
    progress: tuple[int, ...]
    due_at: int


class Drafts:
    def __init__(self) -> None:
        self._beat = 0
        self._saved: dict[Claim, _Saved] = {}

    def due(self, running: Iterable[tuple[Claim, Reply]]) -> dict[Claim, Draft]:
        """Call it once a beat. What it gives counts as saved."""
        self._beat += 1
        drafts, earlier, self._saved = {}, self._saved, {}
        for held, reply in running:
            progress = (reply.revision, len(reply.text_parts), len(reply.reasoning_parts))
            saved = earlier.get(held)
            if saved is None or (saved.progress != progress and saved.due_at <= self._beat):
                drafts[held] = draft = Draft(reply.text, reply.reasoning)
                saved = _Saved(progress, self._beat + 1 + sum(map(len, draft)) // CHARACTERS_PER_BEAT)
            self._saved[held] = saved
        return drafts
