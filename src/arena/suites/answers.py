"""A suite's finished answers, and the votes that people have cast on them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, delete, func, select

from arena.core import Case, Contestant
from arena.store import upsert
from arena.store.cases import CASE_COLUMNS, OUTPUT_COLUMNS, case_from, output_from, read_case
from arena.store.contestants import all_contestants
from arena.store.tables import (
    calls,
    comparisons,
    entries,
    named_answers,
    placings,
    responses,
    showings,
    turns,
    votes,
)
from arena.suites.storage import SOURCE, is_answer_in, is_case_of
from arena.voting import Answer, Ballot, Entry, masker_for, open_comparison, show

PairChoice = Literal["a", "b", "tie", "all_bad"]

BALLOTS: dict[str, Ballot] = {
    "a": Ballot(((0,), (1,))),
    "b": Ballot(((1,), (0,))),
    "tie": Ballot(((0, 1),)),
    "all_bad": Ballot(()),
}
SCORES = {"a": 1.0, "b": 0.0, "tie": 0.5}


class StoredAnswer(NamedTuple):
    id: str
    turn_id: str
    contestant_id: int


class PairVote(NamedTuple):
    a: StoredAnswer
    b: StoredAnswer
    choice: str
    voter_id: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class CaseAnswer:
    case: Case
    answer: Answer


def pair_key(a_id: str, b_id: str) -> str:
    return " ".join(sorted((a_id, b_id)))


def stored_answers(
    connection: Connection, suite_id: str, *, with_earlier: bool = False
) -> dict[str, StoredAnswer]:
    """The finished answers by id. Earlier ones were replaced, or are of a case that has retired."""
    among = turns.c.thread_id == suite_id if with_earlier else is_answer_in(suite_id)
    rows = connection.execute(
        select(responses.c.id, responses.c.turn_id, responses.c.contestant_id)
        .join(turns)
        .where(among, responses.c.status == "completed")
        .order_by(turns.c.position, responses.c.seat)
    )
    return {row[0]: StoredAnswer._make(row) for row in rows}


def contestants_of(connection: Connection, answers: Iterable[StoredAnswer]) -> dict[int, Contestant]:
    known = all_contestants(connection)
    return {key: known[key] for key in dict.fromkeys(answer.contestant_id for answer in answers)}


def read_written(
    connection: Connection, ids: Collection[str], hiding: Collection[Contestant] | None
) -> dict[str, CaseAnswer]:
    """Reads answers with their cases. `hiding` holds all contestants, so a mask says nothing of a pair."""
    rows = connection.execute(
        select(responses.c.id, responses.c.turn_id, *OUTPUT_COLUMNS, *CASE_COLUMNS)
        .select_from(responses.join(turns).outerjoin(calls))
        .where(responses.c.id.in_(ids))
    ).all()
    logged = _logged_models(connection, {row.turn_id for row in rows})
    found = {}
    for row in rows:
        case = case_from(row)
        written = (message.text for message in case.conversation)
        masker = None if hiding is None else masker_for(hiding, written, logged[row.turn_id])
        answer = Answer("", "", "completed", output_from(row), None, None)
        found[row.id] = CaseAnswer(case, show(answer, masker))
    return found


def _logged_models(connection: Connection, turn_ids: Collection[str]) -> dict[str, set[str]]:
    """By case, the models behind its recorded answers."""
    query = select(responses.c.turn_id, responses.c.logged_model).where(
        responses.c.turn_id.in_(turn_ids), responses.c.logged_model.is_not(None)
    )
    found = defaultdict(set)
    for turn_id, model in connection.execute(query):
        found[turn_id].add(model)
    return found


def comparisons_of(suite_id: str) -> Select[int]:
    """Selects a suite's comparisons whose answers have not been replaced."""
    earlier = responses.alias()
    has_replaced = (
        select(entries.c.position)
        .join(earlier, earlier.c.id == entries.c.response_id)
        .where(entries.c.comparison_id == comparisons.c.id, earlier.c.replaced)
        .correlate(comparisons)
    )
    return (
        select(comparisons.c.id)
        .join(turns)
        .where(is_case_of(suite_id), comparisons.c.source == SOURCE, ~has_replaced.exists())
        .correlate(None)
    )


