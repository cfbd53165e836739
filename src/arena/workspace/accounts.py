"""Operations on the people of a team, and on what they sign in with."""

from typing import NamedTuple

from sqlalchemy import Connection

from arena import accounts
from arena.settings import OidcSettings
from arena.workspace.operations import Operations, reading, writing


class Enrolled(NamedTuple):
    sign_in_url: str
    token: str


def _enrol(
    connection: Connection,
    name: str,
    address: str,
    *,
    is_admin: bool,
    may_automate: bool,
    keeps_threads: bool,
) -> Enrolled:
    person = accounts.add_person(connection, name, is_admin, may_automate, keeps_threads)
    link = accounts.issue_link(connection, person.id, address)
    return Enrolled(link, accounts.issue_token(connection, person.id, "From arena users add"))


def _sign_in_with(
    connection: Connection, identity: accounts.OidcIdentity, settings: OidcSettings, browser: str
) -> str:
    """Gives the session's secret."""
    return accounts.start_session(connection, accounts.admit(connection, identity, settings).id, browser)


class Accounts(Operations):
    list_people = reading(accounts.list_people)
    person_named = reading(accounts.person_named)
    has_unclaimed_threads = reading(accounts.has_unclaimed_threads)
    add_person = writing(accounts.add_person)
    enrol = writing(_enrol)
    set_rights = writing(accounts.set_rights)
    remove_person = writing(accounts.remove_person)

    holder_of = reading(accounts.holder_of)
    list_tokens = reading(accounts.list_tokens)
    issue_token = writing(accounts.issue_token)
    revoke_token = writing(accounts.revoke_token)
    issue_link = writing(accounts.issue_link)
    redeem_link = writing(accounts.redeem_link)
    sign_in_with = writing(_sign_in_with)
    end_session = writing(accounts.end_session)
    list_sign_ins = reading(accounts.list_sign_ins)
    end_sign_in = writing(accounts.end_sign_in)
    sign_out_everywhere = writing(accounts.sign_out_everywhere)
    count_public_read = writing(accounts.count_public_read)
