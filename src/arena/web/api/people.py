"""Inviting and removing people, and the admin's page."""

import logging

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from arena.web.api.account import LinkJson, PersonJson, make_link
from arena.web.api.base import Body, Id
from arena.web.context import CurrentWorkspace, UserId, page

logger = logging.getLogger(__name__)

router = APIRouter(tags=["people"])


class RightsBody(Body):
    is_admin: bool = False
    may_automate: bool = False


class InviteBody(RightsBody):
    name: Id


class InvitedJson(PersonJson, LinkJson):
    pass


@router.get("/admin", include_in_schema=False)
async def admin_page(request: Request, workspace: CurrentWorkspace) -> HTMLResponse:
    return page(request, "admin.html", people=await workspace.accounts.list_people())


@router.get("/api/people")
async def people(workspace: CurrentWorkspace) -> list[PersonJson]:
    return [PersonJson(**vars(person)) for person in await workspace.accounts.list_people()]


@router.post("/api/people", status_code=201)
async def invite(
    body: InviteBody, request: Request, workspace: CurrentWorkspace, user_id: UserId
) -> InvitedJson:
    """409 if the name is taken."""
    person = await workspace.accounts.add_person(body.name, body.is_admin, body.may_automate)
    _record("person_invited", user_id, person.id)
    return InvitedJson(**vars(person), **dict(await make_link(request, workspace, person.id)))


@router.post("/api/people/{person_id}/links", status_code=201)
async def new_link(person_id: Id, request: Request, workspace: CurrentWorkspace, user_id: UserId) -> LinkJson:
    link = await make_link(request, workspace, person_id)
    _record("link_issued", user_id, person_id)
    return link


@router.put("/api/people/{person_id}/rights")
async def change_rights(
    person_id: Id, body: RightsBody, workspace: CurrentWorkspace, user_id: UserId
) -> PersonJson:
    person = await workspace.accounts.set_rights(person_id, body.is_admin, body.may_automate, user_id)
    _record("rights_changed", user_id, person_id)
    return PersonJson(**vars(person))


@router.delete("/api/people/{person_id}", status_code=204)
async def remove(person_id: Id, workspace: CurrentWorkspace, user_id: UserId) -> None:
    """Their sessions, tokens and shared links end at once. Their votes and spend stay."""
    await workspace.accounts.remove_person(person_id, user_id)
    _record("person_removed", user_id, person_id)


def _record(action: str, admin_id: str, person_id: str) -> None:
    logger.info(action, extra={"fields": {"admin_id": admin_id, "user_id": person_id}})
