"""Votes on any number of answers, as weighted pairs."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from math import inf
from typing import NamedTuple, Self

import numpy as np

from arena.errors import InvalidInputError
from arena.ranking.scale import Floats, Indices

STYLE_FEATURES = ("length", "headings", "list_items", "bold")

HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]", re.MULTILINE)
LIST_ITEM = re.compile(r"^[ \t]*+(?:[-*+]|\d{1,9}[.)])[ \t]", re.MULTILINE)
BOLD = re.compile(r"\*\*[^*\s][^*\n]*+\*\*")
FENCE = re.compile(r"^[ \t]*+(?:```|~~~)[^`\n]*+$", re.MULTILINE)

MAX_CONTESTANTS = 1000  # the fit holds several contestant-by-contestant matrices
NO_PROMPT = -1
SAME_STYLE = (0.0,) * len(STYLE_FEATURES)


def style_features(text: str) -> tuple[float, ...]:
    """One number for each of STYLE_FEATURES, on a scale where a step of one is about a doubling."""
    prose = "\n".join(FENCE.split(text)[::2])  # in code, `#` and `*` are not formatting
    counts = [len(text.strip()), *(len(mark.findall(prose)) for mark in (HEADING, LIST_ITEM, BOLD))]
    return tuple(math.log2(1 + count) for count in counts)


class RatingInputError(InvalidInputError, ValueError):
    """A ValueError too, since that is what callers of `arena.rate` expect of bad input."""


class PlacedAnswer(NamedTuple):
    """A finished answer. A lower place is better; None is below every place, and ties with nothing."""

    contestant: str
    place: int | None
    style: Sequence[float] | None = None


class RankedVote(NamedTuple):
    """`prompt` is any value that is equal for votes on the same prompt, or None if that is unknown."""

    answers: Sequence[PlacedAnswer]
    prompt: Hashable = None


class Pair(NamedTuple):
    """`score` is 1 if `a` was preferred, 0 if `b` was, and 0.5 for a tie."""

    a: PlacedAnswer
    b: PlacedAnswer
    score: float
    weight: float


def pairs_of(answers: Sequence[PlacedAnswer]) -> list[Pair]:
    """What one vote says about each two of its contestants."""
    places = [inf if answer.place is None else answer.place for answer in answers]
    placed = len(places) - places.count(inf)
    return [
        Pair(a, b, 0.5 if place_a == place_b else float(place_a < place_b), _weight(len(places), placed))
        for (a, place_a), (b, place_b) in combinations(zip(answers, places, strict=True), 2)
        if a.contestant != b.contestant and min(place_a, place_b) < inf
    ]


@cache
def _weight(answers: int, placed: int) -> float:
    """Pairs of one vote share answers, so each is worth less than a vote of its own.

    At this weight, among equal contestants, the pairs claim as much information as the vote holds.
    For k answers it is 3/(k+1) with a full order and 2/k with only a winner.
    """
    left_out = answers - placed
    pairs = placed * (placed - 1) / 2 + placed * left_out
    net_wins = [answers - 1 - 2 * above for above in range(placed)] + [-placed] * left_out
    return 2 * pairs / sum(net**2 for net in net_wins)


@dataclass(frozen=True, eq=False)
class Pairs:
    """One entry of each array for a pair.

    `a` and `b` index `contestants`. Pairs with the same `prompt`, a small number from zero up, are not taken
    as independent; a pair with NO_PROMPT stands alone. `style` holds a's features minus b's. Alike pairs
    with NO_PROMPT may share an entry: `copies` then says how many, and `weight` is their sum.
    """

    contestants: Sequence[str]
    a: Indices
    b: Indices
    score: Floats
    weight: Floats
    prompt: Indices
    style: Floats | None = None
    copies: Indices | None = None

    def __len__(self) -> int:
        return len(self.a)

    @classmethod
    def from_votes(cls, votes: Iterable[RankedVote]) -> Self:
        """Carries style if any pair has it on both sides; the other pairs then count as alike in style."""
        names: dict[str, int] = {}
        prompts: dict[Hashable, int] = {}
        numbers: list[float] = []
        styles: dict[int, list[float]] = {}
        for vote in votes:
            # Even without a prompt, the pairs of one vote belong together.
            prompt = prompts.setdefault(object() if vote.prompt is None else vote.prompt, len(prompts))
            for a, b, score, weight in pairs_of(vote.answers):
                if a.style is not None and b.style is not None:
                    styles[len(numbers) // 5] = [x - y for x, y in zip(a.style, b.style, strict=True)]
                first = names.setdefault(a.contestant, len(names))
                numbers += first, names.setdefault(b.contestant, len(names)), prompt, score, weight
        columns = np.array(numbers, dtype=float).reshape(-1, 5).T.copy()
        firsts, seconds, prompt_numbers = columns[:3].astype(np.intp)
        style = np.array([styles.get(row, SAME_STYLE) for row in range(len(firsts))]) if styles else None
        return cls(list(names), firsts, seconds, columns[3], columns[4], prompt_numbers, style)

    def take(self, rows: Indices | slice) -> "Pairs":
        columns = (self.a[rows], self.b[rows], self.score[rows], self.weight[rows], self.prompt[rows])
        style = None if self.style is None else self.style[rows]
        return Pairs(self.contestants, *columns, style, None if self.copies is None else self.copies[rows])

    def rateable(self) -> "Pairs":
        """Without any contestant against itself, and with only those that remain, in order of name."""
        rivals = self.a != self.b
        kept = self if rivals.all() else self.take(np.flatnonzero(rivals))
        seen = np.zeros(len(self.contestants), dtype=bool)
        seen[kept.a] = seen[kept.b] = True
        present = sorted(np.flatnonzero(seen).tolist(), key=self.contestants.__getitem__)
        if len(present) > MAX_CONTESTANTS:
            raise RatingInputError(
                f"These votes name {len(present):,} contestants; a board holds at most {MAX_CONTESTANTS:,}."
            )
        position = np.zeros(len(seen), dtype=np.intp)
        position[present] = np.arange(len(present))
        names = tuple(str(self.contestants[index]) for index in present)
        return replace(kept, contestants=names, a=position[kept.a], b=position[kept.b])
