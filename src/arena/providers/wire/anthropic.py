"""An answer in Anthropic's Messages format."""

from decimal import Decimal
from typing import Any

import msgspec

from arena.providers.errors import as_object
from arena.providers.reply import Reply, Usage
from arena.providers.wire.decoding import decode, token_count
from arena.providers.wire.reader import StreamReader
from arena.settings import Provider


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
