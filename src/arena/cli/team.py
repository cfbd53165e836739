"""What `serve --team` and the commands that look after a team must agree on."""

from contextlib import suppress
from typing import TYPE_CHECKING

from arena.cli.terminal import tell

if TYPE_CHECKING:
    from arena.settings import Settings
    from arena.workspace import Workspace

_ADDRESS_FILE = "last-address"
_DEFAULT_ADDRESS = "http://127.0.0.1:8765"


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
