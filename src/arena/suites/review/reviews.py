"""A voter's blind queue.

A choice is stored at once, but becomes a vote only when the review ends. Until then no board, verdict,
router or export can move with it, so none can tell who was on which side.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, delete, exists, func, select, update

from arena.core import Contestant, name_all
from arena.errors import ConflictError, InvalidInputError, NotFoundError
from arena.store import lock, new_id, now, upsert
from arena.store.cases import delete_unused_attachments
from arena.store.tables import named_answers, showings, threads, turns
from arena.suites.answers import (
    BALLOTS,
    CaseAnswer,
    PairChoice,
    contestants_of,
    open_pair,
    pair_key,
    read_written,
    stored_answers,
    waiting_votes,
)
from arena.suites.hidden_calls import reveal_calls
from arena.suites.review.pair_sampler import AnswerPair
from arena.suites.review.review_queue import DRAWN_AHEAD, NextPairs
from arena.suites.sheet import Sheet
from arena.suites.storage import Suite
from arena.tabular import storable
from arena.voting import record_vote, reveal

MAX_REASON_CHARACTERS = 1000

ABANDONED_AFTER = timedelta(hours=12)
_EXCERPT_CHARACTERS = 200

_random = random.SystemRandom()


@dataclass(frozen=True)
class ReviewItem:
    """All that a voter learns of a comparison. Its id is this voter's alone, and stands nowhere else."""

    id: str
    a: CaseAnswer
    b: CaseAnswer
    reason: str  # as it was typed before an undo


@dataclass(frozen=True)
class Review:
    order: list[str]  # the ids of the items that wait, the next one first
    items: list[ReviewItem]  # those of them that the voter does not have yet
    votes: int
    can_undo: bool
    left: int
    verdict_is_in: bool
    outlook: str  # what votes can show, or why none are needed. It never moves during a review


def in_review(suite_id: str, voter_id: str) -> ColumnElement[bool]:
    return (
        (showings.c.suite_id == suite_id) & (showings.c.voter_id == voter_id) & showings.c.ended_at.is_(None)
    )


def lock_review(connection: Connection, suite_id: str, voter_id: str) -> None:
    lock(connection, f"sitting {suite_id} {voter_id}")


def add_to_queue(connection: Connection, suite_id: str, voter_id: str, pairs: Sequence[AnswerPair]) -> None:
    """Queues the pairs, with their sides drawn at random. Another tab may have filled the queue first."""
    lock_review(connection, suite_id, voter_id)
    own = select(func.max(showings.c.position), func.count().filter(showings.c.choice.is_(None)))
    last, waiting = connection.execute(
        own.where(showings.c.suite_id == suite_id, showings.c.voter_id == voter_id)
    ).one()
    for position, pair in enumerate(pairs[: max(DRAWN_AHEAD - waiting, 0)], (last or 0) + 1):
        a, b = _random.sample(pair, 2)
        values = {"id": new_id(), "suite_id": suite_id, "voter_id": voter_id, "position": position}
        sides = {"a_id": a.id, "b_id": b.id, "pair": pair_key(a.id, b.id), "after_reveal": False}
        connection.execute(upsert(connection, showings).on_conflict_do_nothing(), values | sides)


def read_review(
    connection: Connection, sheet: Sheet, voter_id: str, upcoming: NextPairs, held: Sequence[str]
) -> Review:
    rows = connection.execute(
        select(showings).where(in_review(sheet.suite_id, voter_id)).order_by(showings.c.position)
    ).all()
    waiting = [row for row in rows if row.choice is None]
    fresh = [row for row in waiting if row.id not in held or row.reason]
    written = read_written(
        connection, [key for row in fresh for key in (row.a_id, row.b_id)], sheet.contestants
    )
    return Review(
        [row.id for row in waiting],
        [ReviewItem(row.id, written[row.a_id], written[row.b_id], row.reason or "") for row in fresh],
        sum(row.choice in BALLOTS for row in rows),
        any(row.choice for row in rows),
        upcoming.left - len(upcoming.pairs) + len(waiting),
        upcoming.verdict_is_in,
        upcoming.outlook,
    )


def choose(
    connection: Connection,
    suite: Suite,
    voter_id: str,
    item_id: str,
    choice: PairChoice | Literal["skip"],
    reason: str = "",
) -> None:
    """Stores a choice. The same one again changes nothing, so a request may be repeated."""
    if len(reason) > MAX_REASON_CHARACTERS:
        raise InvalidInputError(f"A reason holds at most {MAX_REASON_CHARACTERS:,} characters.")
    lock_review(connection, suite.id, voter_id)
    row = connection.execute(
        select(showings).where(in_review(suite.id, voter_id), showings.c.id == item_id)
    ).first()
    if row is None:
        raise NotFoundError("This comparison is not in your review, which may have ended elsewhere.")
    if row.choice == choice:
        return
    if row.choice is not None:
        raise ConflictError("You have already voted on this comparison.", code="VOTE_REFUSED")
    values = {"choice": choice, "reason": storable(reason).strip() or None, "chosen_at": now()}
    chosen = update(showings).where(showings.c.id == item_id)
    connection.execute(chosen.values(**values, **_names_seen(connection, row)))


