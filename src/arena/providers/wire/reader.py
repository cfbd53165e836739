"""What the formats share in reading an answer: the event stream, or one JSON body in its place."""

from abc import ABC, abstractmethod
from typing import ClassVar

from arena.providers.errors import ProviderError, read_error
from arena.providers.reply import Reply
from arena.providers.wire.decoding import MAX_LINE_BYTES, Lines, read_json, too_large
from arena.providers.wire.reply_writer import ReplyWriter
from arena.settings import Provider

_LEADING = b" \t\r\n\xef\xbb\xbf"  # white space and a byte order mark


class StreamReader(ABC):
    """Fills a reply from the body of one HTTP 200. Raises ProviderError for an error inside it."""

    think_tags: ClassVar[bool]

    def __init__(self, provider: Provider, reply: Reply, max_tokens: int) -> None:
        self.provider = provider
        self.reply = reply
        self.output = ReplyWriter(reply, max_tokens, think_tags=self.think_tags)
        self.is_done = False
        self.has_failed = False
        self._lines = Lines()
        self._has_begun = False
        self._is_stream = True
        self._unread = bytearray()  # a whole body, or the lines of an event that are no JSON on their own

    @abstractmethod
    def read_event(self, data: bytes) -> bool:
        """Takes one event, or a whole answer. False if it is neither."""

    def feed(self, data: bytes) -> None:
        if not self._has_begun:
            # The first byte tells better than the content type whether the server streams.
            data = data.lstrip(_LEADING)
            self._has_begun, self._is_stream = bool(data), not data.startswith((b"{", b"["))
        if not self._is_stream:
            self._keep(data)
            return
        for line in self._lines.feed(data):
            self._read_line(line)
            if self.output.meter.is_overrun:
                self.is_done = True
                if not self.reply.usage_is_final:
                    self.reply.finish_reason = "length"
            if self.is_done:
                return

    def end(self) -> None:
        """The body has ended."""
        self._read_line(self._lines.rest())
        self._read_line(b"")
        if not self.is_done and self.reply.finish_reason is None:
            raise ProviderError("The provider's answer ended before it was complete.", kind="connection")

    def fail(self, body: object) -> ProviderError:
        """The provider reported an error. Before any output or billed usage, that is a refusal."""
        self.has_failed = True
        reply, usage = self.reply, self.reply.usage
        counted = usage is not None and bool(usage.input_tokens or usage.output_tokens)
        billed = counted if reply.cost_usd is None else reply.cost_usd > 0
        if not billed and not self.output.meter.characters:
            reply.may_be_billed = reply.usage_is_final = False
            reply.usage = reply.cost_usd = reply.finish_reason = None
        return read_error(self.provider, body)

    def set_finish_reason(self, reason: object) -> None:
        if reason and isinstance(reason, str):
            self.reply.finish_reason = reason[:40] if reason.isprintable() else "unknown"

    def _read_line(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            if not self.read_event(line[5:]):
                self._keep(line[5:] + b"\n")
        elif not line:
            if self._unread:
                unread, self._unread = bytes(self._unread), bytearray()
                self.read_event(unread)
        elif line.startswith(b"error:"):  # GPUStack and older llama.cpp
            raise self.fail(read_json(line[6:]) or line[6:].decode(errors="replace"))

    def _keep(self, data: bytes) -> None:
        self._unread += data
        if len(self._unread) > MAX_LINE_BYTES:
            raise too_large(MAX_LINE_BYTES)
