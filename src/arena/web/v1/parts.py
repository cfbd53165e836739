"""The messages, tools and schemas of a chat request, and what the other protocols share with it."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from arena.core import (
    CacheLifetime,
    Document,
    Image,
    JsonSchema,
    Message,
    MessageHints,
    Part,
    Thoughts,
    ToolCall,
    ToolDefinition,
)
from arena.core.case import NO_MESSAGE_HINTS
from arena.providers import UnsupportedError

MAX_SCHEMA_DEPTH = 64
MAX_MESSAGES = 10_000
MAX_PARTS = 1000
MAX_TOOLS = 512
_IMAGE_URL = re.compile(r"https?://|data:image/(?:png|jpeg|gif|webp);base64,")


class Fields(BaseModel):
    """What is not declared is refused. As with OpenAI, null is the same as leaving a field out."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
    ignored: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _given(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None and key not in cls.ignored}


class OpenFields(Fields):
    """For the protocols of agents, which add fields with every release. What is not declared goes nowhere."""

    model_config = ConfigDict(extra="ignore")


def _sendable(schema: dict[str, Any]) -> dict[str, Any]:
    level: list[Any] = [schema]
    for _ in range(MAX_SCHEMA_DEPTH):
        inner = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in inner if isinstance(child, dict | list)]
    if level:
        raise ValueError(f"is nested more than {MAX_SCHEMA_DEPTH} deep")
    json.dumps(schema, allow_nan=False)
    return schema


def _image_url(url: str) -> str:
    if not _IMAGE_URL.match(url):
        raise ValueError("must be an http(s) address, or a base64 data URL of a PNG, JPEG, GIF or WebP image")
    return url


Label = Annotated[str, Field(min_length=1, max_length=256)]
SchemaField = Annotated[dict[str, Any], AfterValidator(_sendable)]


ImageAddress = Annotated[str, AfterValidator(_image_url)]
ImageDetail = Literal["auto", "low", "high", "original"]
Limit = Annotated[int, Field(ge=1, lt=2**31)]
Temperature = Annotated[float, Field(ge=0, le=2)]
ZeroToOne = Annotated[float, Field(ge=0, le=1)]
Verbosity = Literal["low", "medium", "high"]
Stops = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=1000)]],
    Field(max_length=16),
    BeforeValidator(lambda stop: [stop] if isinstance(stop, str) else stop),
]
ToolChoice = ToolDefinition | Literal["auto", "none", "required"] | None


def as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def content_of(parts: Sequence[Part]) -> str | tuple[Part, ...]:
    first = parts[0] if parts else ""
    return first if len(parts) < 2 and isinstance(first, str) else tuple(parts)


def tool_cache_marks(marks: dict[str, "CacheControl | None"]) -> dict[str, CacheLifetime]:
    return {name: mark.ttl for name, mark in marks.items() if mark}


def hints_of(
    cache_marks: dict[int, CacheLifetime], thoughts: Thoughts | None = None, phase: str | None = None
) -> MessageHints:
    hints = MessageHints(cache_marks, thoughts or Thoughts(), phase)
    return NO_MESSAGE_HINTS if hints == NO_MESSAGE_HINTS else hints


def pdf_of(data: str, name: str | None) -> Document:
    """Clients send a data URL, or its base64 alone."""
    url = data if data.startswith(("data:", "http://", "https://")) else f"data:application/pdf;base64,{data}"
    return Document(url, name) if name else Document(url)


def checked_choice(choice: ToolChoice, tools: Sequence[ToolDefinition]) -> ToolChoice:
    if isinstance(choice, ToolDefinition) and all(tool.name != choice.name for tool in tools):
        raise UnsupportedError("tool_choice names a function that is not in tools.", "tool_choice")
    if choice == "required" and not tools:
        raise UnsupportedError("tool_choice requires a call, but there are no tools.", "tool_choice")
    return choice if tools else None


class CacheControl(OpenFields):
    type: Literal["ephemeral"]
    ttl: CacheLifetime = "5m"


class ImageUrl(Fields):
    url: ImageAddress
    detail: ImageDetail | None = None


class FilePartBody(Fields):
    ignored = ("format",)
    file_data: str
    filename: str | None = None


