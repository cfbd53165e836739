"""Chat completions, and the models that they take."""

from typing import Any

from fastapi import APIRouter, Response

from arena.endpoint import AUTO, Completion
from arena.providers import short_names
from arena.web.context import CurrentWorkspace, UserId
from arena.web.v1.body import ChatBody
from arena.web.v1.responding import CompletionResponse

router = APIRouter(
    prefix="/v1", tags=["endpoint"], responses={"4XX": {"description": "Refused, in OpenAI's shape"}}
)


@router.post("/chat/completions")
async def complete(body: ChatBody, workspace: CurrentWorkspace, user_id: UserId) -> Response:
    """OpenAI's protocol, for any contestant or `arena/auto`. 402 if a budget refuses."""
    with_usage = body.stream_options is not None and body.stream_options.include_usage
    work = Completion(workspace, user_id, body.as_request())
    return CompletionResponse(work, stream=body.stream, with_usage=with_usage)


@router.get("/models")
async def list_models(workspace: CurrentWorkspace) -> dict[str, Any]:
    """`arena/auto`, and each model whose provider has its key."""
    directory = workspace.directory
    models = await directory.models()
    names = short_names(models)
    usable = (model for model in models if model.text_only and not directory.keyless_provider(model.provider))
    listed = [_model_json(names[model.full_id], model.provider) for model in usable]
    return {"object": "list", "data": [_model_json(AUTO, "arena"), *listed]}


@router.get("/models/{name:path}")
async def get_model(name: str, workspace: CurrentWorkspace) -> dict[str, Any]:
    owner = "arena" if name == AUTO else (await workspace.directory.find(name)).provider
    return _model_json(name, owner)


def _model_json(name: str, owner: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": owner}
