"""What comes back from a provider, in the same shape for every wire format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from time import monotonic
from typing import NamedTuple, TypeVar

from arena.core import Finish, Output, Source, ToolCall

_Part = TypeVar("_Part")


class ToolPiece(NamedTuple):
    """A part of a tool call. Calls are numbered from 0. Each has its id, and its name, in one piece only."""

    number: int
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Usage:
    """None means not reported. Input includes cache reads and writes; output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_1h_tokens: int | None = None  # a part of cache_write_tokens


@dataclass
class Reply:
    """Filled in while the stream arrives, so that it holds what came even after an error or a stop."""

    on_output: Callable[[], None] = lambda: None
    text_parts: list[str] = field(default_factory=list)
    reasoning_parts: list[str] = field(default_factory=list)
    tool_pieces: list[ToolPiece] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    refusal: str = ""
    usage: Usage | None = None
    usage_is_final: bool = False
    cost_usd: Decimal | None = None  # only what the provider itself reported
    finish_reason: str | None = None  # the provider's own word
    may_be_billed: bool = False  # a request may have reached the provider, which did not refuse it
    first_output_at: float | None = None
    first_text_at: float | None = None
    revision: int = 0  # rises when text that was already delivered turns out to be reasoning

    @property
    def text(self) -> str:
        return "".join(self.text_parts)

    @property
    def reasoning(self) -> str:
        return "".join(self.reasoning_parts)

    @property
    def tool_calls(self) -> list[ToolCall]:
        calls: dict[int, list[tuple[str, ...]]] = {}
        for piece in self.tool_pieces:
            calls.setdefault(piece.number, []).append(piece[1:])
        return [ToolCall(*map("".join, zip(*pieces, strict=True))) for pieces in calls.values()]

    @property
    def was_filtered(self) -> bool:
        return self.finish_reason in ("refusal", "content_filter")

    @property
    def hit_limit(self) -> bool:
        return self.finish_reason in ("length", "max_tokens", "model_context_window_exceeded")

    @property
    def finish(self) -> Finish | None:
        if self.hit_limit:
            return "length"
        if self.refusal or self.was_filtered:
            return "refusal"
        return "stop" if self.finish_reason else None

    @property
    def output(self) -> Output:
        return Output(self.text, self.reasoning, tuple(self.tool_calls), tuple(self.sources), self.finish)

    def add_text(self, text: str) -> None:
        if self.first_text_at is None:
            self.first_text_at = monotonic()
        self._add(self.text_parts, text)

    def add_reasoning(self, text: str) -> None:
        self._add(self.reasoning_parts, text)

    def add_tool_piece(self, piece: ToolPiece) -> None:
        self._add(self.tool_pieces, piece)

    def recast_text_as_reasoning(self) -> None:
        self.reasoning_parts += self.text_parts
        self.text_parts = []
        self.first_text_at = None
        self.revision += 1

    def _add(self, parts: list[_Part], part: _Part) -> None:
        if self.first_output_at is None:
            self.first_output_at = monotonic()
        parts.append(part)
        self.on_output()
