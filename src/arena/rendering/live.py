"""Renders an answer while it streams, one block at a time."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from arena.rendering.limits import MAX_LIVE_BLOCK_CHARACTERS, MAX_LIVE_SECONDS, Deadline, TooCostlyError
from arena.rendering.markdown import closed_length, to_html

# A backlog is worked off in steps of this size, so that no call holds the event loop for long.
_STEP = 4_000
# An open block longer than this is redrawn only after growing by a share of itself: the total stays linear.
_SHORT_BLOCK = 1_000
_GROWTH = 1 / 24


class CpuAllowance:
    """Processor time that refills steadily. For use from the event loop only.

    The less is left, the longer a renderer must have waited to get some, so that all of them take turns.
    """

    BURST_SECONDS = 0.05
    LONGEST_WAIT_SECONDS = 8.0

    def __init__(self, share: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self._share = share
        self._left = self.BURST_SECONDS
        self._refilled = clock()

    def admits(self, last_turn: float) -> bool:
        now = self.clock()
        self._left = min(self.BURST_SECONDS, self._left + (now - self._refilled) * self._share)
        self._refilled = now
        scarcity = 1 - 2 * self._left / self.BURST_SECONDS
        return self._left > 0 and now - last_turn >= scarcity * self.LONGEST_WAIT_SECONDS

    def spend(self, seconds: float) -> None:
        self._left -= seconds


SHARED = CpuAllowance(share=0.2)


@dataclass(frozen=True, slots=True)
class Patch:
    closed: str
    """HTML of the blocks that have just closed, to append and never touch again."""
    open: str
    """HTML that replaces the previous patch's `open`."""
    covered: int
    """How much of all the text fed, in UTF-16 code units, the HTML now stands for."""


class LiveRenderer:
    """Call `feed` at a steady pace, with "" when nothing is new, so that work put off is caught up."""

    def __init__(self, allowance: CpuAllowance = SHARED) -> None:
        self._allowance = allowance
        self._last_turn = allowance.clock()
        self._closed_units = 0
        self._pending = ""  # all after the closed blocks
        self._drawn = 0  # how much of that the last patch showed
        self._gave_up = False

    def feed(self, new_text: str) -> Patch | None:
        if self._gave_up:
            return None
        self._pending += new_text
        if not self._is_due() or not self._allowance.admits(self._last_turn):
            return None
        started = time.thread_time()
        try:
            return self._draw(Deadline(MAX_LIVE_SECONDS))
        except TooCostlyError:
            self._gave_up = True
            return None
        finally:
            self._allowance.spend(time.thread_time() - started)
            self._last_turn = self._allowance.clock()

    def _is_due(self) -> bool:
        new = len(self._pending) - self._drawn
        return new > (self._drawn * _GROWTH if self._drawn > _SHORT_BLOCK else 0)

    def _draw(self, deadline: Deadline) -> Patch:
        if self._drawn > MAX_LIVE_BLOCK_CHARACTERS:
            raise TooCostlyError
        text = self._pending[: self._drawn + _STEP]
        cut = closed_length(text, deadline) if "\n" in text[self._drawn :] else 0
        closed, rest = text[:cut], text[cut:]
        patch = Patch(
            closed=to_html(closed, deadline) if closed else "",
            open=to_html(rest, deadline, draft=True),
            covered=self._closed_units + _utf16_length(text),
        )
        self._closed_units += _utf16_length(closed)
        self._pending, self._drawn = self._pending[cut:], len(rest)
        return patch


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
