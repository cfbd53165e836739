"""Stored images and PDFs, for those who may see a turn or a suite that holds them."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from arena.accounts import Person
from arena.errors import NotFoundError
from arena.store.tables import attachments, threads, turn_attachments, turns
from arena.suites import suites_to_review
from arena.threads import IS_SUITE
from arena.workspace.operations import Operations, reading


class StoredFile(NamedTuple):
    media_type: str
    data: bytes


def _read_file(connection: Connection, viewer: Person | None, digest: str) -> StoredFile:
    """Someone else's is reported exactly like one that does not exist."""
    holds_it = threads.c.id.in_(
        select(turns.c.thread_id).join(turn_attachments).where(turn_attachments.c.hash == digest)
    )
    is_readable = threads.c.shared | (threads.c.owner_id == viewer.id) if viewer else threads.c.shared
    in_a_thread = connection.execute(select(threads.c.id).where(holds_it, is_readable, ~IS_SUITE)).first()
    if not (in_a_thread or (viewer and suites_to_review(connection, viewer, holds_it))):
        raise NotFoundError("That does not exist, or it has been deleted.")
    stored = select(attachments.c.media_type, attachments.c.data).where(attachments.c.hash == digest)
    return StoredFile(*connection.execute(stored).one())


class Attachments(Operations):
    read = reading(_read_file)
