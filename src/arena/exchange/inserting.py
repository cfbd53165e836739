"""Inserts imported comparisons in bulk, with their threads and votes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, insert

from arena.core import prompt_key
from arena.exchange.incoming import Incoming, IncomingAnswer, digest
from arena.store import upsert
from arena.store.tables import calls, comparisons, entries, placings, responses, threads, turns, votes
from arena.threads import title_from

SOURCE = "import"

RowValues = dict[str, Any]


def insert_rows(connection: Connection, table: Table, rows: Sequence[RowValues]) -> None:
    if rows:
        connection.execute(insert(table), rows)


@dataclass(frozen=True)
class Inserter:
    connection: Connection
    contestants: Mapping[str, int]  # by the name in folded case
    owner_id: str
    voter_id: str | None
    max_tokens: int  # for a retry or a follow-up, since the file does not say
    moment: datetime  # for votes that have no time

    def add(self, batch: Sequence[Incoming]) -> None:
        if not batch:
            return
        answered = [vote for vote in batch if vote.answers]
        insert_rows(self.connection, threads, [self._thread(vote) for vote in answered])
        insert_rows(self.connection, turns, [self._turn(vote) for vote in answered])
        statement = insert(comparisons).returning(comparisons.c.key, comparisons.c.id)
        added = self.connection.execute(statement, [self._comparison(vote) for vote in batch])
        ids = {key: number for key, number in added}  # noqa: C416 - a result is not a mapping
        self._add_answers(answered, ids)
        rows = [
            {
                "comparison_id": ids[vote.key],
                "position": at,
                "contestant_id": self.contestants[name.casefold()],
                "response_id": digest(vote.key, at) if vote.answers else None,
            }
            for vote in batch
            for at, name in enumerate(vote.names)
        ]
        insert_rows(self.connection, entries, rows)
        voted = {ids[vote.key]: vote for vote in batch if vote.placings}
        insert_votes(
            self.connection,
            [self._vote(vote, number) for number, vote in voted.items()],
            {(number, vote.blind): vote.placings for number, vote in voted.items()},
        )

    def _add_answers(self, answered: Sequence[Incoming], ids: Mapping[str, int]) -> None:
        ledger, rows = [], []
        for vote in answered:
            for at, answer in enumerate(vote.answers):
                contestant = self.contestants[vote.names[at].casefold()]
                rows.append(_response(vote, at, answer) | {"contestant_id": contestant})
                if answer.metrics:
                    links = {"contestant_id": contestant, "comparison_id": ids[vote.key]}
                    ledger.append(self._call(vote, answer) | asdict(answer.metrics) | links)
        if ledger:
            self.connection.execute(upsert(self.connection, calls).on_conflict_do_nothing(), ledger)
        insert_rows(self.connection, responses, rows)

    def _thread(self, vote: Incoming) -> RowValues:
        return {
            "id": digest(vote.key, "thread"),
            "owner_id": self.owner_id,
            "title": title_from(vote.prompt or "Imported"),
            "shared": False,
            "created_at": vote.time or self.moment,
            "updated_at": vote.time or self.moment,
        }

    def _turn(self, vote: Incoming) -> RowValues:
        return {
            "id": digest(vote.key, "turn"),
            "thread_id": digest(vote.key, "thread"),
            "position": 1,
            "prompt": vote.prompt or "",
            "system_prompt": vote.system_prompt,
            "max_tokens": self.max_tokens,
            "lifts_ceiling": False,
            "picked": False,
            "source": SOURCE,
            "created_at": vote.time or self.moment,
        }

    def _comparison(self, vote: Incoming) -> RowValues:
        return {
            "key": vote.key,
            "source": SOURCE,
            "turn_id": digest(vote.key, "turn") if vote.answers else None,
            "voter_id": self.voter_id,
            "prompt_key": prompt_key(vote.prompt) if vote.prompt else vote.prompt_key,
            "prompt": None if vote.answers else vote.prompt,
            "category": vote.category,
            "blind": vote.blind,
            "hidden": False,
            "after_reveal": vote.after_reveal,
            "created_at": vote.time or self.moment,
        }

    def _call(self, vote: Incoming, answer: IncomingAnswer) -> RowValues:
        return {
            "id": digest(answer.origin, "call"),
            "user_id": self.owner_id,
            "source": SOURCE,
            "day": None,
            "state": "completed" if _error_code(answer) is None else "failed",
            "worst_case": answer.metrics and answer.metrics.cost,
            "finish": answer.finish,
            "error_code": _error_code(answer),
            "created_at": vote.time or self.moment,
        }

    def _vote(self, vote: Incoming, comparison_id: int) -> RowValues:
        return {
            "comparison_id": comparison_id,
            "voter_id": self.voter_id,
            "voter_name": vote.voter,
            "by_model": vote.by_model,
            "blind": vote.blind,
            "all_bad": not any(place for _, place in vote.placings),
            "reason": vote.reason,
            "created_at": vote.time or self.moment,
        }


def insert_votes(
    connection: Connection,
    rows: Sequence[RowValues],
    places: Mapping[tuple[int, bool], Sequence[tuple[int, int | None]]],
) -> None:
    """`places` holds each vote's placings, by its comparison and whether it is blind."""
    if not rows:
        return
    statement = insert(votes).returning(votes.c.id, votes.c.comparison_id, votes.c.blind)
    placed = [
        {"vote_id": vote_id, "position": position, "place": place}
        for vote_id, comparison_id, blind in connection.execute(statement, rows)
        for position, place in places[comparison_id, blind]
    ]
    insert_rows(connection, placings, placed)


def _error_code(answer: IncomingAnswer) -> str | None:
    if answer.error is not None:
        return "PROVIDER_ERROR"
    return None if answer.content.strip() else "EMPTY_RESPONSE"


def _response(vote: Incoming, at: int, answer: IncomingAnswer) -> RowValues:
    code = _error_code(answer)
    return {
        "id": digest(vote.key, at),
        "turn_id": digest(vote.key, "turn"),
        "seat": answer.seat,
        "status": "failed" if code else "completed",
        "content": answer.content,
        "reasoning": answer.reasoning,
        "error_code": code,
        "error": code and (answer.error or "The model wrote no answer."),
        "error_is_neutral": False,
        "stop_requested": False,
        "call_id": digest(answer.origin, "call") if answer.metrics else None,
    }
