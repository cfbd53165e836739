"""A person's own tokens and sign-in links, and their page."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from pydantic import Field

from arena.web.api.base import Body, Id, Json, Time
from arena.web.context import CurrentWorkspace, UserId, Viewer, page, public_address

router = APIRouter(tags=["account"])


class PersonJson(Json):
    id: str
    name: str
    is_admin: bool
    may_automate: bool = Field(description="May use suites and /v1.")


class TokenJson(Json):
    id: str
    label: str
    created_at: Time


class AccountJson(PersonJson):
    tokens: list[TokenJson]


class TokenBody(Body):
    label: Id


class NewTokenJson(Json):
    token: str = Field(description="Given this once: only its hash is kept.")


class LinkJson(Json):
    sign_in_url: str = Field(description="Works once, within three days.")


@router.get("/account", include_in_schema=False)
async def account_page(request: Request, workspace: CurrentWorkspace, user_id: UserId) -> HTMLResponse:
    tokens = await workspace.accounts.list_tokens(user_id)
    return page(request, "account.html", tokens=tokens, budget=workspace.settings.budget)


@router.get("/api/account")
async def account(workspace: CurrentWorkspace, viewer: Viewer) -> AccountJson:
    tokens = await workspace.accounts.list_tokens(viewer.id)
    return AccountJson(**vars(viewer), tokens=[TokenJson(**vars(token)) for token in tokens])


@router.post("/api/account/tokens", status_code=201)
async def make_token(body: TokenBody, workspace: CurrentWorkspace, user_id: UserId) -> NewTokenJson:
    return NewTokenJson(token=await workspace.accounts.issue_token(user_id, body.label))


@router.delete("/api/account/tokens/{token_id}", status_code=204)
async def revoke(token_id: Id, workspace: CurrentWorkspace, user_id: UserId) -> None:
    await workspace.accounts.revoke_token(user_id, token_id)


@router.post("/api/account/links", status_code=201)
async def make_link(request: Request, workspace: CurrentWorkspace, user_id: UserId) -> LinkJson:
    """For signing in to another browser."""
    address = public_address(request, workspace.settings)
    return LinkJson(sign_in_url=await workspace.accounts.issue_link(user_id, address))
