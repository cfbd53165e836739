"""What comes back from a provider, in the same shape for every wire format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from arena.core import Finish, Output, Source, Thoughts, ToolCall

_Part = TypeVar("_Part")

# The providers' words for how an answer ended. Any other means that it was broken off.
_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete"), "stop"),
    **dict.fromkeys(("completed", "tool_calls", "tool_call", "tool_use", "function_call"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    "model_context_window_exceeded": "length",
    **dict.fromkeys(("refusal", "content_filter", "content_filtered", "guardrail_intervened"), "refusal"),
    **dict.fromkeys(("safety", "recitation", "blocklist", "prohibited_content", "spii"), "refusal"),
    "sensitive": "refusal",
}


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
    thought_blocks: list[dict[str, Any]] = field(default_factory=list)  # as in `Thoughts`
    signatures: dict[str, str] = field(default_factory=dict)
    refusal: str = ""
    usage: Usage | None = None
    usage_is_final: bool = False
    cost_usd: Decimal | None = None  # only what the provider itself reported
    request_fee: Decimal | None = None  # a part of that cost
    surcharge: Decimal = Decimal(1)  # what the provider says that it multiplies its rates by
    finish_reason: str | None = None  # the provider's own word
    stop_sequence: str | None = None
    read_interval: float = 0  # seconds that may pass between reads, where nobody watches the text arrive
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
    def thoughts(self) -> Thoughts:
        return Thoughts(self.reasoning, tuple(self.thought_blocks), self.signatures)

    @property
    def was_filtered(self) -> bool:
        return self._reported_finish == "refusal"

    @property
    def hit_limit(self) -> bool:
        return self._reported_finish == "length"

    @property
    def was_broken_off(self) -> bool:
        return self.finish_reason is not None and self._reported_finish is None

    @property
    def finish(self) -> Finish | None:
        return "refusal" if self.refusal and not self.hit_limit else self._reported_finish

    @property
    def _reported_finish(self) -> Finish | None:
        # Gemini adds its own reason after a colon.
        return _FINISHES.get((self.finish_reason or "").partition(":")[0].lower())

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
