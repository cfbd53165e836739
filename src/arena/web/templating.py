"""Renders pages."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from arena.integrations import replay_of
from arena.pages import templates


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
