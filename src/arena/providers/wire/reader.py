"""What the formats share in reading an answer: the event stream, or one JSON body in its place."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from decimal import Decimal

from msgspec import DecodeError

from arena.core import Case
from arena.providers.errors import ProviderError, leaves_bill_in_doubt, read_error
from arena.providers.reply import Reply, Usage
from arena.providers.wire.decoding import MAX_LINE_BYTES, Lines, read_json, too_large
from arena.providers.wire.reply_writer import ReplyWriter, TextFilter
from arena.providers.wire.think_tags import ThinkTags
from arena.settings import Provider

_LEADING = b" \t\r\n\xef\xbb\xbf"  # white space and a byte order mark
_LONGEST_RUN = 256  # characters, so that a runaway is still cut in time
NO_CASE = Case(())
_INVALID_OUTPUTS = ("malformed_function_call", "schema_enforcement_failed")


class StreamReader(ABC):
    """Fills a reply from the body of one HTTP 200. Raises ProviderError for an error inside it."""

    def __init__(self, provider: Provider, reply: Reply, max_tokens: int, case: Case = NO_CASE) -> None:
        self.provider = provider
        self.reply = reply
        self.output = ReplyWriter(reply, max_tokens, self.text_filter(case))
        self.is_done = False
        self.has_failed = False
        self._lines = Lines()
        self._has_begun = False
        self._is_stream = True
        self._unread = bytearray()  # a whole body, or the lines of an event that are no JSON on their own

    @abstractmethod
    def read_event(self, data: bytes) -> bool:
        """Takes one event, or a whole answer. False if it is neither."""

    def text_filter(self, case: Case) -> TextFilter | None:
        return ThinkTags(self.reply, case.mentions)

    def feed(self, data: bytes) -> None:
        if not self._has_begun:
            # The first byte tells better than the content type whether the server streams.
            data = data.lstrip(_LEADING)
            self._has_begun, self._is_stream = bool(data), self.is_a_stream(data)
        if not self._is_stream:
            self._keep(data)
            return
        lines = self._lines.feed(data)
        for piece in self._joined(lines) if self.reply.read_interval else lines:
            if isinstance(piece, str):
                self.output.text(piece)
            else:
                self.read_line(piece)
            if self.output.meter.is_overrun:
                self.is_done = True
                if not self.reply.usage_is_final:
                    self.reply.finish_reason = "length"
            if self.is_done:
                return

    def plain_text(self, data: bytes) -> str:
        """The text of an event that holds nothing else. For any other, raises ValueError or DecodeError."""
        raise ValueError

    def _joined(self, lines: list[bytes]) -> Iterator[bytes | str]:
        """The lines, with each run of plain text as one string, which is far cheaper to take in."""
        run = ""
        for line in lines:
            if not self._unread and (not line or line.startswith(b"event:")):
                continue
            try:
                text = self.plain_text(line[5:]) if line.startswith(b"data:") and not self._unread else None
            except (ValueError, RecursionError, DecodeError):
                text = None
            run += text or ""
            if run and (text is None or len(run) > _LONGEST_RUN):
                yield run
                run = ""
            if text is None:
                yield line
        if run:
            yield run

    def is_a_stream(self, beginning: bytes) -> bool:
        return not beginning.startswith((b"{", b"["))

    def check_finish(self) -> None:
        """For after the usage has been read, which a broken answer is billed by as well."""
        if not self.reply.was_broken_off:
            return
        reason = self.reply.finish_reason or ""
        if any(word in reason.lower() for word in _INVALID_OUTPUTS):
            message = "The model's output did not match the schema, or was not a valid tool call."
            raise ProviderError(message, kind="invalid_output")
        raise ProviderError(f'The provider broke the answer off, with the reason "{reason}".')

    def end(self) -> None:
        """The body has ended."""
        self.read_line(self._lines.rest())
        self.read_line(b"")
        if not self.is_done and self.reply.finish_reason is None:
            raise ProviderError("The provider's answer ended before it was complete.", kind="connection")

    def fail(self, body: object) -> ProviderError:
        """The provider reported an error. Before any output or billed usage, that is mostly a refusal."""
        self.has_failed = True
        reply, usage = self.reply, self.reply.usage
        counted = usage is not None and bool(usage.input_tokens or usage.output_tokens)
        billed = counted if reply.cost_usd is None else reply.cost_usd > 0
        error = read_error(self.provider, body)
        is_in_doubt = reply.cost_usd is None and leaves_bill_in_doubt(self.provider, error.status)
        if not (billed or is_in_doubt or self.output.meter.characters):
            reply.may_be_billed = reply.usage_is_final = False
            reply.usage = reply.cost_usd = reply.finish_reason = None
        return error

    def close_usage(self, usage: Usage, cost: Decimal | None = None) -> None:
        """Takes the closing counts. A server that cannot count sends zeros, which must not look free."""
        is_counted = None not in (usage.input_tokens, usage.output_tokens)
        is_believable = bool(usage.output_tokens or not self.output.meter.characters)
        self.reply.usage, self.reply.cost_usd = usage, cost
        self.reply.usage_is_final = (is_counted and is_believable) or cost is not None

    def set_finish_reason(self, reason: object) -> None:
        if reason and isinstance(reason, str):
            self.reply.finish_reason = reason[:60] if reason.isprintable() else "unknown"

    def read_line(self, line: bytes) -> None:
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
