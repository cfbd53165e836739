"""Which member someone is, once an OpenID provider has vouched for them."""

from dataclasses import dataclass

from sqlalchemy import Connection, select, update

from arena.accounts.people import Person, add_person, handle_of, member_where
from arena.errors import ForbiddenError
from arena.settings import OidcSettings
from arena.store import lock
from arena.store.tables import users


@dataclass(frozen=True)
class OidcIdentity:
    key: str  # issuer and subject, which unlike an address never pass to someone else
    email: str | None  # only if the provider has verified it


def admit(connection: Connection, identity: OidcIdentity, settings: OidcSettings) -> Person:
    """A member who has signed in before, else one invited by this address, else a newcomer who is allowed."""
    lock(connection, "people")
    if known := member_where(connection, users.c.identity == identity.key):
        return known
    if identity.email is None:
        raise ForbiddenError(
            "Your sign-in provider gave no verified email address. Verify yours there first."
        )
    email = handle_of(identity.email)
    person = member_where(connection, (users.c.handle == email) & users.c.identity.is_(None))
    if person is None:
        if not _is_allowed(email, settings) or _is_spoken_for(connection, identity.key, email):
            raise ForbiddenError(f"{email} may not sign in here. Ask an admin for an invitation.")
        person = add_person(connection, email)
    # Someone who was removed and then invited again starts afresh.
    connection.execute(update(users).where(users.c.identity == identity.key).values(identity=None))
    connection.execute(update(users).where(users.c.id == person.id).values(identity=identity.key))
    return person


def _is_allowed(email: str, settings: OidcSettings) -> bool:
    allowed = {allowed_email.casefold().removeprefix("@") for allowed_email in settings.allowed_emails}
    return settings.open_sign_up or email in allowed or email.rpartition("@")[2] in allowed


def _is_spoken_for(connection: Connection, key: str, email: str) -> bool:
    """By someone who was removed, or by a member whom the provider knows as someone else."""
    rows = connection.execute(select(users.c.identity, users.c.name))
    return any(row.identity == key or handle_of(row.name) == email for row in rows)
