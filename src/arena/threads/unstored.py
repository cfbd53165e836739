"""A turn that lives in memory. Only its calls and a blind vote reach the database: no text, no digest."""

import asyncio
import random
from collections.abc import AsyncIterator
from datetime import timedelta

from sqlalchemy import Connection, update

from arena.calls import Call, CatalogSnapshot, Gate, Reservation
from arena.errors import ConflictError
from arena.store import lock, now
from arena.store.contestants import contestant_ids
from arena.store.tables import comparisons
from arena.threads.planning import TurnRequest, plan_specs, seat
from arena.threads.streaming import CallFeed, Frame, frames
from arena.voting import (
    LABELS,
    Answer,
    Authorship,
    Ballot,
    Entry,
    Status,
    masker_for,
    open_comparison,
    record_vote,
    reveal,
    show,
)

_ABANDONED_AFTER = timedelta(days=1)


class UnstoredTurn:
    def __init__(self, gate: Gate, user_id: str, request: TurnRequest, catalog: CatalogSnapshot) -> None:
        self._gate = gate
        self._user_id = user_id
        seated = seat(request.contestants or (), None)
        self._specs, self.limit = plan_specs(user_id, request, seated, None, catalog)
        self._masker = None
        if request.blind:
            random.SystemRandom().shuffle(self._specs)
            written = [request.case.system, request.case.prompt]
            self._masker = masker_for(seated.values(), written)
        self._comparison_id: int | None = None
        self._calls: list[Call] = []

    async def start(self) -> list[AsyncIterator[Frame]]:
        """Sends all of the calls or none. Gives their frames, in label order."""
        self._comparison_id, reservations = await self._gate.database.write(self._reserve)
        self._calls = [self._gate.send(reservation) for reservation in reservations]
        return [frames(CallFeed(call), self._masker) for call in self._calls]

    async def answers(self) -> list[Answer]:
        return [show(_answer(LABELS[at], call), self._masker) for at, call in enumerate(self._calls)]

    async def stop(self) -> None:
        for call in self._calls:
            call.stop()
        await asyncio.gather(*(asyncio.shield(call.outcome) for call in self._calls))

    async def vote(self, ballot: Ballot) -> None:
        # The database cannot check this, since it never saw the answers.
        finished = {at for at, answer in enumerate(await self.answers()) if answer.status == "completed"}
        if self._comparison_id is None or len(finished) < 2 or not finished.issuperset(ballot.places):
            raise ConflictError("A vote needs two finished answers, and names no other.", code="VOTE_REFUSED")
        await self._gate.database.write(record_vote, self._comparison_id, self._user_id, ballot, finished)
        await self.reveal()

    async def reveal(self) -> None:
        if self._masker and self._comparison_id is not None:
            await self._gate.database.write(reveal, self._comparison_id)
        self._masker = None

    async def close(self) -> None:
        """The answers are gone after this, so no vote can follow and nothing need stay hidden."""
        await self.stop()
        await self.reveal()

    def _reserve(self, connection: Connection) -> tuple[int | None, list[Reservation]]:
        _reveal_abandoned(connection)
        comparison_id = None
        if self._masker:
            lock(connection, "budget")  # before any new contestant, as the ledger takes them
            ids = contestant_ids(connection, (spec.contestant for spec in self._specs))
            shown = [Entry(ids[spec.contestant], None) for spec in self._specs]
            comparison_id = open_comparison(
                connection, shown, source="unstored", voter_id=self._user_id, blind=True
            )
        return comparison_id, self._gate.ledger.reserve(connection, self._specs, comparison_id)


def _reveal_abandoned(connection: Connection) -> None:
    """A killed process could not reveal its own."""
    abandoned = update(comparisons).where(
        comparisons.c.hidden,
        comparisons.c.source == "unstored",
        comparisons.c.created_at < now() - _ABANDONED_AFTER,
    )
    connection.execute(abandoned.values(hidden=False))


def _answer(label: str, call: Call) -> Answer:
    outcome = call.outcome.result() if call.outcome.done() else None
    failure = outcome.failure if outcome else None
    status: Status = "failed" if failure else "completed" if outcome else "streaming"
    contestant = call.reservation.spec.contestant
    identity = Authorship(contestant, outcome.metrics if outcome else None)
    return Answer(label, label, status, call.reply.output, failure, identity)
