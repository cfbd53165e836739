"""A request in Anthropic's Messages format."""

import json
from itertools import groupby
from typing import Any

from arena.core import SAMPLING, Case, Image, JsonSchema, Message, Part, ToolCall, ToolDefinition
from arena.providers.errors import ProviderError, UnsupportedError
from arena.providers.models import Request
from arena.settings import Provider

# It has no JSON mode without a schema.
LACKS = ("response_format", *(name for name in SAMPLING if name != "stop"))
_IMAGE_DETAILS = (None, "auto", "high")
_TOOL_CHOICES = {None: "auto", "auto": "auto", "none": "none", "required": "any"}
VERSION = "2026-10-21"
_LEAST_THINKING_BUDGET = 1024
_BUDGET_PERCENT = {"minimal": 10, "low": 20, "medium": 50, "high": 80, "xhigh": 95, "max": 95}


def headers(provider: Provider) -> dict[str, str]:
    return {"anthropic-version": VERSION} | ({"x-api-key": provider.api_key} if provider.api_key else {})


def check(request: Request) -> None:
    """Refuses what this format has no way to say."""
    model, case = request.model, request.case
    if any(message.name for message in case.messages):
        raise UnsupportedError(f"{model.id} does not take a name in messages.", "messages")
    if any(image.detail not in _IMAGE_DETAILS for image in case.images):
        raise UnsupportedError(f"{model.id} takes no detail for an image_url but auto or high.", "messages")
    for call in (call for message in case.messages for call in message.tool_calls):
        _input(call)
    # Thinking by budget wants its signed blocks back with each tool result, and OpenAI's format has none.
    if case.tools and model.thinks_by_budget and request.effort not in (None, "none"):
        raise UnsupportedError(f"{model.id} does not take a reasoning_effort with tools.", "reasoning_effort")


def request_body(provider: Provider, request: Request) -> dict[str, Any]:
    case = request.case
    system = "\n\n".join(message.text for message in case.conversation if message.role == "system")
    stop = case.sampling.get("stop")
    body = {
        "model": request.model.id,
        **({"system": system} if system else {}),
        "messages": _messages(case),
        "max_tokens": request.max_tokens,
        "stream": True,
        **({"stop_sequences": stop} if stop else {}),
        **_tools(case),
        **_thinking(request),
    }
    if isinstance(shape := case.json_output, JsonSchema):
        schema = ({"description": shape.description} if shape.description else {}) | (shape.schema or {})
        body.setdefault("output_config", {})["format"] = {"type": "json_schema", "schema": schema}
    return body


def _messages(case: Case) -> list[dict[str, Any]]:
    """The results of parallel calls must come back in one message."""
    messages: list[dict[str, Any]] = []
    spoken = (message for message in case.messages if message.role != "system")
    for role, run in groupby(spoken, key=lambda message: message.role):
        if role == "tool":
            results = [
                {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": _content(message)}
                for message in run
            ]
            messages.append({"role": "user", "content": results})
        else:
            messages += [{"role": role, "content": _content(message)} for message in run]
    return messages


def _content(message: Message) -> str | list[dict[str, Any]]:
    if isinstance(message.content, str) and not message.tool_calls:
        return message.content
    # A blank text block is an error.
    blocks = [_block(part) for part in message.parts if not isinstance(part, str) or part.strip()]
    return blocks + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": _input(call)}
        for call in message.tool_calls
    ]


def _block(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "url", "url": part.url}
    if inline := part.inline:
        source = {"type": "base64", "media_type": inline[0], "data": inline[1]}
    return {"type": "image" if isinstance(part, Image) else "document", "source": source}


def _input(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        message = f"For Anthropic, the arguments of tool call {call.id} in messages must be a JSON object."
        raise UnsupportedError(message, "messages")
    return arguments


def _tools(case: Case) -> dict[str, Any]:
    if not case.tools:
        return {}
    asked = case.tool_choice
    choice: dict[str, Any] = (
        {"type": "tool", "name": asked.name}
        if isinstance(asked, ToolDefinition)
        else {"type": _TOOL_CHOICES[asked]}
    )
    if not case.parallel_tool_calls and asked != "none":
        choice["disable_parallel_tool_use"] = True
    return {"tools": [_tool(tool) for tool in case.tools], "tool_choice": choice}


def _tool(tool: ToolDefinition) -> dict[str, Any]:
    return {
        "name": tool.name,
        **({"description": tool.description} if tool.description else {}),
        "input_schema": {"type": "object"} | (tool.schema or {}),
        **({"strict": True} if tool.strict else {}),
    }


def _thinking(request: Request) -> dict[str, Any]:
    effort, max_tokens = request.effort, request.max_tokens
    if effort is None:
        return {}
    if effort == "none":
        return {"thinking": {"type": "disabled"}}
    if not request.model.thinks_by_budget:
        # Without "summarized" the thinking is billed but comes back empty.
        return {
            "thinking": {"type": "adaptive", "display": "summarized"},
            "output_config": {"effort": effort},
        }
    if max_tokens <= _LEAST_THINKING_BUDGET:
        raise ProviderError(
            f"To think, {request.model.id} needs an output limit above {_LEAST_THINKING_BUDGET} tokens.",
            kind="invalid_request",
        )
    budget = max(_LEAST_THINKING_BUDGET, max_tokens * _BUDGET_PERCENT[effort] // 100)
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}
