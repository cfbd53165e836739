"""What a route can ask for, the session cookie, and rendering a page."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from arena.accounts import SESSION_LIFE, Person
from arena.errors import SignInError
from arena.events import ORIGIN
from arena.integrations import replay_of
from arena.pages import templates
from arena.settings import Settings
from arena.workspace import Workspace


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


async def _viewer(request: Request) -> Person:
    viewer: Person | None = request.state.viewer
    if viewer is None:
        raise SignInError
    return viewer


async def _user_id(request: Request) -> str:
    return (await _viewer(request)).id


async def _reader_id(request: Request) -> str | None:
    return request.state.viewer.id if request.state.viewer else None


CurrentWorkspace = Annotated[Workspace, Depends(_workspace)]
Viewer = Annotated[Person, Depends(_viewer)]
UserId = Annotated[str, Depends(_user_id)]
ReaderId = Annotated[str | None, Depends(_reader_id)]  # for public routes: None is a stranger


def session_secret(request: Request, settings: Settings) -> str | None:
    return request.cookies.get(_cookie_name(settings))


def presented_secret(request: Request, settings: Settings) -> str | None:
    """The token or session by which the viewer is known."""
    return ORIGIN.get().token or session_secret(request, settings)


def with_session(request: Request, settings: Settings, secret: str | None, going_to: str = "/") -> Response:
    """A redirect that starts a session or, with no secret, ends it."""
    response = RedirectResponse(going_to, 303)
    response.set_cookie(
        _cookie_name(settings),
        secret or "",
        max_age=int(SESSION_LIFE.total_seconds()) if secret else 0,
        secure=settings.team.uses_tls or request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )
    return response


def public_address(request: Request, settings: Settings) -> str:
    return settings.team.public_url or str(request.base_url).rstrip("/")


def _cookie_name(settings: Settings) -> str:
    # Browsers let no other host of the domain set a cookie with this prefix.
    return "__Host-arena_session" if settings.team.uses_tls else "arena_session"


def page(request: Request, name: str, *, status: int = 200, **values: Any) -> HTMLResponse:
    settings = request.app.state.workspace.settings
    common = {
        "path": request.url.path,
        "viewer": getattr(request.state, "viewer", None),  # a guard may refuse before anyone is known
        "is_team": settings.is_team,
        "has_oidc": settings.oidc.issuer is not None,
        "replay": replay_of(settings),
    }
    return HTMLResponse(templates.get_template(name).render(common | values), status)
