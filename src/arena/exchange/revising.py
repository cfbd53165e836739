"""Changes what an earlier import stored. Votes and finished answers are final, so they are written anew."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, select, update

from arena.exchange.batches import batches
from arena.exchange.inserting import insert_rows, insert_votes
from arena.store.tables import calls, entries, placings, responses, votes

_MOVE_ENTRY = update(entries).where(
    entries.c.comparison_id == bindparam("comparison"), entries.c.position == bindparam("at")
)
_MOVE_CALL = update(calls).where(calls.c.id == bindparam("call"), calls.c.day.is_(None))


def change_contestants(connection: Connection, wanted: Mapping[int, Sequence[int]]) -> None:
    """`wanted` gives each comparison its contestants, by position."""
    for ids in batches(wanted):
        moves = [
            {"comparison": number, "at": at, "contestant_id": contestant}
            for number in ids
            for at, contestant in enumerate(wanted[number])
        ]
        connection.execute(_MOVE_ENTRY, moves)
        _make_responses_follow(connection, ids)


def _make_responses_follow(connection: Connection, comparison_ids: Sequence[int]) -> None:
    answered = entries.c.comparison_id.in_(comparison_ids) & entries.c.response_id.is_not(None)
    shown = [dict(row) for row in connection.execute(select(entries).where(answered)).mappings()]
    if not shown:
        return
    contestants = {entry["response_id"]: entry["contestant_id"] for entry in shown}
    its_responses = responses.c.id.in_(contestants)
    answers = [
        {**row, "contestant_id": contestants[row["id"]]}
        for row in connection.execute(select(responses).where(its_responses)).mappings()
    ]
    connection.execute(delete(entries).where(answered))
    connection.execute(delete(responses).where(its_responses))
    insert_rows(connection, responses, answers)
    insert_rows(connection, entries, shown)
    moves = [{"call": answer["call_id"], "contestant_id": answer["contestant_id"]} for answer in answers]
    connection.execute(_MOVE_CALL, moves)


def label_as_models(connection: Connection, comparison_ids: Sequence[int]) -> None:
    for ids in batches(comparison_ids):
        its_votes = votes.c.comparison_id.in_(ids)
        places = defaultdict(list)
        for row in connection.execute(select(votes, placings).join_from(votes, placings).where(its_votes)):
            places[row.comparison_id, row.blind].append((row.position, row.place))
        kept = select(*(column for column in votes.c if column is not votes.c.id)).where(its_votes)
        rows = [{**row, "by_model": True} for row in connection.execute(kept).mappings()]
        connection.execute(delete(votes).where(its_votes))
        insert_votes(connection, rows, places)
