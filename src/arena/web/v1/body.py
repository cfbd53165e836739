"""A chat request as OpenAI defines it, less whatever could cost more than its tokens."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from arena.core import SAMPLING, Case, Effort, ToolDefinition
from arena.endpoint import CompletionRequest
from arena.providers import UnsupportedError
from arena.web.v1.parts import MAX_TOOLS, Fields, MessageBody, NamedTool, ResponseFormat, Tool

MAX_MESSAGES = 10_000

Penalty = Annotated[float, Field(ge=-2, le=2)]
Limit = Annotated[int, Field(ge=1)]
Stops = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=1000)]],
    Field(max_length=16),
    BeforeValidator(lambda stop: [stop] if isinstance(stop, str) else stop),
]


class StreamOptions(Fields):
    include_usage: bool = False
    include_obfuscation: Literal[False] = False


class ChatBody(Fields):
    ignored = ("metadata", "prompt_cache_key", "safety_identifier", "user")  # labels, which alter no answer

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

    stop: Stops | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    frequency_penalty: Penalty | None = None
    presence_penalty: Penalty | None = None
    seed: Annotated[int, Field(ge=-(2**63), lt=2**63)] | None = None
    logit_bias: (
        Annotated[dict[str, Annotated[int, Field(ge=-100, le=100)]], Field(max_length=1024)] | None
    ) = None
    verbosity: Literal["low", "medium", "high"] | None = None

    # Taken only at the value that is the same as leaving them out.
    n: Literal[1] = 1
    logprobs: Literal[False] = False
    store: Literal[False] = False
    service_tier: Literal["auto"] = "auto"
    modalities: list[Literal["text"]] | None = None

    def as_request(self) -> CompletionRequest:
        sampling = {name: getattr(self, name) for name in SAMPLING}
        case = Case(
            tuple(message.as_message() for message in self.messages),
            tools=tuple(tool.as_definition() for tool in self.tools),
            tool_choice=self._tool_choice(),
            parallel_tool_calls=self.parallel_tool_calls,
            json_output=self.response_format.as_json_output() if self.response_format else None,
            sampling={name: value for name, value in sampling.items() if value not in (None, [], {})},
        )
        limit = min(filter(None, (self.max_tokens, self.max_completion_tokens)), default=None)
        return CompletionRequest(self.model, case, limit, self.reasoning_effort)

    def _tool_choice(self) -> ToolDefinition | Literal["auto", "none", "required"] | None:
        choice = self.tool_choice
        if isinstance(choice, NamedTool):
            if all(tool.function.name != choice.function.name for tool in self.tools):
                raise UnsupportedError("tool_choice names a function that is not in tools.", "tool_choice")
            return ToolDefinition(choice.function.name)
        if choice == "required" and not self.tools:
            raise UnsupportedError("tool_choice requires a call, but there are no tools.", "tool_choice")
        return choice if self.tools else None
