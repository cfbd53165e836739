"""How often something holds, such as two voters agreeing, when the cases share prompts."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from arena.ranking.scale import Z_95

# For a pair of answers, its prompt and each voter's score: 1 for the first, 0 for the second, 0.5 for a tie.
Scores = Mapping[tuple[Hashable, Hashable], Sequence[float]]

_STUDENT_95 = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}


@dataclass(frozen=True)
class Share:
    """`lower` to `upper` is the 95% interval, for new prompts like these."""

    share: float
    lower: float
    upper: float
    cases: int
    prompts: int


@dataclass(frozen=True)
class Agreement:
    with_ties: Share  # a tie agrees only with a tie
    without_ties: Share | None  # where both chose a side


def share_of(cases: Iterable[tuple[Hashable, bool]]) -> Share | None:
    """Each case is its prompt, and whether it holds.

    Wilson's interval on as many independent cases as would vary as much as the prompts do.
    """
    totals, hits = Counter[Hashable](), Counter[Hashable]()
    for prompt, holds in cases:
        totals[prompt] += 1
        hits[prompt] += holds
    count, prompts = totals.total(), len(totals)
    if not count:
        return None
    share = hits.total() / count
    if prompts == 1:
        return Share(share, 0.0, 1.0, count, prompts)
    spread = sum((hits[prompt] - share * size) ** 2 for prompt, size in totals.items()) / count**2
    variance = spread * prompts / (prompts - 1)
    # With no spread to measure, each prompt counts as one case.
    effective = min(share * (1 - share) / variance, count) if variance > 1e-12 else prompts
    return Share(share, *_wilson(share, effective * (Z_95 / _student(prompts - 1)) ** 2), count, prompts)


def agreement_between(first: Scores, second: Scores) -> Agreement | None:
    """Every vote of one side against every vote of the other on the same pair."""
    return _agreement(
        [
            (key[0], one, other)
            for key, scores in first.items()
            for one in scores
            for other in second.get(key, ())
        ]
    )


def agreement_within(scores: Scores) -> Agreement | None:
    return _agreement([(key[0], *two) for key, score in scores.items() for two in combinations(score, 2)])


def scores_by_pair(votes: Iterable[tuple[Hashable, str, str, float]]) -> Scores:
    """From (prompt, a, b, score), whichever answer was shown first."""
    scores: dict[tuple[Hashable, Hashable], list[float]] = defaultdict(list)
    for prompt, a, b, score in votes:
        scores[prompt, (min(a, b), max(a, b))].append(score if a < b else 1 - score)
    return dict(scores)


def _agreement(cases: Sequence[tuple[Hashable, float, float]]) -> Agreement | None:
    with_ties = share_of((prompt, one == other) for prompt, one, other in cases)
    without_ties = share_of((prompt, one == other) for prompt, one, other in cases if 0.5 not in (one, other))
    return Agreement(with_ties, without_ties) if with_ties else None


def _wilson(share: float, count: float) -> tuple[float, float]:
    pull = Z_95**2 / count
    centre, radius = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return round((centre - radius) / (1 + pull), 12), round((centre + radius) / (1 + pull), 12)


def _student(freedom: int) -> float:
    """The 97.5th percentile of Student's t, from its expansion around the normal one."""
    z = Z_95
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return _STUDENT_95.get(freedom) or z + sum(term / freedom**power for power, term in enumerate(terms, 1))
