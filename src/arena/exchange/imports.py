"""The record of imports. While one is not whole its votes count nowhere, so it can come and go in steps."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, Select, delete, exists, func, select, update

from arena.errors import ConflictError, NotFoundError
from arena.exchange.incoming import BATCH_SIZE, count_of
from arena.exchange.inserting import relabel
from arena.settings.advice import by_place
from arena.store import now, upsert
from arena.store.tables import calls, changes, comparisons, imports, threads, turns, votes

UNFINISHED = select(imports.c.id).where(~imports.c.is_whole)


@dataclass(frozen=True)
class PastImport:
    id: str
    name: str
    imported_at: datetime
    votes: int  # that it added
    model_labelled: int  # of those
    relabelled: int  # earlier votes that it marked as model-labelled

    @property
    def in_words(self) -> str:
        parts = [count_of(self.votes, "vote")] if self.votes or not self.relabelled else []
        if self.model_labelled:
            parts.append(
                f"{'all' if self.model_labelled == self.votes else f'{self.model_labelled:,}'} model-labelled"
            )
        if self.relabelled:
            parts.append(f"marked {count_of(self.relabelled, 'earlier vote')} as model-labelled")
        return ", ".join(parts)

    @property
    def removal(self) -> str:
        """What undoing it has done."""
        restored = (
            f" It had marked {count_of(self.relabelled, 'vote')} as model-labelled, and that is undone."
        )
        return f"Removed {self.name}, with {count_of(self.votes, 'vote')}." + restored * bool(self.relabelled)


def new_import_id() -> str:
    """Short, since people type it."""
    return secrets.token_hex(4)


def begin_import(connection: Connection, import_id: str, name: str) -> None:
    row = {"id": import_id, "name": name, "is_whole": False, "created_at": now()}
    connection.execute(upsert(connection, imports).on_conflict_do_nothing(), row)


def publish_import(connection: Connection, import_id: str) -> None:
    connection.execute(update(imports).where(imports.c.id == import_id).values(is_whole=True))
    connection.execute(update(changes).values(votes_added=changes.c.votes_added + 1))


def list_imports(connection: Connection) -> list[PastImport]:
    """Newest first. One of which nothing is left is left out."""
    counts = select(votes.c.import_id, func.count(), func.count().filter(votes.c.by_model))
    added = {row[0]: row[1:] for row in connection.execute(counts.group_by(votes.c.import_id))}
    marks = select(votes.c.relabelled_by, func.count()).group_by(votes.c.relabelled_by)
    relabelled = {row[0]: row[1] for row in connection.execute(marks)}
    has_rows = exists().where(comparisons.c.import_id == imports.c.id).label("has_rows")
    whole = select(imports, has_rows).where(imports.c.is_whole).order_by(imports.c.created_at.desc())
    found = []
    for row in connection.execute(whole):
        if row.has_rows or row.id in relabelled:
            count, by_model = added.get(row.id, (0, 0))
            found.append(
                PastImport(row.id, row.name, row.created_at, count, by_model, relabelled.get(row.id, 0))
            )
    return found


def withdraw_import(connection: Connection, import_id: str) -> PastImport:
    """Takes its votes out of every count, and deletes its threads. `sweep_some` deletes the rest."""
    past = next((past for past in list_imports(connection) if past.id == import_id), None)
    if past is None:
        advice = by_place(
            terminal="`arena imports list` shows those there are.",
            page="It may have been undone already.",
            program="GET /api/imports lists those there are.",
        )
        raise NotFoundError(f'There is no import with the id "{import_id[:40]}". {advice}')
    its_own = comparisons.c.import_id == import_id
    its_threads = select(turns.c.thread_id).join_from(comparisons, turns).where(its_own)
    _refuse_if_continued(connection, its_threads)
    its_calls = calls.c.comparison_id.in_(select(comparisons.c.id).where(its_own)) & calls.c.day.is_(None)
    connection.execute(delete(threads).where(threads.c.id.in_(its_threads)))
    connection.execute(delete(calls).where(its_calls))
    marked = select(votes.c.comparison_id).where(votes.c.relabelled_by == import_id)
    relabel(connection, connection.execute(marked).scalars().all(), by_import=None)
    connection.execute(update(imports).where(imports.c.id == import_id).values(is_whole=False))
    connection.execute(update(changes).values(votes_altered=changes.c.votes_altered + 1))
    return past


def _refuse_if_continued(connection: Connection, its_threads: Select[str]) -> None:
    continued = select(threads.c.title).join(turns).where(threads.c.id.in_(its_threads), turns.c.position > 1)
    if title := connection.execute(continued.limit(1)).scalar():
        raise ConflictError(
            f'The thread "{title}" came with this import and was continued here. Delete it first, since '
            "its later turns would be lost too."
        )


def sweep_some(connection: Connection) -> None:
    """Deletes a batch of what failed or removed imports left, and their records with the last batch."""
    left = select(comparisons.c.id).where(comparisons.c.import_id.in_(UNFINISHED)).limit(BATCH_SIZE)
    if connection.execute(delete(comparisons).where(comparisons.c.id.in_(left))).rowcount < BATCH_SIZE:
        connection.execute(delete(imports).where(~imports.c.is_whole))
