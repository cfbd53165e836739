"""A request in OpenAI's Chat Completions format, as OpenRouter and the compatible servers take it."""

from typing import Any

from arena.core import Case, Document, JsonSchema, Message, Part, ToolCall, ToolDefinition
from arena.providers.models import Request
from arena.providers.prices import plain
from arena.providers.sizes import InputSize
from arena.settings import Provider


def headers(provider: Provider) -> dict[str, str]:
    return {"Authorization": f"Bearer {provider.api_key}"} if provider.api_key else {}


def request_body(provider: Provider, request: Request) -> dict[str, Any]:
    effort = {"reasoning_effort": request.effort} if request.effort else {}
    return _common_body(provider, request) | {"stream_options": {"include_usage": True}} | effort


def openrouter_body(provider: Provider, request: Request) -> dict[str, Any]:
    return _common_body(provider, request) | _openrouter_options(request, _parameters(request.case))


def _common_body(provider: Provider, request: Request) -> dict[str, Any]:
    return {
        "model": request.model.id,
        "messages": [_message(message) for message in request.case.conversation],
        provider.output_limit_field: request.max_tokens,
        "stream": True,
        **_parameters(request.case),
    }


def _parameters(case: Case) -> dict[str, Any]:
    return {**case.sampling, **_tools(case), **_response_format(case)}


def tool_call_json(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _message(message: Message) -> dict[str, Any]:
    content = message.content if isinstance(message.content, str) else [_part(part) for part in message.parts]
    calls = [tool_call_json(call) for call in message.tool_calls]
    return {
        "role": message.role,
        "content": None if calls and not content else content,
        **_given(name=message.name, tool_calls=calls or None, tool_call_id=message.tool_call_id),
    }


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, Document):
        return {"type": "file", "file": {"filename": part.name, "file_data": part.url}}
    return {"type": "image_url", "image_url": _given(url=part.url, detail=part.detail)}


def _shape(shape: ToolDefinition | JsonSchema, schema_field: str) -> dict[str, Any]:
    fields = {"description": shape.description, schema_field: shape.schema, "strict": shape.strict}
    return _given(name=shape.name, **fields)


def _tools(case: Case) -> dict[str, Any]:
    if not case.tools:
        return {}
    asked = case.tool_choice
    return _given(
        tools=[{"type": "function", "function": _shape(tool, "parameters")} for tool in case.tools],
        tool_choice={"type": "function", "function": {"name": asked.name}}
        if isinstance(asked, ToolDefinition)
        else asked,
        parallel_tool_calls=None if case.parallel_tool_calls else False,
    )


def _response_format(case: Case) -> dict[str, Any]:
    asked = case.json_output
    if isinstance(asked, JsonSchema):
        return {"response_format": {"type": "json_schema", "json_schema": _shape(asked, "schema")}}
    return {"response_format": {"type": "json_object"}} if asked else {}


def _openrouter_options(request: Request, parameters: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if request.effort == "none":
        options["reasoning"] = {"effort": "none"}
    elif request.effort:
        options["reasoning"] = {"effort": request.effort, "exclude": False}
    hosts: dict[str, Any] = {}
    price = request.model.price
    if price and not price.is_free:
        # The catalog's price is one host's. This keeps a dearer host from serving the call.
        top = price.highest_rates(InputSize.of(request.case).most(request.model))
        hosts["max_price"] = {"prompt": plain(top.input), "completion": plain(top.output)}
    # Else a host may ignore what it does not know. Hardly any lists parallel_tool_calls, though.
    if parameters and "parallel_tool_calls" not in parameters:
        hosts["require_parameters"] = True
    return options | ({"provider": hosts} if hosts else {})
