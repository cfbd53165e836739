"""The people of a team server, what they sign in with, and the limit on strangers."""

from arena.accounts.credentials import (
    LINK_LIFE,
    SESSION_LIFE,
    Token,
    end_session,
    holder_of,
    issue_link,
    issue_token,
    list_tokens,
    redeem_link,
    revoke_token,
    start_session,
)
from arena.accounts.identities import OidcIdentity, admit
from arena.accounts.people import (
    LOCAL_PERSON,
    Person,
    add_person,
    find_person,
    has_unclaimed_threads,
    list_people,
    person_named,
    remove_person,
    set_rights,
)
from arena.accounts.public_reads import count_public_read

__all__ = [
    "LINK_LIFE",
    "LOCAL_PERSON",
    "SESSION_LIFE",
    "OidcIdentity",
    "Person",
    "Token",
    "add_person",
    "admit",
    "count_public_read",
    "end_session",
    "find_person",
    "has_unclaimed_threads",
    "holder_of",
    "issue_link",
    "issue_token",
    "list_people",
    "list_tokens",
    "person_named",
    "redeem_link",
    "remove_person",
    "revoke_token",
    "set_rights",
    "start_session",
]
