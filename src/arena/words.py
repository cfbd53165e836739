"""Counts and figures in words, the same on the page and in the terminal."""

import math
from collections.abc import Sequence
from decimal import Decimal

from arena.money import dollars

UNKNOWN = "—"

_MOST_LISTED = 4


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def finishing_in_words(calls: int) -> str:
    return (
        f"Stopping: waiting for {counted(calls, 'call')} in flight. "
        "Press Ctrl-C again to abort, which books the worst case."
    )


def listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_LISTED:
        names = [*names[: _MOST_LISTED - 1], f"{len(names) - _MOST_LISTED + 1:,} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def percent_less(lower: Decimal, higher: Decimal) -> int:
    """Rounded down, so that a saving is never overstated."""
    return math.floor(100 * (higher - lower) / higher)


def cost(amount: Decimal) -> str:
    return dollars(amount) if amount else "free"


def seconds(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.{2 if milliseconds < 100 else 1}f} s"


def speed(tokens_per_second: float) -> str:
    return f"{tokens_per_second:,.{1 if tokens_per_second < 10 else 0}f}"


def excerpt(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most].rstrip() + "…"
