"""Anthropic's Messages format: the request, and the answer."""

import json
from decimal import Decimal
from itertools import groupby
from typing import Any

import msgspec

from arena.core import SAMPLING, Case, Image, JsonSchema, Message, Part, ToolCall, ToolDefinition
from arena.providers.errors import ProviderError, UnsupportedError, as_object
from arena.providers.models import Request
from arena.providers.reply import Reply, Usage
from arena.providers.wire.decoding import decode, token_count
from arena.providers.wire.reader import StreamReader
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


class _Block(msgspec.Struct, gc=False):
    """A content block, or a delta of one or of the message."""

    type: Any = None
    text: str | None = None
    thinking: str | None = None
    id: Any = None
    name: Any = None
    input: Any = None
    partial_json: str | None = None
    stop_reason: Any = None


class _Event(msgspec.Struct, gc=False):
    type: str = ""
    delta: _Block | None = None
    content_block: _Block | None = None
    message: Any = None
    usage: Any = None
    error: Any = None
    content: list[_Block] = []  # from a server that does not stream
    stop_reason: Any = None


_DECODER = msgspec.json.Decoder(_Event, float_hook=Decimal)


class MessagesReader(StreamReader):
    think_tags = False

    def __init__(self, provider: Provider, reply: Reply, max_tokens: int) -> None:
        super().__init__(provider, reply, max_tokens)
        self._usage: dict[str, Any] = {}
        self._unsent_input: object = None  # of the open tool call, until its arguments begin to stream

    def read_event(self, data: bytes) -> bool:
        event = decode(data, _DECODER)
        if event is None:
            return False
        if event.error or event.type == "error":
            raise self.fail({"error": event.error or {"message": event.message}})
        match event.type:
            case "content_block_delta" | "content_block_start":
                self._read_block(event.delta or event.content_block)
            case "content_block_stop":
                self._close_block()
            case "message_start":
                self._read_usage(as_object(event.message).get("usage"))
            case "message_delta":
                self._read_ending(event.delta and event.delta.stop_reason, event.usage)
            case "message_stop":
                self.is_done = True
            case "message":
                self._read_whole(event)
        return True

    def _read_whole(self, message: _Event) -> None:
        for block in message.content:
            self._read_block(block)
            self._close_block()
        self._read_ending(message.stop_reason, message.usage)
        self.is_done = True

    def _read_block(self, block: _Block | None) -> None:
        if block is None:
            return
        if block.thinking:
            self.output.reasoning(block.thinking)
        if block.text:
            self.output.text(block.text)
        if block.type == "tool_use":
            self.output.tool_call(None, block.id, block.name, None)
            self._unsent_input = as_object(block.input)
        elif block.partial_json:
            self.output.tool_call(None, None, None, block.partial_json)
            self._unsent_input = None

    def _close_block(self) -> None:
        """A call with no arguments streams none, and its caller still expects JSON."""
        if self._unsent_input is not None:
            self.output.tool_call(None, None, None, self._unsent_input)
            self._unsent_input = None

    def _read_ending(self, stop_reason: object, usage: object) -> None:
        self.set_finish_reason(stop_reason)
        self._read_usage(usage)
        output = token_count(as_object(usage).get("output_tokens"))
        is_counted = output is not None and bool(output or not self.output.meter.characters)
        has_input = self.reply.usage is not None and self.reply.usage.input_tokens is not None
        self.reply.usage_is_final = bool(self.reply.finish_reason) and is_counted and has_input
        if stop_reason == "schema_enforcement_failed":
            raise self.fail({"error": {"message": "The model's output did not match the schema."}})

    def _read_usage(self, update: object) -> None:
        """Counts are running totals, and a later event may leave some out."""
        self._usage |= {name: value for name, value in as_object(update).items() if value is not None}
        if not (usage := self._usage):
            return
        uncached = token_count(usage.get("input_tokens"))
        read = token_count(usage.get("cache_read_input_tokens"))
        written = token_count(usage.get("cache_creation_input_tokens"))
        self.reply.usage = Usage(
            None if uncached is None else uncached + (read or 0) + (written or 0),
            token_count(usage.get("output_tokens")),
            token_count(as_object(usage.get("output_tokens_details")).get("thinking_tokens")),
            read,
            written,
            token_count(as_object(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")),
        )
