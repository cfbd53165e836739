"""Comparisons, and the one path by which a vote is stored. The database enforces the rules."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, insert, select, update
from sqlalchemy.exc import IntegrityError

from arena.core import Case
from arena.difficulty import task_kind
from arena.errors import ConflictError, InvalidInputError
from arena.store import new_id, now
from arena.store.tables import comparisons, entries, imports, named_answers, placings, turns, votes

LABELS = "ABCD"

_OPEN = insert(comparisons).returning(comparisons.c.id)

_blind = votes.alias()
# A pick that was changed after the reveal is kept, but the blind vote stands.
IS_STANDING_VOTE = votes.c.blind | ~exists().where(
    _blind.c.comparison_id == votes.c.comparison_id, _blind.c.blind
)

# A large import is stored in steps, and its votes count only once all of them are there.
IS_PUBLISHED_VOTE = votes.c.import_id.is_(None) | votes.c.import_id.not_in(
    select(imports.c.id).where(~imports.c.is_whole)
)

_PLACINGS = (
    select(votes.c.comparison_id, votes.c.blind, placings.c.position, placings.c.place)
    .join_from(votes, placings)
    .where(votes.c.comparison_id.in_(bindparam("ids")))
    .order_by(votes.c.comparison_id, votes.c.blind.desc(), placings.c.place, placings.c.position)
)
_BROKEN_RULES = {
    "voter_may_not_vote": "Only the person who was shown these answers may vote on them.",
    "fewer_than_two_finished_answers": "A vote needs at least two finished answers.",
    "answer_not_finished_in_this_comparison": "Only a finished answer can be voted for.",
}


@dataclass(frozen=True)
class Entry:
    contestant_id: int
    response_id: str | None


def open_comparison(
    connection: Connection,
    shown: Sequence[Entry],
    *,
    source: str,
    voter_id: str | None,
    blind: bool,
    turn_id: str | None = None,
    case: Case | None = None,
    after_reveal: bool = False,
    key: str | None = None,
) -> int:
    """`shown` is in label order. Of the case only a digest and its kind of task are kept."""
    values = {
        "key": key or new_id(),
        "source": source,
        "turn_id": turn_id,
        "voter_id": voter_id,
        "prompt_key": case and case.cluster_key,
        "category": case and (case.category or task_kind(case.prompt)),
        "blind": blind,
        "hidden": blind,
        "after_reveal": after_reveal,
        "created_at": now(),
    }
    comparison_id: int = connection.execute(_OPEN, values).scalar_one()
    rows = [{"comparison_id": comparison_id, "position": at, **vars(entry)} for at, entry in enumerate(shown)]
    if rows:
        connection.execute(insert(entries), rows)
    return comparison_id


def reveal(connection: Connection, comparison_id: int) -> None:
    connection.execute(update(comparisons).where(comparisons.c.id == comparison_id).values(hidden=False))


def reveal_thread(connection: Connection, thread_id: str) -> None:
    """The hidden turns of a thread share labels and history, so the names of one are the names of all."""
    its_turns = select(turns.c.id).where(turns.c.thread_id == thread_id)
    still_hidden = update(comparisons).where(comparisons.c.turn_id.in_(its_turns), comparisons.c.hidden)
    connection.execute(still_hidden.values(hidden=False))


@dataclass(frozen=True)
class Ballot:
    """Positions of entries, best first, with ties grouped. No order at all means that all were bad."""

    order: tuple[tuple[int, ...], ...]

    def __post_init__(self) -> None:
        if not all(self.order) or len(self.places) != sum(map(len, self.order)):
            raise InvalidInputError("A ranking names each answer at most once, and has no empty group.")

    @property
    def all_bad(self) -> bool:
        return not self.order

    @property
    def places(self) -> dict[int, int]:
        return {position: place for place, group in enumerate(self.order, 1) for position in group}


@dataclass(frozen=True)
class Vote:
    ballot: Ballot
    blind: bool


class Signature(NamedTuple):
    """Of a judge."""

    id: str
    name: str


def record_vote(
    connection: Connection,
    comparison_id: int,
    voter_id: str | None,
    ballot: Ballot,
    finished: Collection[int],
    *,
    unrated: Collection[int] = (),
    judge: Signature | None = None,
    reason: str | None = None,
    cast_at: datetime | None = None,
) -> None:
    """A vote on a hidden comparison is blind and stays for good. Any other replaces the last open one."""
    _reveal_if_names_are_known(connection, comparison_id, voter_id)
    blind = connection.execute(
        select(comparisons.c.hidden).where(comparisons.c.id == comparison_id)
    ).scalar_one()
    connection.execute(delete(votes).where(votes.c.comparison_id == comparison_id, ~votes.c.blind))
    values = {
        "comparison_id": comparison_id,
        "voter_id": voter_id,
        "voter_name": judge and judge.name,
        "judge_id": judge and judge.id,
        "by_model": judge is not None,
        "blind": blind,
        "all_bad": ballot.all_bad,
        "reason": reason,
        "created_at": cast_at or now(),
    }
    places = ballot.places
    try:
        vote_id = connection.execute(insert(votes).returning(votes.c.id), values).scalar_one()
        rows = [
            {"vote_id": vote_id, "position": at, "place": places.get(at), "rated": at not in unrated}
            for at in {*finished, *places}
        ]
        connection.execute(insert(placings), rows)
    except IntegrityError as error:
        reasons = (reason for rule, reason in _BROKEN_RULES.items() if rule in str(error.orig))
        raise ConflictError(next(reasons, "This vote cannot be counted."), code="VOTE_REFUSED") from error


def _reveal_if_names_are_known(connection: Connection, comparison_id: int, voter_id: str | None) -> None:
    """Reveals a thread if a backup has named any of its hidden answers to this voter."""
    is_this_turn = (comparisons.c.id == comparison_id) & (comparisons.c.source == "turn")
    its_thread = select(turns.c.thread_id).join(comparisons).where(is_this_turn)
    if thread_id := connection.execute(its_thread).scalar():
        known = (
            select(named_answers.c.response_id)
            .select_from(turns.join(comparisons).join(entries))
            .join(named_answers, named_answers.c.response_id == entries.c.response_id)
            .where(turns.c.thread_id == thread_id, comparisons.c.hidden, named_answers.c.voter_id == voter_id)
        )
        if connection.execute(known.limit(1)).first():
            reveal_thread(connection, thread_id)


def votes_on(connection: Connection, comparison_ids: Sequence[int]) -> dict[int, list[Vote]]:
    """For each comparison its votes, oldest first: the last is the current pick."""
    rows = connection.execute(_PLACINGS, {"ids": comparison_ids})
    found = defaultdict(list)
    for (comparison_id, blind), its_rows in groupby(rows, lambda row: (row.comparison_id, row.blind)):
        by_place = groupby((row for row in its_rows if row.place), lambda row: row.place)
        order = tuple(tuple(row.position for row in tied) for _, tied in by_place)
        found[comparison_id].append(Vote(Ballot(order), blind))
    return found
