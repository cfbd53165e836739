"""Inserts imported comparisons in bulk, with their threads and votes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, select

from arena.core import prompt_key
from arena.exchange.incoming import Incoming, IncomingAnswer, batches, digest
from arena.store import UNDATED, upsert
from arena.store.bulk import insert_rows
from arena.store.tables import calls, comparisons, entries, placings, responses, threads, turns, votes
from arena.threads import title_from

SOURCE = "import"

RowValues = dict[str, Any]


@dataclass(frozen=True)
class Inserter:
    connection: Connection
    contestants: Mapping[str, int]  # by the name in folded case
    owner_id: str
    voter_id: str | None
    max_tokens: int  # for a retry or a follow-up, since the file does not say
    moment: datetime  # for the threads of votes that have no time
    import_id: str

    def add(self, batch: Sequence[Incoming]) -> None:
        if not batch:
            return
        answered = [vote for vote in batch if vote.answers]
        insert_rows(self.connection, threads, [self._thread(vote) for vote in answered])
        insert_rows(self.connection, turns, [self._turn(vote) for vote in answered])
        added = insert_rows(self.connection, comparisons, list(map(self._comparison, batch)), ("key", "id"))
        ids = {key: number for key, number in added}  # noqa: C416 - a row is not a pair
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
            "prompt_key": prompt_key(vote.opening_prompt or vote.prompt) if vote.prompt else vote.prompt_key,
            "prompt": None if vote.answers else vote.prompt,
            "category": vote.category,
            "blind": vote.blind,
            "hidden": False,
            "after_reveal": vote.after_reveal,
            "import_id": self.import_id,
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
            "created_at": vote.time or UNDATED,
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
            "import_id": self.import_id,
            "created_at": vote.time or UNDATED,
        }


def insert_votes(
    connection: Connection,
    rows: Sequence[RowValues],
    places: Mapping[tuple[int, bool], Sequence[tuple[int, int | None]]],
) -> None:
    """`places` holds each vote's placings, by its comparison and whether it is blind."""
    added = insert_rows(connection, votes, rows, ("id", "comparison_id", "blind"))
    placed = [
        {"vote_id": vote_id, "position": position, "place": place}
        for vote_id, comparison_id, blind in added
        for position, place in places[comparison_id, blind]
    ]
    insert_rows(connection, placings, placed)


def relabel(connection: Connection, comparison_ids: Sequence[int], by_import: str | None) -> None:
    """Marks their imported votes as a model's or, with no import, as people's. It stores them anew."""
    label = {"by_model": by_import is not None, "relabelled_by": by_import}
    for ids in batches(comparison_ids):
        its_votes = votes.c.comparison_id.in_(ids) & votes.c.import_id.is_not(None)
        places = defaultdict(list)
        for row in connection.execute(select(votes, placings).join_from(votes, placings).where(its_votes)):
            places[row.comparison_id, row.blind].append((row.position, row.place))
        kept = select(*(column for column in votes.c if column is not votes.c.id)).where(its_votes)
        rows = [{**row, **label} for row in connection.execute(kept).mappings()]
        connection.execute(delete(votes).where(its_votes))
        insert_votes(connection, rows, places)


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
