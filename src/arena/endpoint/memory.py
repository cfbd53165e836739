"""What the endpoint keeps from one step of a tool loop for the next. It is never written anywhere."""

import json
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

import msgspec

from arena.core import Case, Message, Thoughts, ToolCall
from arena.core.output import tidy_arguments
from arena.providers import Model, Reply

MAX_BYTES = 16_000_000
_BYTES_PER_ENTRY = 500


class LoopMemory:
    """Most clients drop the fields that they do not know, so a provider's signatures wait here."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, str] = OrderedDict()
        self._bytes = 0

    def keep_thoughts(self, user_id: str, model: Model, reply: Reply) -> None:
        if reply.tool_pieces and (thoughts := reply.thoughts) != Thoughts():
            call = reply.tool_calls[0]
            self._keep((user_id, model.full_id, call.id), (_content_of(call), thoughts))

    def with_thoughts(self, user_id: str, model: Model, case: Case) -> Case:
        """Only that person's, and only from that model."""

        def recalled(message: Message) -> Message:
            kept = message.tool_calls and self._find((user_id, model.full_id, message.tool_calls[0].id))
            # Some servers use the same ids in every conversation.
            if not kept or kept[0] != _content_of(message.tool_calls[0]):
                return message
            return message.with_(hints=message.hints.with_(thoughts=msgspec.convert(kept[1], Thoughts)))

        return case.with_(messages=tuple(map(recalled, case.messages))) if self._kept else case

    def keep_item(self, user_id: str, item: dict[str, Any]) -> None:
        """Some clients of the Responses protocol send an answer back by its id alone."""
        self._keep((user_id, item["id"]), item)

    def item(self, user_id: str, item_id: str) -> Any:
        return self._find((user_id, item_id))

    def _find(self, key: Hashable) -> Any:
        if key not in self._kept:
            return None
        self._kept.move_to_end(key)
        return json.loads(self._kept[key])

    def _keep(self, key: Hashable, value: object) -> None:
        if key in self._kept:
            self._bytes -= len(self._kept.pop(key)) + _BYTES_PER_ENTRY
        self._kept[key] = json.dumps(msgspec.to_builtins(value))
        self._bytes += len(self._kept[key]) + _BYTES_PER_ENTRY
        while self._bytes > MAX_BYTES:
            self._bytes -= len(self._kept.popitem(last=False)[1]) + _BYTES_PER_ENTRY


def _content_of(call: ToolCall) -> str:
    return call.name + tidy_arguments(call.arguments)
