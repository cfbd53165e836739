"""The way of a model's words into a reply: made storable, sorted, and counted against the limit."""

import codecs
import json
import re
from dataclasses import dataclass
from secrets import token_hex
from typing import Any, Protocol

from arena.core import Source
from arena.providers.reply import Reply, ToolPiece

MAX_OUTPUT_CHARACTERS = 8_000_000
MAX_SOURCES = 200
_MAX_URL_LENGTH, _MAX_TITLE_LENGTH = 2000, 300
_BLOCK = 256
_CJK = "\u3000-\u9fff\uac00-\ud7af"
# Each match is at least as long as tokens of its kind are on average: a ruled line, Chinese, a word.
_LONG_TOKEN = re.compile(rf"([\W_])\1{{7,127}}|[{_CJK}]{{1,4}}|[^\s{_CJK}]{{1,16}}")


@dataclass
class _Open:
    number: int
    id: str
    is_named: bool


class ToolCalls:
    """Servers leave out the index or the id, give every call the index 0, or repeat the id and the name."""

    def __init__(self) -> None:
        self._count = 0
        self._by_index: dict[int | None, _Open] = {}  # under None, the latest

    def place(self, index: int | None, call_id: str, name: str, arguments: str) -> ToolPiece | None:
        """None if the piece adds nothing."""
        call = self._by_index.get(index)
        if call is None or _begins_another(call, index, call_id, name):
            if not (call_id or name or arguments):
                return None
            call = _Open(self._count, call_id or f"call_{token_hex(12)}", bool(name))
            self._by_index[index] = self._by_index[None] = call
            self._count += 1
            return ToolPiece(call.number, call.id, name, arguments)
        name, call.is_named = "" if call.is_named else name, call.is_named or bool(name)
        return ToolPiece(call.number, "", name, arguments) if name or arguments else None


def _begins_another(call: _Open, index: int | None, call_id: str, name: str) -> bool:
    if not (name and call.is_named):
        return False
    return call_id != call.id if call_id else index is None


class Meter:
    """Counts fewer tokens than a tokenizer would. It goes by the text, since a chunk may be of any size."""

    def __init__(self, max_tokens: int) -> None:
        self.characters = 0
        self.is_overrun = False
        self._tokens_left = max_tokens + max_tokens // 4 + 32
        self._uncounted = ""

    def add(self, text: str) -> None:
        self.characters += len(text)
        self._uncounted += text
        if len(self._uncounted) < _BLOCK:
            return
        end = len(self._uncounted) // _BLOCK * _BLOCK
        for start in range(0, end, _BLOCK):
            # One is let off for the word that the block's edge cuts in two.
            self._tokens_left -= max(1, len(_LONG_TOKEN.findall(self._uncounted, start, start + _BLOCK)) - 1)
        self._uncounted = self._uncounted[end:]
        self.is_overrun = self._tokens_left < 0 or self.characters > MAX_OUTPUT_CHARACTERS


class TextFilter(Protocol):
    """Stands between a model's text and the reply."""

    def feed(self, text: str) -> None: ...
    def flush(self) -> None: ...


class ReplyWriter:
    def __init__(self, reply: Reply, max_tokens: int, text_filter: TextFilter | None) -> None:
        self.meter = Meter(max_tokens)
        self._reply = reply
        self._filter = text_filter
        self._signed_characters = 0
        self._may_hold_half_a_pair = False
        self._tool_calls = ToolCalls()
        self._refusal: list[str] = []
        self._surrogates = codecs.getincrementaldecoder("utf-16-le")("replace")

    def text(self, text: str) -> None:
        if text := self._admit(text):
            if self._filter:
                self._filter.feed(text)
            else:
                self._reply.add_text(text)

    def reasoning(self, text: str) -> None:
        if text := self._admit(text):
            self._reply.add_reasoning(text)

    def tool_call(self, index: int | None, call_id: object, name: object, arguments: object) -> None:
        """Takes a piece of a call as the provider sent it. Some send the arguments as an object."""
        if arguments is None:
            arguments = ""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, default=float)
        if piece := self._tool_calls.place(index, _label(call_id), _label(name), text):
            self._admit(piece.id + piece.name)
            self._reply.add_tool_piece(piece._replace(arguments=self._admit(text)))

    def sign_last_call(self, signature: object) -> None:
        if isinstance(signature, str) and self._has_room_for(signature):
            ids = (piece.id for piece in reversed(self._reply.tool_pieces) if piece.id)
            self._reply.signatures[next(ids, "")] = signature

    def thought_block(self, block: dict[str, Any]) -> None:
        """Keeps it to be sent back with the results of this answer's tool calls."""
        text = json.dumps(block, default=float)
        if self._has_room_for(text):
            self._reply.thought_blocks.append(json.loads(text))

    def source(self, url: object, title: object = None) -> None:
        address, sources = _label(url), self._reply.sources
        if not address.startswith(("http://", "https://")) or len(address) > _MAX_URL_LENGTH:
            return
        if len(sources) < MAX_SOURCES and all(source.url != address for source in sources):
            sources.append(Source(address, _label(title)[:_MAX_TITLE_LENGTH] or None))

    def refusal(self, text: str) -> None:
        self._refusal.append(self._admit(text))

    def flush(self) -> None:
        self._reply.refusal = "".join(self._refusal)
        if self._filter:
            self._filter.flush()

    def _has_room_for(self, signed: str) -> bool:
        self._signed_characters += len(signed)
        return self._signed_characters <= MAX_OUTPUT_CHARACTERS

    def _admit(self, text: str) -> str:
        if not text:
            return ""
        self.meter.add(text)
        # No count that came before this text can be the closing one.
        self._reply.usage_is_final, self._reply.cost_usd = False, None
        if text.isascii() and not self._may_hold_half_a_pair:
            return text.replace("\0", "")
        self._may_hold_half_a_pair = not text.isascii()
        # This joins a surrogate pair that two chunks share, and replaces a half that stays alone.
        return self._surrogates.decode(text.encode("utf-16-le", "surrogatepass")).replace("\0", "")


def _label(value: object) -> str:
    return value if isinstance(value, str) and value.isprintable() else ""
