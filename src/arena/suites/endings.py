"""Ends reviews: their choices become votes, and the voter learns the names."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, delete, func, select, update

from arena.core import name_all
from arena.store import now
from arena.store.cases import delete_unused_attachments
from arena.store.tables import showings, threads, turns
from arena.suites.answers import BALLOTS, contestants_of, open_pair, stored_answers
from arena.suites.hidden_calls import reveal_calls
from arena.suites.reviews import in_review, lock_review, waiting_votes
from arena.voting import record_vote, reveal

ABANDONED_AFTER = timedelta(hours=12)
_EXCERPT_CHARACTERS = 200


@dataclass(frozen=True)
class Revealed:
    prompt: str
    a: str
    b: str
    choice: str
    reason: str | None


def end_review(connection: Connection, suite_id: str, voter_id: str) -> list[Revealed]:
    """Skipped comparisons stay nameless. Those that were only drawn go back, to be shuffled again."""
    lock_review(connection, suite_id, voter_id)
    present = in_review(suite_id, voter_id)
    rows = connection.execute(
        select(showings).where(present, showings.c.choice.in_(BALLOTS)).order_by(showings.c.position)
    ).all()
    answers = stored_answers(connection, suite_id)
    names = name_all(contestants_of(connection, answers.values()))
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


def end_abandoned_reviews(connection: Connection) -> None:
    """So that votes count even if their voter never comes back."""
    idle = (
        select(showings.c.suite_id, showings.c.voter_id)
        .where(showings.c.ended_at.is_(None))
        .group_by(showings.c.suite_id, showings.c.voter_id)
        .having(func.max(showings.c.chosen_at) < now() - ABANDONED_AFTER)
        .order_by(showings.c.suite_id, showings.c.voter_id)
    )
    for suite_id, voter_id in connection.execute(idle).all():
        end_review(connection, suite_id, voter_id)


def delete_suite(connection: Connection, suite_id: str) -> None:
    """The text goes. Votes, those of open reviews too, and the ledger stay."""
    for voter_id in sorted(waiting_votes(connection, suite_id)):
        end_review(connection, suite_id, voter_id)
    reveal_calls(connection, suite_id)
    connection.execute(delete(threads).where(threads.c.id == suite_id))
    delete_unused_attachments(connection)
