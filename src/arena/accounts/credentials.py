"""Sign-in links, sessions and API tokens. Each is a random secret, of which only the hash is stored."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from arena.accounts.people import Person, find_person, member_where
from arena.errors import ConflictError, NotFoundError
from arena.store import new_id, now
from arena.store.tables import credentials, users

CredentialKind = Literal["link", "session", "token"]
LINK_LIFE = timedelta(days=3)
SESSION_LIFE = timedelta(days=30)
MAX_TOKENS = 100


@dataclass(frozen=True)
class Token:
    id: str
    label: str
    created_at: datetime


def holder_of(connection: Connection, kind: CredentialKind, secret: str) -> Person | None:
    holder = select(credentials.c.user_id).where(_is_valid(kind, secret))
    return member_where(connection, users.c.id == holder.scalar_subquery())


def issue_link(connection: Connection, user_id: str, server_address: str) -> str:
    """A one-time sign-in link. An earlier link of theirs stops working."""
    find_person(connection, user_id)
    connection.execute(delete(credentials).where(_all_of(user_id, "link")))
    return f"{server_address}/sign-in/link/{_issue(connection, user_id, 'link', LINK_LIFE)}"


def redeem_link(connection: Connection, secret: str) -> str | None:
    """The secret of a new session. It is one delete, so of any number of racers one wins."""
    used = delete(credentials).where(_is_valid("link", secret)).returning(credentials.c.user_id)
    user_id = connection.execute(used).scalar()
    return start_session(connection, user_id) if user_id else None


def start_session(connection: Connection, user_id: str) -> str:
    connection.execute(delete(credentials).where(credentials.c.expires_at < now()))
    return _issue(connection, user_id, "session", SESSION_LIFE)


def end_session(connection: Connection, secret: str) -> None:
    connection.execute(delete(credentials).where(_is_valid("session", secret)))


def issue_token(connection: Connection, user_id: str, label: str) -> str:
    if len(list_tokens(connection, user_id)) >= MAX_TOKENS:
        raise ConflictError(f"A person holds at most {MAX_TOKENS} tokens. Revoke one first.")
    return _issue(connection, user_id, "token", None, label)


def list_tokens(connection: Connection, user_id: str) -> list[Token]:
    query = select(credentials.c.id, credentials.c.label, credentials.c.created_at)
    rows = connection.execute(query.where(_all_of(user_id, "token")).order_by(credentials.c.created_at))
    return [Token(*row) for row in rows]


def revoke_token(connection: Connection, user_id: str, token_id: str) -> None:
    revoked = delete(credentials).where(_all_of(user_id, "token"), credentials.c.id == token_id)
    if not connection.execute(revoked).rowcount:
        raise NotFoundError("That token does not exist, or it has been revoked.")


def _issue(
    connection: Connection, user_id: str, kind: CredentialKind, life: timedelta | None, label: str = ""
) -> str:
    # The prefix lets a scanner for leaked secrets know a token.
    secret = ("arena_" if kind == "token" else "") + secrets.token_hex(24)
    values = {"hash": _hash(secret), "id": new_id(), "user_id": user_id, "kind": kind, "label": label}
    connection.execute(
        insert(credentials).values(created_at=now(), expires_at=life and now() + life, **values)
    )
    return secret


def _hash(secret: str) -> str:
    """192 random bits cannot be guessed, so they need no salt and no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _is_valid(kind: CredentialKind, secret: str) -> ColumnElement[bool]:
    is_current = credentials.c.expires_at.is_(None) | (credentials.c.expires_at > now())
    return (credentials.c.hash == _hash(secret)) & (credentials.c.kind == kind) & is_current


def _all_of(user_id: str, kind: CredentialKind) -> ColumnElement[bool]:
    return (credentials.c.user_id == user_id) & (credentials.c.kind == kind)
