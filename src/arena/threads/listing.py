"""A person's threads: list, search, rename, delete."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, exists, select, update

from arena.store import lock
from arena.store.cases import delete_unused_attachments
from arena.store.tables import calls, comparisons, responses, threads, turns, votes
from arena.threads.records import IS_SUITE, load_thread

_TITLE_LENGTH = 80


@dataclass(frozen=True)
class ThreadSummary:
    id: str
    title: str
    updated_at: datetime


def title_from(prompt: str) -> str:
    title = prompt.strip()
    return title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1].rstrip() + "…"


def list_threads(
    connection: Connection, user_id: str, search: str, limit: int, offset: int
) -> list[ThreadSummary]:
    """Newest first. Every word of `search` must stand in the title, a prompt or an answer."""
    query = select(threads.c.id, threads.c.title, threads.c.updated_at)
    query = query.where(threads.c.owner_id == user_id, ~IS_SUITE)
    for word in search.split():
        its_turn = turns.c.thread_id == threads.c.id
        # A hit in a hidden answer would tell what the mask covers.
        in_answer = exists().where(
            its_turn,
            comparisons.c.turn_id == turns.c.id,
            ~comparisons.c.hidden,
            responses.c.turn_id == turns.c.id,
            responses.c.content.icontains(word, autoescape=True),
        )
        in_prompt = exists().where(its_turn, turns.c.prompt.icontains(word, autoescape=True))
        query = query.where(threads.c.title.icontains(word, autoescape=True) | in_prompt | in_answer)
    rows = connection.execute(query.order_by(threads.c.updated_at.desc()).limit(limit).offset(offset))
    return [ThreadSummary(*row) for row in rows]


def rename_thread(connection: Connection, user_id: str, thread_id: str, title: str) -> ThreadSummary:
    thread = load_thread(connection, thread_id, user_id)
    connection.execute(update(threads).where(threads.c.id == thread_id).values(title=title))
    return ThreadSummary(thread_id, title, thread.updated_at)


def share_thread(connection: Connection, user_id: str, thread_id: str, shared: bool) -> ThreadSummary:
    thread = load_thread(connection, thread_id, user_id)
    connection.execute(update(threads).where(threads.c.id == thread_id).values(shared=shared))
    return ThreadSummary(thread_id, thread.title, thread.updated_at)


def delete_thread(connection: Connection, user_id: str, thread_id: str) -> None:
    """Votes and the ledger hold no text, and stay. Running responses stop at the next heartbeat."""
    lock(connection, f"thread {thread_id}")
    its_comparisons = [turn.comparison_id for turn in load_thread(connection, thread_id, user_id).turns]
    connection.execute(
        delete(calls).where(calls.c.comparison_id.in_(its_comparisons), calls.c.state == "held")
    )
    has_vote = exists().where(votes.c.comparison_id == comparisons.c.id)
    has_calls = exists().where(calls.c.comparison_id == comparisons.c.id)
    unvoted = comparisons.c.id.in_(its_comparisons) & ~has_vote
    connection.execute(delete(comparisons).where(unvoted, ~has_calls))
    # The leaderboard finds failures, speeds and costs by their comparison. No vote can come any more.
    connection.execute(update(comparisons).where(unvoted).values(hidden=False, prompt_key=None))
    connection.execute(delete(threads).where(threads.c.id == thread_id))
    delete_unused_attachments(connection)
