"""Making, editing, sharing and deleting variants."""

from typing import Annotated, Any

from fastapi import APIRouter, Path
from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from arena.accounts import Person
from arena.core import JsonSchema, Variant
from arena.settings import VariantFields
from arena.store.variants import SavedVariant
from arena.web.api.base import Body, Json
from arena.web.context import CurrentWorkspace, Viewer
from arena.workspace.variants import may_change

router = APIRouter(prefix="/api/variants", tags=["variants"])

_VariantId = Annotated[int, Path(ge=1)]


class VariantBody(VariantFields):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=False)


class SharingBody(Body):
    shared: bool


class VariantJson(Json):
    id: int | None = Field(description="An edit changes it. Null for a variant from the settings file.")
    name: str
    model: str
    system: str | None
    template: str | None
    temperature: float | None
    top_p: float | None
    seed: int | None
    stop: list[str] | None
    response_format: dict[str, Any] | None
    full_id: str | None = Field(
        description="Tells it from its earlier versions. Null while it cannot be used."
    )
    maker: str | None = Field(description="Null for your own, and for one from the settings file.")
    shared: bool
    can_edit: bool


@router.get("")
async def list_variants(workspace: CurrentWorkspace, viewer: Viewer) -> list[VariantJson]:
    """Those of the settings, your own and the shared ones. An admin sees everybody's."""
    usable = {
        contestant.variant: contestant.full_id for contestant in await workspace.directory.variants(viewer.id)
    }
    declared = [
        VariantJson(
            id=None,
            model=entry.model,
            full_id=usable.get(entry.as_variant()),
            maker=None,
            shared=True,
            can_edit=False,
            **_fields(entry.as_variant()),
        )
        for entry in workspace.settings.variants
    ]
    return declared + [_saved_json(saved, viewer) for saved in await workspace.variants.visible_to(viewer)]


@router.post("", status_code=201)
async def create_variant(body: VariantBody, workspace: CurrentWorkspace, viewer: Viewer) -> VariantJson:
    """Its name then works wherever a model's does. 409 if a model or another variant has that name."""
    return _saved_json(await workspace.variants.save(viewer, body), viewer)


@router.put("/{variant_id}")
async def edit_variant(
    variant_id: _VariantId, body: VariantBody, workspace: CurrentWorkspace, viewer: Viewer
) -> VariantJson:
    """The result is a new contestant. The old one keeps its votes, and is no longer routed to."""
    return _saved_json(await workspace.variants.save(viewer, body, variant_id), viewer)


@router.put("/{variant_id}/sharing")
async def share_variant(
    variant_id: _VariantId, body: SharingBody, workspace: CurrentWorkspace, viewer: Viewer
) -> VariantJson:
    """A shared variant is everybody's to read and use, and is on everybody's leaderboard."""
    return _saved_json(await workspace.variants.share(viewer, variant_id, body.shared), viewer)


@router.delete("/{variant_id}", status_code=204)
async def delete_variant(variant_id: _VariantId, workspace: CurrentWorkspace, viewer: Viewer) -> None:
    """Its answers and votes stay."""
    await workspace.variants.delete(viewer, variant_id)


def _saved_json(saved: SavedVariant, viewer: Person) -> VariantJson:
    return VariantJson(
        id=saved.id,
        model=saved.model,
        full_id=saved.contestant.full_id,
        maker=None if saved.owner_id == viewer.id else saved.owner_name,
        shared=saved.shared,
        can_edit=may_change(viewer, saved),
        **_fields(saved.variant),
    )


def _fields(variant: Variant) -> dict[str, Any]:
    form: dict[str, Any] | None = {"type": "json_object"} if variant.json_output else None
    if isinstance(schema := variant.json_output, JsonSchema):
        given = {name: getattr(schema, name) for name in ("name", "description", "schema", "strict")}
        form = {"type": "json_schema", "json_schema": given}
    return {
        "name": variant.name,
        "system": variant.system,
        "template": variant.template,
        "response_format": form,
        **{name: variant.sampling.get(name) for name in ("temperature", "top_p", "seed", "stop")},
    }
