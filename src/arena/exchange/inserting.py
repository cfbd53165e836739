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

Values = dict[str, Any]


def insert_rows(connection: Connection, table: Table, rows: Sequence[Values]) -> None:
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
        answered = [each for each in batch if each.answers]
        insert_rows(self.connection, threads, [self._thread(each) for each in answered])
        insert_rows(self.connection, turns, [self._turn(each) for each in answered])
        statement = insert(comparisons).returning(comparisons.c.key, comparisons.c.id)
        added = self.connection.execute(statement, [self._comparison(each) for each in batch])
        ids = {key: number for key, number in added}  # noqa: C416 - a result is not a mapping
        self._add_answers(answered, ids)
        rows = [
            {
                "comparison_id": ids[each.key],
                "position": at,
                "contestant_id": self.contestants[name.casefold()],
                "response_id": digest(each.key, at) if each.answers else None,
            }
            for each in batch
            for at, name in enumerate(each.names)
        ]
        insert_rows(self.connection, entries, rows)
        voted = {ids[each.key]: each for each in batch if each.placings}
        insert_votes(
            self.connection,
            [self._vote(each, number) for number, each in voted.items()],
            {(number, each.blind): each.placings for number, each in voted.items()},
        )

    def _add_answers(self, answered: Sequence[Incoming], ids: Mapping[str, int]) -> None:
        ledger, rows = [], []
        for each in answered:
            for at, answer in enumerate(each.answers):
                contestant = self.contestants[each.names[at].casefold()]
                rows.append(_response(each, at, answer) | {"contestant_id": contestant})
                if answer.metrics:
                    links = {"contestant_id": contestant, "comparison_id": ids[each.key]}
                    ledger.append(self._call(each, answer) | asdict(answer.metrics) | links)
        if ledger:
            self.connection.execute(upsert(self.connection, calls).on_conflict_do_nothing(), ledger)
        insert_rows(self.connection, responses, rows)

    def _thread(self, each: Incoming) -> Values:
        return {
            "id": digest(each.key, "thread"),
            "owner_id": self.owner_id,
            "title": title_from(each.prompt or "Imported"),
            "shared": False,
            "created_at": each.time or self.moment,
            "updated_at": each.time or self.moment,
        }

    def _turn(self, each: Incoming) -> Values:
        return {
            "id": digest(each.key, "turn"),
            "thread_id": digest(each.key, "thread"),
            "position": 1,
            "prompt": each.prompt or "",
            "system_prompt": each.system_prompt,
            "max_tokens": self.max_tokens,
            "lifts_ceiling": False,
            "picked": False,
            "source": SOURCE,
            "created_at": each.time or self.moment,
        }

    def _comparison(self, each: Incoming) -> Values:
        return {
            "key": each.key,
            "source": SOURCE,
            "turn_id": digest(each.key, "turn") if each.answers else None,
            "voter_id": self.voter_id,
            "prompt_key": prompt_key(each.prompt) if each.prompt else each.prompt_key,
            "prompt": None if each.answers else each.prompt,
            "category": each.category,
            "blind": each.blind,
            "hidden": False,
            "after_reveal": each.after_reveal,
            "created_at": each.time or self.moment,
        }

    def _call(self, each: Incoming, answer: IncomingAnswer) -> Values:
        return {
            "id": digest(answer.origin, "call"),
            "user_id": self.owner_id,
            "source": SOURCE,
            "day": None,
            "state": "completed" if _error_code(answer) is None else "failed",
            "worst_case": answer.metrics and answer.metrics.cost,
            "finish": answer.finish,
            "error_code": _error_code(answer),
            "created_at": each.time or self.moment,
        }

    def _vote(self, each: Incoming, comparison_id: int) -> Values:
        return {
            "comparison_id": comparison_id,
            "voter_id": self.voter_id,
            "voter_name": each.voter,
            "by_model": each.by_model,
            "blind": each.blind,
            "all_bad": not any(place for _, place in each.placings),
            "reason": each.reason,
            "created_at": each.time or self.moment,
        }


def insert_votes(
    connection: Connection,
    rows: Sequence[Values],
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


def _response(each: Incoming, at: int, answer: IncomingAnswer) -> Values:
    code = _error_code(answer)
    return {
        "id": digest(each.key, at),
        "turn_id": digest(each.key, "turn"),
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
