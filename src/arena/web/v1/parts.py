"""The messages, tools and schemas of a chat request. What is not declared here is refused."""

import json
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from arena.core import Image, JsonSchema, Message, ToolCall, ToolDefinition

MAX_SCHEMA_DEPTH = 64
MAX_PARTS = 1000
MAX_TOOLS = 512
_IMAGE_URL = re.compile(r"https?://|data:image/(?:png|jpeg|gif|webp);base64,")


class Fields(BaseModel):
    """As with OpenAI, null is the same as leaving a field out."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
    ignored: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _given(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None and key not in cls.ignored}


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


class ImageUrl(Fields):
    url: Annotated[str, AfterValidator(_image_url)]
    detail: Literal["auto", "low", "high", "original"] | None = None


class PartBody(Fields):
    type: Literal["text", "image_url", "refusal"]
    text: str | None = None
    image_url: ImageUrl | None = None
    refusal: str | None = None

    @model_validator(mode="after")
    def _holds_what_its_type_says(self) -> Self:
        if self.model_fields_set != {"type", self.type}:
            raise ValueError(f'a part of type {self.type} has the field "{self.type}" and no other')
        return self

    def as_part(self) -> str | Image:
        image = self.image_url
        return Image(image.url, image.detail) if image else self.text or self.refusal or ""


class CalledFunction(Fields):
    ignored = ("parsed_arguments",)  # the official client's helpers add it
    name: Label
    arguments: str = ""


class CalledTool(Fields):
    ignored = ("index",)  # left over from a stream
    id: Annotated[str, Field(min_length=1)]
    type: Literal["function"] = "function"
    function: CalledFunction


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class MessageBody(Fields):
    ignored = ("annotations", "parsed", "reasoning", "reasoning_content")  # of a reply that is sent back
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[PartBody], Field(max_length=MAX_PARTS), BeforeValidator(_as_parts)] = []
    name: Label | None = None
    refusal: str | None = None
    tool_calls: Annotated[list[CalledTool], Field(max_length=MAX_TOOLS)] = []
    tool_call_id: str | None = None

    @model_validator(mode="after")
    def _suits_its_role(self) -> Self:
        if self.role != "assistant" and (self.tool_calls or self.refusal or not self.content):
            raise ValueError(f"a {self.role} message has content, and no tool_calls or refusal")
        if (self.role == "tool") != (self.tool_call_id is not None):
            raise ValueError("a tool message has a tool_call_id, and no other does")
        if self.role not in ("user", "tool") and any(part.image_url for part in self.content):
            raise ValueError("only a user or tool message may hold an image")
        return self

    def as_message(self) -> Message:
        parts = [part.as_part() for part in self.content] + ([self.refusal] if self.refusal else [])
        first = parts[0] if parts else ""
        return Message(
            # OpenAI reads the one as the other, and many servers know only "system".
            "system" if self.role == "developer" else self.role,
            first if len(parts) < 2 and isinstance(first, str) else tuple(parts),
            None if self.role == "tool" else self.name,  # the call's id already names the tool
            tuple(ToolCall(call.id, call.function.name, call.function.arguments) for call in self.tool_calls),
            self.tool_call_id,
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
