"""What came back from a contestant."""

import json
import re
from typing import Literal

from arena.core.case import Data, ToolCall

MASK = "⟦name hidden⟧"  # stands in a blind answer where it named its author
MAX_ANSWER_CHARACTERS = 1_000_000  # of one that no output limit bounds

Finish = Literal["stop", "length", "refusal"]


class Source(Data, frozen=True):
    url: str
    title: str | None = None


class Output(Data, frozen=True):
    text: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    sources: tuple[Source, ...] = ()
    finish: Finish | None = None  # None until it ends, and if the provider gave no reason

    @property
    def is_empty(self) -> bool:
        return not (self.tool_calls or self.text.strip())

    @property
    def hit_limit(self) -> bool:
        return self.finish == "length"

    @property
    def was_filtered(self) -> bool:
        """A filter of the provider's ended it, or the model refused."""
        return self.finish == "refusal"

    @property
    def markdown(self) -> str:
        """The text, and then each tool call as a block of code."""
        return "\n\n".join(filter(None, (self.text, *map(_call_block, self.tool_calls))))


def tidy_arguments(arguments: str) -> str:
    """Written one way, since spacing and the order of keys differ by vendor. Broken JSON stays as it is."""
    try:
        tidy = json.dumps(json.loads(arguments or "{}"), ensure_ascii=False, indent=2, sort_keys=True)
    except (ValueError, RecursionError):
        return arguments
    return tidy.encode(errors="replace").decode()


def _call_block(call: ToolCall) -> str:
    code = f"{call.name}({tidy_arguments(call.arguments)})"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"