def is_peoples_vote(suite_id: str) -> ColumnElement[bool]:
    return votes.c.comparison_id.in_(comparisons_of(suite_id)) & ~votes.c.by_model


def peoples_votes(connection: Connection, suite_id: str, answers: dict[str, StoredAnswer]) -> list[PairVote]:
    """The votes of ended reviews on these answers, oldest first."""
    return _pair_votes(connection, is_peoples_vote(suite_id), answers)


def votes_among(
    connection: Connection, turn_ids: Collection[str], answers: dict[str, StoredAnswer]
) -> list[PairVote]:
    """As `peoples_votes`, on a few cases. Answers that were replaced count if they are given."""
    of_turns = select(comparisons.c.id).where(
        comparisons.c.turn_id.in_(turn_ids), comparisons.c.source == SOURCE
    )
    return _pair_votes(connection, votes.c.comparison_id.in_(of_turns) & ~votes.c.by_model, answers)


def _pair_votes(
    connection: Connection, which: ColumnElement[bool], answers: dict[str, StoredAnswer]
) -> list[PairVote]:
    rows = connection.execute(
        select(votes.c.id, votes.c.voter_id, votes.c.reason, entries.c.response_id, placings.c.place)
        .join(placings)
        .join(
            entries,
            (entries.c.comparison_id == votes.c.comparison_id) & (entries.c.position == placings.c.position),
        )
        .where(which)
        .order_by(votes.c.id, placings.c.position)
    )
    choices = {tuple(map(ballot.places.get, (0, 1))): choice for choice, ballot in BALLOTS.items()}
    return [
        PairVote(
            answers[a.response_id], answers[b.response_id], choices[a.place, b.place], a.voter_id, a.reason
        )
        for _, (a, b) in groupby(rows, lambda row: row.id)
        if a.response_id in answers and b.response_id in answers
    ]


def waiting_votes(connection: Connection, suite_id: str) -> dict[str, int]:
    """By voter, the choices in reviews that are still open."""
    rows = connection.execute(
        select(showings.c.voter_id, func.count())
        .where(showings.c.suite_id == suite_id, showings.c.ended_at.is_(None), showings.c.choice.in_(BALLOTS))
        .group_by(showings.c.voter_id)
    )
    return {voter_id: count for voter_id, count in rows}  # noqa: C416 - dict() takes a result for a mapping


def note_names_read(connection: Connection, reader_id: str, response_ids: Iterable[str]) -> None:
    """Notes that someone has seen these answers by name, so their later votes on them are not blind."""
    if rows := [{"response_id": response_id, "voter_id": reader_id} for response_id in response_ids]:
        connection.execute(upsert(connection, named_answers).on_conflict_do_nothing(), rows)
        # Pairs that wait in the reader's review go back, to be shown to someone else.
        named = select(named_answers.c.response_id).where(named_answers.c.voter_id == reader_id)
        is_named = showings.c.a_id.in_(named) | showings.c.b_id.in_(named)
        connection.execute(
            delete(showings).where(showings.c.voter_id == reader_id, showings.c.choice.is_(None), is_named)
        )


def open_pair(
    connection: Connection,
    key: str,
    a: StoredAnswer,
    b: StoredAnswer,
    voter_id: str | None,
    after_reveal: bool = False,
) -> int | None:
    """Opens a comparison of two answers. It gives None if one with this key is already there."""
    if connection.execute(select(comparisons.c.id).where(comparisons.c.key == key)).first():
        return None
    return open_comparison(
        connection,
        [Entry(answer.contestant_id, answer.id) for answer in (a, b)],
        source=SOURCE,
        voter_id=voter_id,
        blind=True,
        turn_id=a.turn_id,
        case=read_case(connection, a.turn_id),
        after_reveal=after_reveal,
        key=key,
    )
