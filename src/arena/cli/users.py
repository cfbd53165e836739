"""`arena users`, and what it must agree on with `serve --team`, so that both find the same database."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from arena.cli.options import AsJson
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import printable, tell
from arena.errors import ConflictError, InvalidInputError

if TYPE_CHECKING:
    from arena.accounts import Person
    from arena.settings import Settings
    from arena.workspace import Workspace
    from arena.workspace.accounts import Accounts

Returned = TypeVar("Returned")
PersonName = Annotated[
    str, typer.Argument(metavar="NAME", help="A name or, for OpenID sign-in, an email address.")
]

app = typer.Typer(help="Add, list and remove the people of a team server.", no_args_is_help=True)

_ADDRESS_FILE = "last-address"
_DEFAULT_ADDRESS = "http://127.0.0.1:8765"


@app.command()
def add(
    context: typer.Context,
    name: PersonName,
    admin: Annotated[bool, typer.Option("--admin", help="May invite, import and lift the ceiling.")] = False,
    automate: Annotated[bool, typer.Option("--automate", help="May use suites and /v1.")] = False,
    keep_threads: Annotated[
        bool,
        typer.Option(
            "--keep-threads", help="Give them alone all that is made without --team or by a command."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add a person, and print their one-time sign-in link and an API token.

    Example: arena users add ann --admin
    """
    settings = settings_of(context, team=True)

    async def work(accounts: "Accounts") -> tuple[str, str, bool]:
        link, token = await accounts.enrol(
            name, server_address(settings), is_admin=admin, may_automate=automate, keeps_threads=keep_threads
        )
        return link, token, await accounts.has_unclaimed_threads()

    try:
        link, token, unclaimed = _with_accounts(settings, work)
    except ConflictError as error:
        advice = (
            " `arena users link NAME` gives them a new sign-in link." if error.code == "NAME_TAKEN" else ""
        )
        raise InvalidInputError(error.message + advice) from None
    if unclaimed:
        tell("Threads made without --team are nobody's yet. `users add NAME --keep-threads` takes them.")
    if as_json:
        print(json.dumps({"token": token, "sign_in_url": link}))
    else:
        print(
            f"Sign-in link (works once, within three days):\n  {link}\nAPI token (shown only now):\n  {token}"
        )


@app.command()
def link(context: typer.Context, name: PersonName, as_json: AsJson = False) -> None:
    """Print a new one-time sign-in link for someone in the team.

    Example: arena users link ann
    """

    settings = settings_of(context, team=True)

    async def work(accounts: "Accounts") -> str:
        return await accounts.issue_link((await accounts.person_named(name)).id, server_address(settings))

    url = _with_accounts(settings, work)
    print(json.dumps({"sign_in_url": url}) if as_json else url)


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """List the people in the team.

    Example: arena users list --json
    """

    people = _with_accounts(settings_of(context, team=True), lambda accounts: accounts.list_people())
    if as_json:
        keys = ("id", "name", "is_admin", "may_automate")
        print(json.dumps({"users": [{key: getattr(person, key) for key in keys} for person in people]}))
    elif people:
        print(printable("\n".join(map(_describe, people))))
    else:
        tell("Nobody is in the team yet. Start with `arena users add NAME --admin`.")


@app.command()
def remove(context: typer.Context, name: PersonName, as_json: AsJson = False) -> None:
    """End a person's sessions, tokens and shared links. Their votes and spend stay.

    Example: arena users remove ann
    """

    async def work(accounts: "Accounts") -> str:
        person = await accounts.person_named(name)
        await accounts.remove_person(person.id)
        return person.name

    removed = _with_accounts(settings_of(context, team=True), work)
    print(json.dumps({"removed": removed}) if as_json else printable(f"Removed {removed}."))


def _with_accounts(settings: "Settings", work: Callable[["Accounts"], Awaitable[Returned]]) -> Returned:
    name_database(settings)
    return in_workspace(settings, lambda workspace: work(workspace.accounts))


def _describe(person: "Person") -> str:
    rights = " (admin)" if person.is_admin else " (suites and /v1)" if person.may_automate else ""
    return person.name + rights


async def introduce_team(workspace: "Workspace", address: str) -> None:
    """Tells the operator what the server will use, and what is left to do."""
    from arena.integrations import check_services

    settings = workspace.settings
    name_database(settings)
    _remember_address(settings, address)
    for note in check_services(settings):
        tell(note)
    if not any(person.is_admin for person in await workspace.accounts.list_people()):
        keep = " --keep-threads" if await workspace.accounts.has_unclaimed_threads() else ""
        tell(f"There is no admin yet. Get a sign-in link with: arena users add NAME --admin{keep}")
    if settings.team.public_url is None:
        tell("For use from other machines, put a TLS proxy in front and set team.public_url to its address.")


def name_database(settings: "Settings") -> None:
    from arena.store import database_url

    url = database_url(settings)
    # A password may stand in the query too.
    place = url.set(drivername="postgresql", query={}) if url.get_backend_name() != "sqlite" else url.database
    tell(f"Database: {place}")


def _remember_address(settings: "Settings", address: str) -> None:
    """So that sign-in links have the right port where no public address is set."""
    with suppress(OSError):  # with PostgreSQL, the home may be read-only
        settings.home.mkdir(parents=True, exist_ok=True)
        (settings.home / _ADDRESS_FILE).write_text(address.replace("//0.0.0.0:", "//127.0.0.1:"))


def server_address(settings: "Settings") -> str:
    remembered = settings.home / _ADDRESS_FILE
    return settings.team.public_url or (remembered.read_text() if remembered.exists() else _DEFAULT_ADDRESS)