class PartBody(Fields):
    ignored = ("annotations", "prompt_cache_breakpoint")
    type: Literal["text", "image_url", "file", "refusal"]
    cache_control: CacheControl | None = None
    file: FilePartBody | None = None
    text: str | None = None
    image_url: ImageUrl | None = None
    refusal: str | None = None

    @model_validator(mode="after")
    def _holds_what_its_type_says(self) -> Self:
        if self.model_fields_set - {"cache_control"} != {"type", self.type}:
            raise ValueError(f'a part of type {self.type} has the field "{self.type}" and no other')
        return self

    def as_part(self) -> Part:
        if self.file:
            return pdf_of(self.file.file_data, self.file.filename)
        image = self.image_url
        return Image(image.url, image.detail) if image else self.text or self.refusal or ""


class CalledFunction(Fields):
    ignored = ("parsed_arguments",)  # the official client's helpers add it
    name: Label
    arguments: str = ""


class CalledTool(Fields):
    ignored = ("index", "provider_specific_fields")  # left over from a stream, or added by a client
    id: Annotated[str, Field(min_length=1)]
    type: Literal["function"] = "function"
    function: CalledFunction
    extra_content: dict[str, dict[str, Any]] = {}

    @property
    def signature(self) -> str:
        return str(self.extra_content.get("google", {}).get("thought_signature") or "")


class MessageBody(Fields):
    # Of a reply that is sent back.
    ignored = ("annotations", "parsed", "reasoning", "provider_specific_fields", "thinking_blocks", "images")
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[PartBody], Field(max_length=MAX_PARTS), BeforeValidator(as_parts)] = []
    name: Label | None = None
    refusal: str | None = None
    tool_calls: Annotated[list[CalledTool], Field(max_length=MAX_TOOLS)] = []
    tool_call_id: str | None = None
    cache_control: CacheControl | None = None
    reasoning_content: str = ""
    reasoning_details: list[SchemaField] = []

    @model_validator(mode="after")
    def _suits_its_role(self) -> Self:
        if self.role != "assistant" and (self.tool_calls or self.refusal or not self.content):
            raise ValueError(f"a {self.role} message has content, and no tool_calls or refusal")
        if (self.role == "tool") != (self.tool_call_id is not None):
            raise ValueError("a tool message has a tool_call_id, and no other does")
        if self.role not in ("user", "tool") and any(part.image_url or part.file for part in self.content):
            raise ValueError("only a user or tool message may hold an image or a file")
        return self

    def as_message(self) -> Message:
        parts = [part.as_part() for part in self.content] + ([self.refusal] if self.refusal else [])
        marked = [*enumerate(part.cache_control for part in self.content), (-1, self.cache_control)]
        signatures = {call.id: call.signature for call in self.tool_calls if call.signature}
        thoughts = Thoughts(self.reasoning_content, tuple(self.reasoning_details), signatures)
        return Message(
            # OpenAI reads the one as the other, and many servers know only "system".
            "system" if self.role == "developer" else self.role,
            content_of(parts),
            None if self.role == "tool" else self.name,  # the call's id already names the tool
            tuple(ToolCall(call.id, call.function.name, call.function.arguments) for call in self.tool_calls),
            self.tool_call_id,
            hints=hints_of(
                {at: mark.ttl for at, mark in marked if mark}, thoughts if self.tool_calls else None
            ),
        )


class NamedBody(Fields):
    name: Label


class Function(NamedBody):
    description: str | None = None
    parameters: SchemaField | None = None
    strict: bool | None = None


class Tool(Fields):
    type: Literal["function"]
    function: Function
    cache_control: CacheControl | None = None

    def as_definition(self) -> ToolDefinition:
        function = self.function
        return ToolDefinition(function.name, function.description, function.parameters, function.strict)


class NamedTool(Fields):
    type: Literal["function"]
    function: NamedBody


class JsonSchemaBody(NamedBody):
    description: str | None = None
    body: SchemaField | None = Field(None, alias="schema")
    strict: bool | None = None


class ResponseFormat(Fields):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchemaBody | None = None

    @model_validator(mode="after")
    def _has_a_schema_if_it_says_so(self) -> Self:
        if (self.type == "json_schema") != (self.json_schema is not None):
            raise ValueError("the type json_schema has a json_schema, and no other does")
        return self

    def as_json_output(self) -> JsonSchema | Literal["object"] | None:
        if given := self.json_schema:
            return JsonSchema(given.name, given.description, given.body, given.strict)
        return "object" if self.type == "json_object" else None
