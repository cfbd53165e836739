"""Words a refusal's advice for its reader, who may be in a terminal, on a page or a program."""

from typing import Literal, NamedTuple

from arena.events import ORIGIN
from arena.settings.schema import Settings

Place = Literal["terminal", "page", "program"]


class Reader(NamedTuple):
    place: Place
    is_admin: bool  # and so may be told of the server's files and variables


def reader() -> Reader:
    """Whoever made the request that is being served. With none, it is a command."""
    origin = ORIGIN.get(None)
    if origin is None:
        return Reader("terminal", is_admin=True)
    viewer = origin.scope.get("state", {}).get("viewer")
    is_browser = origin.header("sec-fetch-site") or origin.header("origin")
    is_page = is_browser and not origin.scope["path"].startswith("/v1/")
    return Reader("page" if is_page else "program", is_admin=bool(viewer and viewer.is_admin))


def by_place(*, terminal: str = "", page: str = "", program: str = "") -> str:
    """A remedy that cannot be had in some place is left empty there."""
    return {"terminal": terminal, "page": page, "program": program}[reader().place]


def change_setting(settings: Settings, verb: str, key: str) -> str:
    """A remedy such as "raise budget.daily_usd in FILE". It names the variable, if one overrides the file."""
    place, is_admin = reader()
    if not is_admin:
        return f"ask an admin to {verb} {key}"
    variable = f"ARENA_{key.replace('.', '_')}".upper()
    if variable in settings.variables:
        where = f"{variable} in {settings.variables[variable]}"
    elif settings.file:
        where = f"{key} in {settings.file.absolute()}"
    else:
        where = f"{key} in a new file {settings.home / 'config.toml'}"
    return f"{verb} {where}" if place == "terminal" else f"{verb} {where} and restart Arena"


def advise(*remedies: str) -> str:
    """One sentence that offers each remedy that is not empty."""
    *first, last = filter(None, remedies)
    sentence = f"{', '.join(first)}, or {last}" if first else last
    return f"{sentence[0].upper()}{sentence[1:]}."