def undo(connection: Connection, suite: Suite, voter_id: str) -> None:
    """Takes back the last vote or skip, whose comparison is then the next again, with its reason."""
    lock_review(connection, suite.id, voter_id)
    chosen = select(showings.c.id).where(in_review(suite.id, voter_id), showings.c.choice.is_not(None))
    last = connection.execute(chosen.order_by(showings.c.position.desc()).limit(1)).scalar()
    if last is None:
        raise ConflictError("There is nothing to undo in this review.")
    connection.execute(update(showings).where(showings.c.id == last).values(choice=None, chosen_at=None))


def _names_seen(connection: Connection, row: Row[*tuple[Any, ...]]) -> dict[str, bool]:
    """Whether this voter has read either answer beside its name, or learnt it when a review ended."""
    ids = (row.a_id, row.b_id)
    named = exists().where(named_answers.c.response_id.in_(ids), named_answers.c.voter_id == row.voter_id)
    revealed = exists().where(
        showings.c.a_id.in_(ids) | showings.c.b_id.in_(ids),
        showings.c.voter_id == row.voter_id,
        showings.c.ended_at.is_not(None),
        showings.c.choice.in_(BALLOTS),
    )
    was_read, was_revealed = connection.execute(select(named, revealed)).one()
    return {"names_read": was_read, "after_reveal": was_read or was_revealed}


@dataclass(frozen=True)
class Revealed:
    prompt: str
    a: str
    b: str
    choice: str
    reason: str | None


def end_review(
    connection: Connection, suite_id: str, voter_id: str, named: Mapping[int, Contestant] | None = None
) -> list[Revealed]:
    """Makes the choices votes, and names their sides. Skipped pairs stay nameless; unseen ones go back."""
    lock_review(connection, suite_id, voter_id)
    present = in_review(suite_id, voter_id)
    rows = connection.execute(
        select(showings).where(present, showings.c.choice.in_(BALLOTS)).order_by(showings.c.position)
    ).all()
    answers = stored_answers(connection, suite_id, with_earlier=True)
    names = name_all(contestants_of(connection, answers.values())) | dict(named or {})
    revealed = []
    for row in rows:
        a, b = answers[row.a_id], answers[row.b_id]
        if comparison_id := open_pair(connection, row.id, a, b, voter_id, row.after_reveal):
            ballot = BALLOTS[row.choice]
            record_vote(
                connection, comparison_id, voter_id, ballot, (0, 1), reason=row.reason, cast_at=row.chosen_at
            )
            reveal(connection, comparison_id)
        excerpt = select(func.substr(turns.c.prompt, 1, _EXCERPT_CHARACTERS)).where(turns.c.id == a.turn_id)
        sides = (names[answer.contestant_id].label for answer in (a, b))
        revealed.append(
            Revealed(
                connection.execute(excerpt).scalar_one(), next(sides), next(sides), row.choice, row.reason
            )
        )
    connection.execute(delete(showings).where(present, showings.c.choice.is_(None)))
    connection.execute(update(showings).where(present).values(ended_at=now()))
    if rows:
        reveal_calls(connection, suite_id)
    return revealed


def abandoned_reviews(connection: Connection) -> list[tuple[str, str]]:
    """The suite and the voter of each review that is to be ended, since its voter has not come back."""
    idle = (
        select(showings.c.suite_id, showings.c.voter_id)
        .where(showings.c.ended_at.is_(None))
        .group_by(showings.c.suite_id, showings.c.voter_id)
        .having(func.max(showings.c.chosen_at) < now() - ABANDONED_AFTER)
        .order_by(showings.c.suite_id, showings.c.voter_id)
    )
    return [(suite_id, voter_id) for suite_id, voter_id in connection.execute(idle)]


def delete_suite(connection: Connection, suite_id: str) -> None:
    """Deletes a suite's text. Its votes, those of open reviews too, and the ledger stay."""
    for voter_id in sorted(waiting_votes(connection, suite_id)):
        end_review(connection, suite_id, voter_id)
    reveal_calls(connection, suite_id)
    connection.execute(delete(threads).where(threads.c.id == suite_id))
    delete_unused_attachments(connection)
