"""OpenAI's Chat Completions format, as OpenRouter and the compatible servers speak it."""

from decimal import Decimal
from typing import Any

import msgspec

from arena.core import Case, Document, JsonSchema, Message, Part, ToolCall, ToolDefinition
from arena.providers.errors import as_object
from arena.providers.models import Request
from arena.providers.prices import plain, read_amount
from arena.providers.reply import Reply, Usage
from arena.providers.sizes import InputSize
from arena.providers.wire.decoding import decode, token_count
from arena.providers.wire.reader import StreamReader
from arena.settings import Provider

_MAX_BELIEVABLE_COST_USD = 10_000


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


class _Delta(msgspec.Struct, gc=False):
    content: Any = None
    reasoning: Any = None
    reasoning_content: Any = None
    reasoning_details: Any = None
    refusal: Any = None
    tool_calls: Any = None


class _Choice(msgspec.Struct, gc=False):
    delta: _Delta | None = None
    message: _Delta | None = None  # from a server that does not stream
    finish_reason: Any = None
    error: Any = None


class _Chunk(msgspec.Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: Any = None
    x_groq: Any = None
    error: Any = None


_DECODER = msgspec.json.Decoder(_Chunk, float_hook=Decimal)
_NO_CHOICE = _Choice()


class ChatCompletionsReader(StreamReader):
    think_tags = True

    def __init__(self, provider: Provider, reply: Reply, max_tokens: int) -> None:
        super().__init__(provider, reply, max_tokens)
        self._cost: Decimal | None = None
        self._characters_at_usage: int | None = None

    def read_event(self, data: bytes) -> bool:
        if data.strip() == b"[DONE]":
            self.is_done = True
            self._close_usage()
            return True
        chunk = decode(data, _DECODER)
        if chunk is None:
            return False
        choice = chunk.choices[0] if chunk.choices else _NO_CHOICE
        if delta := choice.delta or choice.message:
            self._read_delta(delta)
        if choice.finish_reason:
            self.set_finish_reason(choice.finish_reason)
        error = chunk.error or choice.error
        failed = error or choice.finish_reason == "error"
        is_whole = choice.message is not None and choice.delta is None
        if usage := chunk.usage or (chunk.x_groq and as_object(chunk.x_groq).get("usage")):
            self._read_usage(as_object(usage))
            # Some servers send running totals with every chunk.
            if failed or is_whole or self.reply.finish_reason:
                self._close_usage()
        if failed:
            raise self.fail({"error": error or {"message": "The model failed while it was answering."}})
        self.is_done = is_whole
        return True

    def _read_delta(self, delta: _Delta) -> None:
        # The three fields repeat each other.
        reasoning = delta.reasoning or delta.reasoning_content
        if reasoning and isinstance(reasoning, str):
            self.output.reasoning(reasoning)
        elif delta.reasoning_details:
            self.output.reasoning(_text_of(delta.reasoning_details))
        if isinstance(delta.content, str):
            self.output.text(delta.content)
        elif isinstance(delta.content, list):
            for part in delta.content:
                self.output.reasoning(_text_of(as_object(part).get("thinking")))
                self.output.text(_text_of([part]))
        if isinstance(delta.refusal, str):
            self.output.refusal(delta.refusal)
        if isinstance(delta.tool_calls, list):
            for call in map(as_object, delta.tool_calls):
                function, index = as_object(call.get("function")), token_count(call.get("index"))
                self.output.tool_call(index, call.get("id"), function.get("name"), function.get("arguments"))

    def _read_usage(self, usage: dict[str, Any]) -> None:
        prompt, output = token_count(usage.get("prompt_tokens")), token_count(usage.get("completion_tokens"))
        if prompt is not None and output is not None:
            # Gemini leaves its billed reasoning out of the completion count, but not out of the total.
            output = max(output, (token_count(usage.get("total_tokens")) or 0) - prompt)
        cache = as_object(usage.get("prompt_tokens_details"))
        self.reply.usage = Usage(
            prompt,
            output,
            token_count(as_object(usage.get("completion_tokens_details")).get("reasoning_tokens")),
            token_count(cache.get("cached_tokens")),
            token_count(cache.get("cache_write_tokens")),
        )
        self._cost = _reported_cost(usage)
        self._characters_at_usage = self.output.meter.characters

    def _close_usage(self) -> None:
        usage, characters = self.reply.usage, self.output.meter.characters
        if usage is None or self._characters_at_usage != characters:
            return
        # A server that cannot count sends zeros, which must not make an answer look free.
        is_counted = usage.input_tokens is not None and bool(usage.output_tokens or not characters)
        self.reply.usage_is_final = (is_counted and usage.output_tokens is not None) or self._cost is not None
        self.reply.cost_usd = self._cost


def _text_of(parts: object) -> str:
    """The readable part of a list of parts. Encrypted reasoning has neither field."""
    if not isinstance(parts, list):
        return parts if isinstance(parts, str) else ""
    texts = (as_object(part).get("text") or as_object(part).get("summary") for part in parts)
    return "".join(text for text in texts if isinstance(text, str))


def _reported_cost(usage: dict[str, Any]) -> Decimal | None:
    cost = read_amount(usage.get("cost"), _MAX_BELIEVABLE_COST_USD)
    if cost is None or usage.get("is_byok") is not True:
        return cost
    # With the user's own vendor key, OpenRouter's figure is only its fee.
    upstream = as_object(usage.get("cost_details")).get("upstream_inference_cost")
    vendor_cost = read_amount(upstream, _MAX_BELIEVABLE_COST_USD)
    return None if vendor_cost is None else cost + vendor_cost
