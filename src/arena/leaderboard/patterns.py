"""What a vote says, apart from who cast it and when. Votes that say the same share a shape."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from arena.ranking import PlacedAnswer, pairs_of

# Each finished answer's contestant id and place, in the order shown. An all-bad vote has no places.
Placings = tuple[tuple[int, int | None], ...]


class PatternPair(NamedTuple):
    """`a` and `b` are contestant ids; `a_at` and `b_at` say which of the vote's answers they wrote."""

    a: int
    b: int
    a_at: int
    b_at: int
    score: float
    weight: float


@dataclass(frozen=True, slots=True)
class VotePattern:
    pairs: tuple[PatternPair, ...]
    appearing: tuple[int, ...]  # one for each answer; nobody if the vote compares no two rated contestants
    first: int | None  # alone in first place
    all_bad: bool
    unrated: tuple[int, ...]  # aliases, routers and batch entries


def pattern_of(placings: Placings, rated: Mapping[int, bool]) -> VotePattern:
    kept = {at: placing for at, placing in enumerate(placings) if rated[placing[0]]}
    # Contestant by position, so that each pair leads back to its answers.
    answers = [PlacedAnswer(str(at), place) for at, (_, place) in kept.items()]
    found = (
        PatternPair(kept[a_at][0], kept[b_at][0], a_at, b_at, pair.score, pair.weight)
        for pair in pairs_of(answers)
        for a_at, b_at in [(int(pair.a.contestant), int(pair.b.contestant))]
    )
    pairs = tuple(pair for pair in found if pair.a != pair.b)
    best = min((place for _, place in placings if place is not None), default=None)
    rivals = tuple(contestant for contestant, _ in kept.values())
    appearing = rivals if pairs or (best is None and len(set(rivals)) > 1) else ()
    firsts = {contestant for contestant, place in placings if place == best}
    first = firsts.pop() if pairs and len(firsts) == 1 else None
    unrated = tuple({contestant for contestant, _ in placings if not rated[contestant]})
    return VotePattern(pairs, appearing, first if first in rivals else None, best is None, unrated)
