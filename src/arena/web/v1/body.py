"""A chat request as OpenAI defines it, less whatever could cost more than its tokens."""

from typing import Annotated, Literal

from pydantic import Field

from arena.calls import Limits
from arena.core import SAMPLING, Case, CaseHints, Effort, ToolDefinition
from arena.endpoint import CompletionRequest
from arena.web.v1.parts import (
    MAX_MESSAGES,
    MAX_TOOLS,
    CacheControl,
    Fields,
    Limit,
    MessageBody,
    NamedTool,
    ResponseFormat,
    Stops,
    Temperature,
    Tool,
    Verbosity,
    ZeroToOne,
    checked_choice,
    tool_cache_marks,
)

Penalty = Annotated[float, Field(ge=-2, le=2)]


class StreamOptions(Fields):
    ignored = ("include_obfuscation",)
    include_usage: bool = False


class ChatBody(Fields):
    # Labels and wishes that alter no answer.
    ignored = (
        *("metadata", "safety_identifier", "user", "usage"),
        *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
    )

    model: str
    messages: Annotated[list[MessageBody], Field(min_length=1, max_length=MAX_MESSAGES)]
    stream: bool = False
    stream_options: StreamOptions | None = None
    max_tokens: Limit | None = None
    max_completion_tokens: Limit | None = None
    reasoning_effort: Effort | None = None
    response_format: ResponseFormat | None = None
    tools: Annotated[list[Tool], Field(max_length=MAX_TOOLS)] = Field(default_factory=list)
    tool_choice: NamedTool | Literal["auto", "none", "required"] | None = None
    parallel_tool_calls: bool = True
    cache_control: CacheControl | None = None
    top_k: int | None = None

    stop: Stops | None = None
    temperature: Temperature | None = None
    top_p: ZeroToOne | None = None
    frequency_penalty: Penalty | None = None
    presence_penalty: Penalty | None = None
    seed: Annotated[int, Field(ge=-(2**63), lt=2**63)] | None = None
    logit_bias: (
        Annotated[dict[str, Annotated[int, Field(ge=-100, le=100)]], Field(max_length=1024)] | None
    ) = None
    verbosity: Verbosity | None = None

    # Taken only at the value that is the same as leaving them out.
    n: Literal[1] = 1
    logprobs: Literal[False] = False
    store: Literal[False] | None = None
    service_tier: Literal["auto", "default"] = "auto"
    modalities: list[Literal["text"]] | None = None

    def as_request(self) -> CompletionRequest:
        sampling = {name: getattr(self, name) for name in SAMPLING}
        tools, choice = tuple(tool.as_definition() for tool in self.tools), self.tool_choice
        marks = tool_cache_marks({tool.function.name: tool.cache_control for tool in self.tools})
        case = Case(
            tuple(message.as_message() for message in self.messages),
            tools=tools,
            tool_choice=checked_choice(
                ToolDefinition(choice.function.name) if isinstance(choice, NamedTool) else choice, tools
            ),
            parallel_tool_calls=self.parallel_tool_calls,
            json_output=self.response_format.as_json_output() if self.response_format else None,
            sampling={name: value for name, value in sampling.items() if value not in (None, [], {})},
            hints=CaseHints(
                self.cache_control.ttl if self.cache_control else None, marks, self.store is False
            ),
        )
        limit = min(filter(None, (self.max_tokens, self.max_completion_tokens)), default=None)
        unserved = () if self.top_k is None else ("top_k",)
        return CompletionRequest(self.model, case, Limits(limit), self.reasoning_effort, unserved=unserved)
