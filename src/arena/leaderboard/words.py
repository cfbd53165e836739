"""Counts and figures in words, the same on the page and in the terminal."""

import math
from collections.abc import Sequence
from decimal import Decimal

from arena.leaderboard.selection import VoteKind
from arena.money import dollars
from arena.ranking import Rating, Record

UNKNOWN = "—"

_VOTE_NOUNS: dict[VoteKind, str] = {
    "blind": "blind vote",
    "open": "open vote",
    "model": "model-labelled vote",
}
_MOST_LISTED = 4


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def votes_of_kind(number: int, kind: VoteKind) -> str:
    return counted(number, _VOTE_NOUNS[kind])


def kind_in_words(kind: VoteKind) -> str:
    return f"{_VOTE_NOUNS[kind]}s"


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


def ranks(rating: Rating) -> str:
    best, worst = rating.best_rank, rating.worst_rank
    return str(best) if best == worst else f"{best}–{worst}"


def record(of: Rating | Record) -> str:
    return f"{of.wins:,}–{of.ties:,}–{of.losses:,}"


def cost(amount: Decimal) -> str:
    return dollars(amount) if amount else "free"


def seconds(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.{2 if milliseconds < 100 else 1}f} s"


def speed(tokens_per_second: float) -> str:
    return f"{tokens_per_second:,.{1 if tokens_per_second < 10 else 0}f}"


def excerpt(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most].rstrip() + "…"
